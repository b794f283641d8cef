//! The lines of standard input, held against the SDK's own reading of each.

use bytes::BytesMut;
use rmcp::model::{ClientJsonRpcMessage, RequestId};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio_util::codec::Decoder;
use vbcdx_forgejo::adapters::mcp::outline::Outline;
use vbcdx_forgejo::adapters::mcp::stdio::lines::{Line, Lines};

use super::chunks;

/// An outline keeps no more of the outermost object.
const TOP_BYTES: usize = 1024;

/// The input is within the limits of one message.
pub fn each_line_is_read_or_answered(input: &[u8], sizes: &[usize]) {
    let (mut lines, mut buffer, mut read) = (Lines::default(), BytesMut::new(), Vec::new());
    for piece in chunks(input, sizes) {
        buffer.extend_from_slice(piece);
        read.extend(std::iter::from_fn(|| lines.decode(&mut buffer).unwrap()));
    }
    read.extend(std::iter::from_fn(|| lines.decode_eof(&mut buffer).unwrap()));

    let sent = input.split_inclusive(|byte| *byte == b'\n');
    assert_eq!(read.len(), sent.clone().count());
    for (read, line) in read.into_iter().zip(sent) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        let value = serde_json::from_slice::<Value>(line).ok();
        if value.is_some() {
            id_is_found_after(line, sizes);
        }
        match read {
            Line::Blank => assert!(line.is_empty()),
            Line::Refused(_, id) if value.is_some() && line.len() < TOP_BYTES => assert_eq!(id, id_of(line)),
            Line::Refused(..) => assert!(!line.is_empty()),
            Line::Message(message) => {
                serde_json::from_str::<IgnoredAny>(str::from_utf8(line).unwrap()).unwrap();
                // Such as a call with `1e999` in a field that nobody reads.
                let Some(value) = value else { continue };
                let is_request = matches!(*message, ClientJsonRpcMessage::Request(_));
                let awaits_reply = value["method"].is_string() && value.get("id").is_some();
                assert_eq!(is_request, awaits_reply, "{value} was read as {message:?}");
                assert_eq!(
                    json!(message),
                    json!(serde_json::from_slice::<ClientJsonRpcMessage>(line).unwrap())
                );
            }
        }
    }
}

fn id_of(line: &[u8]) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Addressed {
        id: RequestId,
    }
    serde_json::from_slice(line).ok().filter(|_| line.starts_with(b"{")).map(|Addressed { id }| id)
}

/// As for a line that is too long to keep.
fn id_is_found_after(json: &[u8], sizes: &[usize]) {
    let message = [br#"{"params":["#, json, br#"],"id":7}"#].concat();
    let mut outline = Outline::default();
    chunks(&message, sizes).for_each(|piece| outline.extend(piece));
    assert_eq!(outline.id(), Some(RequestId::Number(7)));
}
