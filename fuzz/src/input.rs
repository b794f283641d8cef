//! How libFuzzer's few bytes become several texts, long ones among them. No mark can be part of UTF-8.

use crate::oracles::replay::TOKEN;

/// Ends a field.
pub const NEXT: u8 = 0xFF;
/// Is followed by a length and a count: so many of the bytes before it come count² more times.
pub const REPEAT: u8 = 0xFE;
/// Stands for the caller's token.
pub const THE_TOKEN: u8 = 0xFD;

/// More than a stream's longest piece.
const MAX_BYTES: usize = 70_000;

/// The first two bytes, which choose among a target's variants, and the rest with its marks expanded.
pub fn read(input: &[u8]) -> ([usize; 2], Vec<u8>) {
    let mut bytes = input.iter().copied();
    let choices = [(); 2].map(|()| bytes.next().unwrap_or(0).into());
    let mut text = Vec::new();
    while let Some(byte) = bytes.next() {
        match byte {
            THE_TOKEN => text.extend(TOKEN.as_bytes()),
            REPEAT => {
                let [length, count] = [(); 2].map(|()| usize::from(bytes.next().unwrap_or(0)));
                let run = &text[text.len().saturating_sub(length)..];
                let room = MAX_BYTES.saturating_sub(text.len()) / run.len().max(1);
                text.extend(run.repeat(room.min(count * count)));
            }
            byte => text.push(byte),
        }
    }
    (choices, text)
}

/// There is always one.
pub fn fields(text: &[u8]) -> Vec<String> {
    text.split(|byte| *byte == NEXT).take(60).map(|field| String::from_utf8_lossy(field).into()).collect()
}

pub fn at_most(bytes: usize, text: &str) -> String {
    text[..text.floor_char_boundary(bytes)].to_owned()
}
