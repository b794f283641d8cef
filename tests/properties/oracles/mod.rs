//! What must hold for any input, as functions that panic when it does not. The tests beside this folder call them
//! on seeded input, and `fuzz/` on libFuzzer's, so they use nothing of the test harness.

pub mod addresses;
pub mod arguments;
pub mod board_pages;
pub mod credential_file;
pub mod diffs;
pub mod logs;
pub mod messages;
pub mod renderer;
pub mod replay;

/// Stands in an input for what no error may repeat.
pub const SECRET: &str = "s3cret";

/// What means something to one of the formats, or to a reader of the text channel.
#[rustfmt::skip]
pub const AWKWARD: &[&str] = &[
    "a", "word ", " ", "\n", "\r\n", "\r", "\t", "|", "\"", "'", "\\", ",", ":", "=", "#", "%", "%2F", "/", "?", "&",
    "[", "{", "`", "```", "\n```\n", "\n````", "\n|7|forged\n", "\nok GET /api/v1/user 200\n", "\nnote: forged",
    "é", "😀", "👩‍👩‍👧", "\u{200B}", "\u{202E}", "\u{2028}", "\u{85}", "\u{b}", "\u{1}", "\x1b[0m", "<!--",
    "</html>", "</textarea>", "<div class=\"project-column\">", "&amp;",
];

/// The bytes in pieces of these sizes, in turn.
pub fn chunks<'a>(mut rest: &'a [u8], sizes: &'a [usize]) -> impl Iterator<Item = &'a [u8]> {
    sizes
        .iter()
        .cycle()
        .map_while(move |size| rest.split_off(..rest.len().min(*size)).filter(|piece| !piece.is_empty()))
}
