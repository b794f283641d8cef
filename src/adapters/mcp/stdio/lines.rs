//! One JSON-RPC message a line. A bad line gets an error, and the next one is read as usual.

use std::io;

use bytes::BytesMut;
use rmcp::ErrorData;
use rmcp::model::{CallToolRequest, ClientJsonRpcMessage, ClientRequest, JsonRpcRequest, RequestId};
use serde::Deserialize;
use serde_json::Value;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, Decoder};

use crate::adapters::mcp::{MAX_MESSAGE_BYTES, TOO_MANY_VALUES, has_too_many_values};

pub enum Line {
    Message(Box<ClientJsonRpcMessage>),
    Refused(ErrorData, Option<RequestId>),
    Blank,
}

/// A message's id, with the rest passed over.
#[derive(Deserialize)]
struct Addressed {
    id: RequestId,
}

pub struct Lines(AnyDelimiterCodec);

impl Default for Lines {
    fn default() -> Self {
        Self(AnyDelimiterCodec::new_with_max_length(b"\n".to_vec(), Vec::new(), MAX_MESSAGE_BYTES))
    }
}

impl Decoder for Lines {
    type Item = Line;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        read(self.0.decode(buffer))
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        read(self.0.decode_eof(buffer))
    }
}

fn read(split: Result<Option<bytes::Bytes>, AnyDelimiterCodecError>) -> io::Result<Option<Line>> {
    match split {
        Ok(line) => Ok(line.as_deref().map(parse)),
        Err(AnyDelimiterCodecError::Io(error)) => Err(error),
        Err(AnyDelimiterCodecError::MaxChunkLengthExceeded) => {
            let message =
                format!("The message is larger than {} MiB and was skipped.", MAX_MESSAGE_BYTES >> 20);
            Ok(Some(Line::Refused(ErrorData::invalid_request(message, None), None)))
        }
    }
}

fn parse(line: &[u8]) -> Line {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return Line::Blank;
    }
    if has_too_many_values(line) {
        let id = serde_json::from_slice(line).ok().map(|Addressed { id }| id);
        return Line::Refused(ErrorData::invalid_request(TOO_MANY_VALUES, None), id);
    }
    // Nearly every message is a call, which the SDK would try as its fourteenth guess.
    if let Ok(JsonRpcRequest::<CallToolRequest> { id, request, .. }) = serde_json::from_slice(line) {
        return Line::Message(Box::new(ClientJsonRpcMessage::request(
            ClientRequest::CallToolRequest(request),
            id,
        )));
    }
    if let Ok(message) = serde_json::from_slice(line) {
        return Line::Message(message);
    }
    match serde_json::from_slice::<Value>(line) {
        Ok(json) => Line::Refused(
            ErrorData::invalid_request("Expected one JSON-RPC 2.0 message a line, and no batch.", None),
            json.get("id").and_then(|id| RequestId::deserialize(id).ok()),
        ),
        Err(error) => Line::Refused(ErrorData::parse_error(format!("Parse error: {error}."), None), None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(input: &[u8]) -> Vec<String> {
        let (mut lines, mut buffer) = (Lines::default(), BytesMut::from(input));
        std::iter::from_fn(|| lines.decode_eof(&mut buffer).unwrap())
            .map(|line| match line {
                Line::Message(_) => "message".into(),
                Line::Refused(error, id) => format!("{} {:?}", error.code.0, id.map(|id| id.to_string())),
                Line::Blank => "blank".into(),
            })
            .collect()
    }

    #[test]
    fn a_bad_line_is_answered_and_the_next_is_read() {
        let ping = br#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
        let long = vec![b'x'; MAX_MESSAGE_BYTES + 1];
        let input = [b"junk \xff".as_slice(), b"\r", br#"{"id":7}"#, &long, ping].join(&b'\n');
        assert_eq!(
            describe(&input),
            ["-32700 None", "blank", "-32600 Some(\"7\")", "-32600 None", "message"]
        );
    }
}
