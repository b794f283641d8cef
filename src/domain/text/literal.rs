//! Writing users' text so that it stays text: it can end neither its cell, its line nor its fence.

use std::fmt::Write;

use serde_json::Value;

use super::{hidden, is_raw};

/// Prose longer than this gets a fence of its own, not a cell.
const LONGEST_IN_CELL: usize = 300;

/// Writes a scalar bare, or in quotes if it holds one of `separators` or anything else that could mislead.
pub fn scalar(out: &mut String, value: &Value, separators: &[u8]) {
    match value {
        Value::String(text) => inline(out, text, separators),
        Value::Number(number) => {
            let _ = write!(out, "{number}");
        }
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        other => out.push_str(&other.to_string()),
    }
}

pub fn inline(out: &mut String, text: &str, separators: &[u8]) {
    let bare = !text.is_empty()
        && !text.starts_with(['"', ' '])
        && !text.ends_with([' ', '\\'])
        && !b"\n\t".iter().chain(separators).any(|byte| memchr::memchr(*byte, text.as_bytes()).is_some())
        && !hidden::has_hidden(text);
    if bare {
        return out.push_str(text);
    }
    let quoted = text.replace('\\', "\\\\").replace('"', "\\\"").replace('|', "\\|");
    let _ = write!(out, "\"{}\"", one_line(&quoted));
}

/// For our own sentences, which may quote users' text.
pub fn one_line(text: &str) -> String {
    hidden::escape(&text.replace('\r', "\\r").replace('\n', "\\n").replace('\t', "\\t")).into_owned()
}

pub fn needs_fence(field: &str, text: &str) -> bool {
    let is_prose = matches!(field, "body" | "description" | "message" | "markdown");
    text.len() > LONGEST_IN_CELL || ((is_prose || is_raw(field)) && text.contains('\n'))
}

pub fn fenced(out: &mut String, field: &str, text: &str) {
    let (shown, raw) = if is_raw(field) { (text.into(), true) } else { (hidden::escape(text), false) };
    let fence = "`".repeat(fence_length(text.as_bytes()));
    let open_ended = !text.is_empty() && !text.ends_with('\n');
    let remark = if raw && open_ended { " (no final newline)" } else { "" };
    let newline = if open_ended { "\n" } else { "" };
    let parts = [field, remark, ":\n", &fence, "\n", &shown, newline, &fence, "\n"];
    out.reserve(parts.iter().map(|part| part.len()).sum());
    out.extend(parts);
}

/// Longer than any run of backticks in the text.
pub fn fence_length(text: &[u8]) -> usize {
    let (mut longest, mut run, mut next) = (2, 0, 0);
    for at in memchr::memchr_iter(b'`', text) {
        run = if at == next { run + 1 } else { 1 };
        (longest, next) = (longest.max(run), at + 1);
    }
    longest + 1
}
