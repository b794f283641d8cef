//! The `KEY=VALUE` lines of a credential file or an env file. No error repeats any of the file's content.

use std::borrow::Cow;
use std::collections::BTreeMap;

const UNCLOSED: &str = "a quote is not closed";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comments {
    /// A `#` inside a line is part of the value, as a password needs.
    WholeLines,
    /// A `#` after a blank also starts one.
    Trailing,
}

/// Hands `take` each key, in upper case, with its value. An error names the line and the cause.
pub fn read(
    content: &[u8],
    comments: Comments,
    mut take: impl FnMut(&str, &str) -> Result<(), &'static str>,
) -> Result<(), String> {
    let mut first_lines = BTreeMap::new();
    for (line, number) in String::from_utf8_lossy(content).trim_start_matches('\u{feff}').lines().zip(1..) {
        let at_line = |cause: &str| format!("line {number}: {cause}");
        let Some((key, value)) = assignment(line.trim(), comments).map_err(at_line)? else { continue };
        take(&key, &value).map_err(at_line)?;
        if let Some(first) = first_lines.insert(key, number) {
            return Err(at_line(&format!("it repeats the key of line {first}")));
        }
    }
    Ok(())
}

/// Refuses a value in which `read` met bytes of another encoding.
pub fn require_utf8(value: &str) -> Result<(), &'static str> {
    match value.contains(char::REPLACEMENT_CHARACTER) {
        true => Err("the value is not UTF-8; save the file as UTF-8"),
        false => Ok(()),
    }
}

/// A line that `read` gives back as this value.
pub fn line(key: &str, value: &str) -> String {
    match value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        true => format!("{key}={value}\n"),
        false => format!("{key}={}\n", serde_json::Value::from(value)),
    }
}

fn assignment(line: &str, comments: Comments) -> Result<Option<(String, Cow<'_, str>)>, &'static str> {
    if line.contains('\0') {
        return Err("it holds a NUL; save the file as UTF-8, not UTF-16");
    }
    if line.contains('\r') {
        return Err("it holds a line break (CR); end lines with LF or CRLF");
    }
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    }
    let (key, value) = line.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok(Some((key_name(key)?, unquote(value, comments)?)))
}

fn key_name(written: &str) -> Result<String, &'static str> {
    let mut words = written.split_whitespace();
    match (words.next(), words.next(), words.next()) {
        (Some(key), None, _) | (Some("export"), Some(key), None) => Ok(key.to_ascii_uppercase()),
        _ => Err("expected one word before the ="),
    }
}

fn unquote(written: &str, comments: Comments) -> Result<Cow<'_, str>, &'static str> {
    let quoted = written.trim_start();
    let (value, rest) = if let Some(opened) = quoted.strip_prefix('\'') {
        let (value, rest) = opened.split_once('\'').ok_or(UNCLOSED)?;
        (Cow::Borrowed(value), rest)
    } else if quoted.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(quoted).into_iter::<String>();
        let value = strings.next().ok_or(UNCLOSED)?.map_err(|error| match error.is_eof() {
            true => UNCLOSED,
            false => "double quotes take JSON escapes only; use single quotes for literal text",
        })?;
        (Cow::Owned(value), quoted.get(strings.byte_offset()..).unwrap_or_default())
    } else {
        (Cow::Borrowed(uncommented(written, comments)), "")
    };
    if !uncommented(rest, comments).is_empty() {
        return Err("text follows the closing quote");
    }
    if value.contains(['\0', '\n', '\r']) {
        return Err("the value holds a NUL or a line break");
    }
    Ok(value)
}

pub fn uncommented(text: &str, comments: Comments) -> &str {
    let before_marks = text.match_indices('#').filter_map(|(mark, _)| text.get(..mark));
    let mut before_comments = before_marks.filter(|before| before.ends_with([' ', '\t']));
    before_comments.next().filter(|_| comments == Comments::Trailing).unwrap_or(text).trim()
}
