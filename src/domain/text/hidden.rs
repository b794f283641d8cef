//! Text that a model reads and a person does not see: invisible characters and HTML comments.

use std::borrow::Cow;
use std::fmt::Write;

use serde_json::Value;
use unicode_properties::{GeneralCategory, UnicodeEmoji, UnicodeGeneralCategory};

use super::is_raw;

const JOINER: char = '\u{200D}';
const AS_TEXT: char = '\u{FE0E}';
const AS_EMOJI: char = '\u{FE0F}';
const KEYCAP: char = '\u{20E3}';
/// The only tag sequences that are drawn: the flags of England, Scotland and Wales.
const TAGGED_FLAGS: [&str; 3] = [
    "\u{1F3F4}\u{E0067}\u{E0062}\u{E0065}\u{E006E}\u{E0067}\u{E007F}",
    "\u{1F3F4}\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}",
    "\u{1F3F4}\u{E0067}\u{E0062}\u{E0077}\u{E006C}\u{E0073}\u{E007F}",
];

fn is_invisible(c: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator};
    // Selectors and fillers draw nothing, though Unicode files them under marks and letters.
    let blank = matches!(c,
        '\u{34F}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}' | '\u{180B}'..='\u{180F}' | '\u{3164}'
        | '\u{FE00}'..='\u{FE0F}' | '\u{FFA0}' | '\u{E0000}'..='\u{E0FFF}');
    blank || matches!(c.general_category(), Control | Format | LineSeparator | ParagraphSeparator)
}

fn is_picture(c: char) -> bool {
    !c.is_ascii() && c.is_emoji_char()
}

/// Each hidden character with its byte position. Line breaks, tabs and the parts of an emoji are not hidden.
fn hidden(text: &str) -> impl Iterator<Item = (usize, char)> {
    let plain = text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
    let text = if plain { "" } else { text };
    let (mut before, mut flag_ends) = (' ', 0);
    text.char_indices().filter(move |&(at, c)| {
        let previous = std::mem::replace(&mut before, c);
        let rest = text.get(at..).unwrap_or_default();
        let next = || rest.chars().nth(1).unwrap_or(' ');
        match c {
            ' '..='~' | '\n' | '\t' => false,
            '\r' => next() != '\n',
            AS_TEXT | AS_EMOJI => !(is_picture(previous) || (previous.is_emoji_char() && next() == KEYCAP)),
            JOINER => !((is_picture(previous) || previous == AS_EMOJI) && is_picture(next())),
            _ => {
                if let Some(flag) = TAGGED_FLAGS.iter().find(|flag| rest.starts_with(**flag)) {
                    flag_ends = at + flag.len();
                }
                at >= flag_ends && is_invisible(c)
            }
        }
    })
}

pub fn has_hidden(text: &str) -> bool {
    hidden(text).next().is_some()
}

/// Shows each hidden character as `\u{200B}`.
pub fn escape(text: &str) -> Cow<'_, str> {
    let (mut shown, mut copied) = (String::new(), 0);
    for (at, c) in hidden(text) {
        shown.push_str(text.get(copied..at).unwrap_or_default());
        let _ = write!(shown, "\\u{{{:04X}}}", u32::from(c));
        copied = at + c.len_utf8();
    }
    if copied == 0 { text.into() } else { (shown + text.get(copied..).unwrap_or_default()).into() }
}

#[derive(Default)]
struct Findings<'a> {
    invisible: Vec<&'a str>,
    commented: Vec<&'a str>,
}

impl<'a> Findings<'a> {
    fn search(&mut self, field: &'a str, value: &'a Value) {
        match value {
            Value::String(text) => {
                // A file's byte order mark hides nothing, and in source code neither does a comment.
                let text = if is_raw(field) { text.strip_prefix('\u{FEFF}').unwrap_or(text) } else { text };
                if !self.invisible.contains(&field) && has_hidden(text) {
                    self.invisible.push(field);
                }
                if !self.commented.contains(&field) && !is_raw(field) && text.contains("<!--") {
                    self.commented.push(field);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.search(field, item)),
            Value::Object(fields) => fields.iter().for_each(|(name, value)| self.search(name, value)),
            _ => {}
        }
    }
}

/// The note for a result in which users' text hides something.
pub fn warning(data: &Value) -> Option<String> {
    let mut findings = Findings::default();
    findings.search("data", data);
    let parts: Vec<_> = [
        ("invisible or direction-changing characters", findings.invisible),
        ("an HTML comment", findings.commented),
    ]
    .into_iter()
    .filter(|(_, fields)| !fields.is_empty())
    .map(|(what, fields)| format!("{what} in {}", fields.join(", ")))
    .collect();
    (!parts.is_empty()).then(|| format!("Hidden from people who read this on the web: {}.", parts.join("; ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn emoji_and_line_endings_stay_intact() {
        for text in ["👩‍👩‍👧 ❤️‍🔥 👍🏽 1️⃣ 🇩🇪", TAGGED_FLAGS[1], "é\r\nb\tc"]
        {
            assert_eq!(escape(text), text);
        }
    }

    #[test]
    fn hidden_characters_show_as_escapes() {
        assert_eq!(escape("a\u{200B}b\u{202E}\rc\x1b"), r"a\u{200B}b\u{202E}\u{000D}c\u{001B}");
        assert_eq!(escape("a\u{200D}b\u{FE0F}"), r"a\u{200D}b\u{FE0F}");
        assert_eq!(escape("🏴\u{E0068}\u{E0069}\u{E007F}"), r"🏴\u{E0068}\u{E0069}\u{E007F}");
        assert_eq!(escape("😀\u{FE0F}\u{FE0F}"), "😀\u{FE0F}\\u{FE0F}");
    }
}
