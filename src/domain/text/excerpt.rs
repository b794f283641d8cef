//! Parts of long texts, each with the offset at which the next part begins.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::literal::fence_length;
use crate::domain::arguments::invalid;
use crate::domain::engine::Reader;
use crate::domain::failure::Result;

/// Left for the envelope, the other fields and notes.
const FRAME_BYTES: usize = 1200;
const LEAST_ROOM: usize = 256;

/// Keeps as many of a stream's bytes, from an offset on, as one result can show.
pub struct Excerpter {
    offset: u64,
    room: usize,
    /// Whether the result is also given as JSON, which escapes some bytes.
    structured: bool,
    /// How far the stream has come.
    position: u64,
    start: Option<u64>,
    bytes: Vec<u8>,
}

pub struct Excerpt {
    pub text: String,
    /// Where the next part begins, if there is one.
    pub next_offset: Option<u64>,
    /// False when `text` is base64, or had bytes replaced.
    pub is_utf8: bool,
}

impl Excerpter {
    /// `beside` is how many bytes the result needs for things such as a path.
    pub fn new(forge: Reader<'_>, offset: Option<u64>, beside: usize) -> Self {
        let room = forge.config().max_result_bytes.saturating_sub(FRAME_BYTES + beside).max(LEAST_ROOM);
        let (offset, structured) = (offset.unwrap_or(0), forge.is_structured());
        Self { offset, room, structured, position: 0, start: None, bytes: Vec::new() }
    }

    /// Passes over bytes that count towards offsets but are not wanted.
    pub fn skip(&mut self, length: u64) {
        self.position += length;
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let before = usize::try_from(self.offset.saturating_sub(self.position)).unwrap_or(usize::MAX);
        if let Some(wanted) = bytes.get(before..).filter(|wanted| !wanted.is_empty()) {
            self.start.get_or_insert(self.position + before as u64);
            self.bytes.extend_from_slice(wanted);
        }
        self.skip(bytes.len() as u64);
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() > self.room
    }

    /// Text if the bytes are text, else base64.
    pub fn exact(self) -> Result<Excerpt> {
        let shown = self.shown_as_text();
        match simdutf8::basic::from_utf8(shown) {
            Ok(text) if memchr::memchr(0, shown).is_none() => {
                self.excerpt(text.to_owned(), shown.len(), true)
            }
            _ => {
                let shown = self.bytes.get(..self.room / 4 * 3).unwrap_or(&self.bytes);
                self.excerpt(STANDARD.encode(shown), shown.len(), false)
            }
        }
    }

    /// Always text, for a diff or a log, in which a few bytes may be in another encoding.
    pub fn lossy(self) -> Result<Excerpt> {
        let shown = self.shown_as_text();
        let text = String::from_utf8_lossy(shown);
        let is_utf8 = matches!(text, std::borrow::Cow::Borrowed(_));
        self.excerpt(text.into_owned(), shown.len(), is_utf8)
    }

    fn excerpt(&self, text: String, used: usize, is_utf8: bool) -> Result<Excerpt> {
        if self.offset > self.position {
            return Err(invalid("offset", &format!("is past the end, which is at {}", self.position)));
        }
        let next_offset = self.start.filter(|_| used < self.bytes.len()).map(|start| start + used as u64);
        Ok(Excerpt { text, next_offset, is_utf8 })
    }

    /// The longest start of the bytes that fits once escaped or fenced, ending at a line's end where one is near.
    fn shown_as_text(&self) -> &[u8] {
        let mut shown = self.bytes.as_slice();
        loop {
            let cost = shown_size(shown, self.structured);
            if cost <= self.room {
                return shown;
            }
            let mut end = (shown.len() as u64 * self.room as u64 / cost as u64) as usize;
            let is_inside_character = |at: usize| shown.get(at).is_some_and(|byte| byte & 0xC0 == 0x80);
            // With no start of a character in reach, these are stray bytes, and any place between them will do.
            end = (end.saturating_sub(3)..=end).rfind(|at| !is_inside_character(*at)).unwrap_or(end);
            shown = shown.get(..end).unwrap_or_default();
            if let Some(newline) = memchr::memrchr(b'\n', shown).filter(|newline| *newline >= end / 2) {
                shown = shown.get(..=newline).unwrap_or_default();
            }
        }
    }
}

/// The most that these bytes take in any channel that is on.
fn shown_size(bytes: &[u8], structured: bool) -> usize {
    let text_size =
        simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).len(), str::len);
    text_size + (2 * fence_length(bytes)).max(if structured { added_by_escapes(bytes) } else { 0 })
}

fn added_by_escapes(bytes: &[u8]) -> usize {
    let escaped = count(bytes, |byte| (byte < b' ') | (byte == b'"') | (byte == b'\\'));
    let by_number = count(bytes, |byte| (byte < b' ') & (byte != b'\n') & (byte != b'\r') & (byte != b'\t'));
    escaped + 4 * by_number
}

/// Summed in runs that cannot overflow a byte, which the compiler does many at a time.
fn count(bytes: &[u8], counts: impl Fn(u8) -> bool) -> usize {
    bytes.chunks(224).map(|run| usize::from(run.iter().map(|byte| u8::from(counts(*byte))).sum::<u8>())).sum()
}

/// Drops what `text` has before the argument `{field}_offset`, and gives where it then begins, unless at its start.
pub fn skip_to(
    forge: Reader<'_>,
    field: &str,
    text: &mut String,
    offset: Option<usize>,
) -> Result<Option<usize>> {
    let Some(offset) = offset.filter(|offset| *offset > 0) else { return Ok(None) };
    if offset > text.len() {
        let rule = format!("is past the {field}'s end, which is at {}", text.len());
        return Err(invalid(&format!("{field}_offset"), &rule));
    }
    forge.secrets().mask(text);
    let offset = text.floor_char_boundary(offset);
    text.drain(..offset);
    forge.note(format!("This is a later part of the {field}: do not save it back as the whole."));
    Ok(Some(offset))
}

/// An item of which only part of the body may be shown.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Partial<T> {
    #[serde(flatten)]
    pub item: T,
    body_offset: Option<usize>,
    body_truncated: Option<bool>,
    body_next_offset: Option<usize>,
}

impl<T> Partial<T> {
    /// The body from byte `offset` on. The budget cuts the other end, if it must.
    pub fn from_offset(
        forge: Reader<'_>,
        mut item: T,
        body: impl FnOnce(&mut T) -> &mut String,
        offset: Option<usize>,
    ) -> Result<Self> {
        let body_offset = skip_to(forge, "body", body(&mut item), offset)?;
        Ok(Self { item, body_offset, body_truncated: None, body_next_offset: None })
    }

    /// The body's first `chars` characters.
    pub fn first_chars(
        forge: Reader<'_>,
        mut item: T,
        body: impl FnOnce(&mut T) -> &mut String,
        chars: usize,
    ) -> Self {
        let body = body(&mut item);
        forge.secrets().mask(body);
        let end = body.char_indices().nth(chars).map(|(end, _)| end);
        body.truncate(end.unwrap_or(body.len()));
        Self { item, body_offset: None, body_truncated: end.map(|_| true), body_next_offset: end }
    }

    pub fn is_cut(&self) -> bool {
        self.body_truncated.is_some()
    }
}
