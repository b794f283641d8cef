//! The limits of a message, and what can be learnt of one without building it.

use rmcp::model::RequestId;
use serde::Deserialize;

/// The largest message that either transport takes.
pub const MAX_MESSAGE_BYTES: usize = 4 * 1024 * 1024;

/// A value of two bytes takes over a hundred once it is parsed, so bytes alone do not bound memory.
const MAX_MESSAGE_VALUES: usize = 50_000;
pub const TOO_MANY_VALUES: &str = "The message holds more than 50,000 JSON values. Split the call.";

/// Room for `jsonrpc`, `id` and `method`.
const MAX_TOP_BYTES: usize = 1024;

pub fn has_too_many_values(message: &[u8]) -> bool {
    message.len() > MAX_MESSAGE_VALUES && Outline::of(message).values > MAX_MESSAGE_VALUES
}

/// A message that has passed by, piece by piece, in bounded memory.
#[derive(Default)]
pub struct Outline {
    in_string: bool,
    escaped: bool,
    depth: usize,
    /// The commas and opening brackets outside strings.
    values: usize,
    /// The outermost object, with each object and list in it emptied.
    top: Vec<u8>,
}

impl Outline {
    pub fn of(start: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.extend(start);
        outline
    }

    pub fn extend(&mut self, mut piece: &[u8]) {
        loop {
            if self.in_string && !self.escaped && !self.keeps(self.depth) {
                let plain = memchr::memchr2(b'"', b'\\', piece).unwrap_or(piece.len());
                piece = piece.get(plain..).unwrap_or_default();
            }
            let Some(byte) = piece.split_off_first() else { return };
            self.push(*byte);
        }
    }

    fn push(&mut self, byte: u8) {
        let depth_before = self.depth;
        match byte {
            _ if self.escaped => self.escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.escaped = byte == b'\\',
            b',' => self.values += 1,
            b'[' | b'{' => (self.values, self.depth) = (self.values + 1, self.depth + 1),
            b']' | b'}' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        if self.keeps(self.depth.min(depth_before)) {
            self.top.push(byte);
        }
    }

    fn keeps(&self, depth: usize) -> bool {
        depth <= 1 && self.top.len() < MAX_TOP_BYTES
    }

    /// Without it, the host would wait for a reply to a message that was refused. The official clients write it last.
    pub fn id(&self) -> Option<RequestId> {
        #[derive(Deserialize)]
        struct Addressed {
            id: RequestId,
        }
        let is_object = self.top.trim_ascii_start().starts_with(b"{");
        serde_json::from_slice(&self.top).ok().filter(|_| is_object).map(|Addressed { id }| id)
    }
}
