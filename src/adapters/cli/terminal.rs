//! Output for a person. Text from Forgejo never reaches the terminal as a control code.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::ports::transport::Caller;

const ERASE_LINE: &str = "\r\x1b[K";
/// Short enough not to wrap, since only one line is erased.
const PROGRESS_WIDTH: usize = 76;

pub struct Terminal {
    stop: CancellationToken,
    shows_progress: AtomicBool,
}

impl Terminal {
    pub fn new(stop: CancellationToken) -> Self {
        Self { stop, shows_progress: AtomicBool::new(false) }
    }

    pub fn clear_progress(&self) {
        if self.shows_progress.swap(false, Ordering::Relaxed) {
            let _ = write!(io::stderr(), "{ERASE_LINE}");
        }
    }
}

#[async_trait]
impl Caller for Terminal {
    async fn interrupted(&self) {
        self.stop.cancelled().await;
    }

    async fn progress(&self, message: &str) {
        if io::stderr().is_terminal() {
            let line: String =
                inert(message).replace(['\r', '\n', '\t'], " ").chars().take(PROGRESS_WIDTH).collect();
            self.shows_progress.store(true, Ordering::Relaxed);
            let _ = write!(io::stderr(), "{ERASE_LINE}{line}");
        }
    }
}

/// Prints whole lines. A reader that has had enough, such as `head`, is no error.
pub fn print(text: &str) -> io::Result<()> {
    match writeln!(io::stdout(), "{}", text.strip_suffix('\n').unwrap_or(text)) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

pub fn print_error(message: &str) {
    let _ = writeln!(io::stderr(), "error: {}", inert(message));
}

/// Shows control characters as `\u001b`, in a pipe too, since that usually ends at a terminal.
/// Tabs and line ends stay.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let is_layout = matches!((character, characters.peek()), ('\n' | '\t', _) | ('\r', Some('\n')));
        if character.is_control() && !is_layout {
            shown.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// JSON leaves DEL and the C1 controls raw. Their escapes are JSON's own, so the value is the same.
pub fn inert_json(value: &Value) -> String {
    inert(&value.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "a\x1b]0;title\x07\u{9b}2J\x7f\rb\tc\r\né";

    #[test]
    fn control_codes_are_shown_and_layout_is_kept() {
        assert_eq!(inert(HOSTILE), "a\\u001b]0;title\\u0007\\u009b2J\\u007f\\u000db\tc\r\né");
    }

    #[test]
    fn json_keeps_its_value_without_a_control_code() {
        let printed = inert_json(&HOSTILE.into());
        assert!(!printed.contains(char::is_control));
        assert_eq!(serde_json::from_str::<String>(&printed).unwrap(), HOSTILE);
    }
}
