//! The contents route's reply, read without a copy of the file's base64.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::PAD;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub enum FileOrDirectory {
    Directory { is_empty: bool },
    File(Contents),
}

/// Anything but a directory.
#[derive(Default, Deserialize)]
pub struct Contents {
    #[serde(rename = "type")]
    pub kind: String,
    pub sha: Option<String>,
    pub size: Option<u64>,
    pub content: Option<Decoded>,
    pub target: Option<String>,
}

/// `None` if the text was not base64.
pub struct Decoded(pub Option<Vec<u8>>);

impl<'de> Deserialize<'de> for FileOrDirectory {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(ByShape)
    }
}

struct ByShape;

impl<'de> Visitor<'de> for ByShape {
    type Value = FileOrDirectory;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a file or a directory")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, entries: A) -> Result<FileOrDirectory, A::Error> {
        let entries = Vec::<IgnoredAny>::deserialize(SeqAccessDeserializer::new(entries))?;
        Ok(FileOrDirectory::Directory { is_empty: entries.is_empty() })
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<FileOrDirectory, A::Error> {
        Contents::deserialize(MapAccessDeserializer::new(fields)).map(FileOrDirectory::File)
    }
}

impl<'de> Deserialize<'de> for Decoded {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        // As bytes, the parser finds the end ten times faster. The decoder checks each one anyway.
        from.deserialize_bytes(FromBase64)
    }
}

struct FromBase64;

impl Visitor<'_> for FromBase64 {
    type Value = Decoded;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text")
    }

    fn visit_bytes<E: Error>(self, text: &[u8]) -> Result<Decoded, E> {
        Ok(Decoded(decoder().decode(text).ok()))
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn decoder() -> impl Engine {
    base64::engine::Simd::standard(PAD)
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn decoder() -> impl Engine {
    base64::engine::GeneralPurpose::new(&base64::alphabet::STANDARD, PAD)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn content_of(written: &str) -> Option<Option<Vec<u8>>> {
        match serde_json::from_str(&format!(r#"{{"type": "file", "content": {written}}}"#)).unwrap() {
            FileOrDirectory::File(contents) => contents.content.map(|content| content.0),
            FileOrDirectory::Directory { .. } => panic!("a directory"),
        }
    }

    #[test]
    fn content_is_decoded_however_its_json_is_escaped() {
        assert_eq!(content_of(r#""+/8=""#), Some(Some(vec![0xFB, 0xFF])));
        assert_eq!(content_of(r#""\u002b\/8\u003d""#), Some(Some(vec![0xFB, 0xFF])));
        assert_eq!(content_of(r#""not base64""#), Some(None));
        assert_eq!(content_of("null"), None);
    }
}
