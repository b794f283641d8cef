//! One JSON-RPC message a line. A bad line gets an error, and the next one is read as usual.

use std::io;

use bytes::BytesMut;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest,
    JsonRpcVersion2_0, RequestId,
};
use serde::Deserialize;
use serde_json::Value;
use tokio_util::codec::Decoder;

use crate::adapters::mcp::outline::{MAX_MESSAGE_BYTES, Outline, TOO_MANY_VALUES, has_too_many_values};

pub enum Line {
    Message(Box<ClientJsonRpcMessage>),
    Refused(ErrorData, Option<RequestId>),
    Blank,
}

#[derive(Default)]
pub struct Lines {
    /// How much of the buffer is known to hold no line's end.
    searched: usize,
    /// What has passed of a line that is too long to keep.
    skipped: Option<Outline>,
}

impl Decoder for Lines {
    type Item = Line;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        if let Some(end) = memchr::memchr(b'\n', buffer.get(self.searched..).unwrap_or_default()) {
            return Ok(Some(self.finish(&buffer.split_to(self.searched + end + 1))));
        }
        if self.skip_if_long(buffer) {
            buffer.clear();
        }
        self.searched = buffer.len();
        Ok(None)
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        let line = self.decode(buffer)?;
        let has_more = self.skipped.is_some() || !buffer.is_empty();
        Ok(line.or_else(|| has_more.then(|| self.finish(&buffer.split()))))
    }
}

impl Lines {
    fn skip_if_long(&mut self, piece: &[u8]) -> bool {
        match &mut self.skipped {
            Some(outline) => outline.extend(piece),
            None if piece.len() > MAX_MESSAGE_BYTES => self.skipped = Some(Outline::of(unmarked(piece))),
            None => {}
        }
        self.skipped.is_some()
    }

    fn finish(&mut self, line: &[u8]) -> Line {
        self.searched = 0;
        self.skip_if_long(line.strip_suffix(b"\n").unwrap_or(line));
        let Some(outline) = self.skipped.take() else { return parse(unmarked(line).trim_ascii()) };
        let message = format!("The message is larger than {} MiB. Split the call.", MAX_MESSAGE_BYTES >> 20);
        Line::Refused(ErrorData::invalid_request(message, None), outline.id())
    }
}

fn unmarked(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
}

/// Nearly every message is a call, which the SDK would copy three times and try as its fourteenth guess.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolCall {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    id: RequestId,
    params: CallToolRequestParams,
}

impl From<ToolCall> for ClientJsonRpcMessage {
    fn from(ToolCall { id, params, .. }: ToolCall) -> Self {
        let mut request = CallToolRequest::new(params);
        if let Some(meta) = request.params.meta.take() {
            request.extensions.insert(meta);
        }
        Self::request(ClientRequest::CallToolRequest(request), id)
    }
}

fn parse(line: &[u8]) -> Line {
    let invalid = |rule| Line::Refused(ErrorData::invalid_request(rule, None), Outline::of(line).id());
    if line.is_empty() {
        return Line::Blank;
    }
    if has_too_many_values(line) {
        return invalid(TOO_MANY_VALUES);
    }
    // Serde would also read a list as a struct, and pass over bad bytes in a field that it does not know.
    if let (Some(b'{'), Ok(Ok(call))) =
        (line.first(), str::from_utf8(line).map(serde_json::from_str::<ToolCall>))
    {
        return Line::Message(Box::new(call.into()));
    }
    if let Ok(message) = serde_json::from_slice(line) {
        return Line::Message(message);
    }
    match serde_json::from_slice::<Value>(line) {
        Ok(_) => invalid("Expected one JSON-RPC 2.0 message a line, and no batch."),
        Err(error) => Line::Refused(ErrorData::parse_error(format!("Parse error: {error}."), None), None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(input: &[u8], piece_bytes: usize) -> Vec<String> {
        let (mut lines, mut buffer, mut read) = (Lines::default(), BytesMut::new(), Vec::new());
        for piece in input.chunks(piece_bytes) {
            buffer.extend_from_slice(piece);
            read.extend(std::iter::from_fn(|| lines.decode(&mut buffer).unwrap()));
            assert!(buffer.len() <= MAX_MESSAGE_BYTES);
        }
        read.extend(std::iter::from_fn(|| lines.decode_eof(&mut buffer).unwrap()));
        read.into_iter()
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
        let input = [b"junk \xff".as_slice(), b"\r", br#"{"id":7}"#, b"[7]", &long, ping].join(&b'\n');
        assert_eq!(
            describe(&input, usize::MAX),
            ["-32700 None", "blank", "-32600 Some(\"7\")", "-32600 None", "-32600 None", "message"]
        );
    }

    #[test]
    fn a_call_that_is_not_utf8_is_not_run() {
        let call = b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"a\",\"b\":\"\xf7\"}}";
        assert_eq!(describe(call, usize::MAX), ["-32700 None"]);
    }

    #[test]
    fn a_call_that_is_also_a_reply_is_not_run() {
        let call = br#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":"a"},"id":7,"result":{}}"#;
        assert_eq!(describe(call, usize::MAX), ["-32600 Some(\"7\")"]);
    }

    #[test]
    fn a_line_over_the_limit_is_answered_under_its_own_id() {
        let call = |length: usize| {
            let (start, end) = (
                r#"{"method":"tools/call","params":{"name":"x","arguments":{"id":1,"a":["}\\","\"id\":2"#,
                r#""]}},"jsonrpc":"2.0","id":"a\"{"}"#,
            );
            [start, &"x".repeat(length - start.len() - end.len()), end].concat()
        };
        let input = [MAX_MESSAGE_BYTES + 1, MAX_MESSAGE_BYTES, 2 * MAX_MESSAGE_BYTES].map(call).join("\n");
        for piece_bytes in [4099, usize::MAX] {
            let refused = r#"-32600 Some("a\"{")"#;
            assert_eq!(describe(input.as_bytes(), piece_bytes), [refused, "message", refused]);
        }
    }
}
