//! What the model is shown: the text channel, the size budget, and what must be masked or flagged in both channels.

mod budget;
mod excerpt;
mod hidden;
mod literal;
mod render;
mod secrets;
mod table;

pub use budget::least_bytes;
pub use excerpt::{Excerpt, Excerpter, Partial, skip_to};
pub use hidden::escape as escape_hidden;
pub use secrets::Secrets;

use super::envelope::Envelope;

const NEAR_NAMES: usize = 5;
const COMPARED_CHARS: usize = 100;

/// Fields that hold files, diffs and logs. They are shown exactly, and the tools that read them do the cutting.
fn is_raw(field: &str) -> bool {
    matches!(field, "content" | "diff" | "text" | "excerpt")
}

/// Makes the envelope fit `budget` in each channel, and returns its text.
pub fn present(envelope: &mut Envelope, budget: usize, structured: bool) -> String {
    let warning = envelope.data.as_ref().and_then(hidden::warning);
    envelope.notes.extend(warning);
    budget::fit(envelope, budget, structured)
}

/// The names most like `wanted`, for an error that says what was probably meant.
pub fn nearest<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let wanted = wanted.chars().take(COMPARED_CHARS).collect::<String>().to_lowercase();
    let mut names: Vec<_> = names.into_iter().collect();
    names.sort_by_cached_key(|name| strsim::osa_distance(&wanted, &name.to_lowercase()));
    names.truncate(NEAR_NAMES);
    if names.is_empty() { "(there are none)".to_owned() } else { names.join(", ") }
}
