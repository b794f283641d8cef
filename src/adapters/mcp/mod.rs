//! The Model Context Protocol. Only this adapter knows the SDK.

mod caller;
mod drain;
mod handler;
pub mod http;
mod prompts;
mod resources;
mod stdio;

pub use stdio::Stdio;

/// The largest message that either transport takes.
const MAX_MESSAGE_BYTES: usize = 4 * 1024 * 1024;

/// A value of two bytes takes over a hundred once it is parsed, so bytes alone do not bound memory.
const MAX_MESSAGE_VALUES: usize = 50_000;
const TOO_MANY_VALUES: &str = "The message holds more than 50,000 JSON values. Split the call.";

/// Counts the commas and opening brackets outside strings, without building anything.
fn has_too_many_values(message: &[u8]) -> bool {
    let (mut in_string, mut escaped) = (false, false);
    let mut starts = message.iter().filter(|byte| {
        let is_literal = std::mem::take(&mut escaped);
        match byte {
            b'\\' if !is_literal => escaped = true,
            b'"' if !is_literal => in_string = !in_string,
            _ => {}
        }
        !in_string && matches!(byte, b',' | b'[' | b'{')
    });
    message.len() > MAX_MESSAGE_VALUES && starts.nth(MAX_MESSAGE_VALUES).is_some()
}
