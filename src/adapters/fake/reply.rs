//! Replies, in Forgejo's shapes.

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use http::{HeaderValue, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::prelude::*;
use crate::ports::forgejo::NetworkFault;

pub const TEXT: &str = "text/plain; charset=utf-8";
const SWAGGER: &str = "/api/swagger";
const CHUNK: usize = 64 * 1024;

/// A refusal is a reply too, so `?` ends a handler and keeps what it has already written.
pub type Outcome<T = Reply> = Result<T, Reply>;

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    headers: Vec<(&'static str, String)>,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    Json(Value),
    Raw(Bytes),
}

impl Reply {
    pub fn json(status: u16, body: impl Into<Value>) -> Self {
        Self { status, headers: Vec::new(), body: Body::Json(body.into()) }
    }

    pub fn ok(body: impl Into<Value>) -> Self {
        Self::json(200, body)
    }

    pub fn created(body: impl Into<Value>) -> Self {
        Self::json(201, body)
    }

    pub fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Body::Raw(Bytes::new()) }
    }

    pub fn raw(status: u16, content_type: &str, body: impl Into<Bytes>) -> Self {
        Self { body: Body::Raw(body.into()), ..Self::empty(status) }.with("content-type", content_type)
    }

    pub fn error(status: u16, message: impl Into<String>) -> Self {
        Self::json(status, json!({"message": message.into(), "url": SWAGGER}))
    }

    pub fn not_found() -> Self {
        Self::json(404, json!({"message": "The target couldn't be found.", "url": SWAGGER, "errors": []}))
    }

    pub fn with(mut self, header: &'static str, value: impl ToString) -> Self {
        self.headers.push((header, value.to_string()));
        self
    }

    /// Puts a JSON body inside another, keeping the headers.
    pub fn wrapped(mut self, wrap: impl FnOnce(Value) -> Value) -> Self {
        if let Body::Json(value) = &mut self.body {
            *value = wrap(value.take());
        }
        self
    }

    /// Serves content whole, or the one range that the request asks for.
    pub fn ranged(call: &Call, content_type: &str, content: Bytes) -> Self {
        let size = content.len();
        let range = call.header("range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-'));
        let Some((first, last)) = range.filter(|_| size > 0) else {
            return Self::raw(200, content_type, content).with("accept-ranges", "bytes");
        };
        let (start, end) = match (first.parse::<usize>(), last.parse::<usize>()) {
            (Ok(first), Ok(last)) => (first, last.saturating_add(1).min(size)),
            (Ok(first), Err(_)) => (first, size),
            (Err(_), Ok(tail)) => (size.saturating_sub(tail), size),
            (Err(_), Err(_)) => (size, size),
        };
        if start >= end {
            return Self::raw(416, TEXT, "invalid range: failed to overlap\n")
                .with("content-range", format!("bytes */{size}"));
        }
        Self::raw(206, content_type, content.slice(start..end))
            .with("accept-ranges", "bytes")
            .with("content-range", format!("bytes {start}-{}/{size}", end - 1))
    }

    pub fn into_http(mut self, now: Timestamp) -> http::Response<Bytes> {
        let body = match self.body {
            Body::Raw(bytes) => bytes,
            Body::Json(value) => {
                self.headers.push(("content-type", "application/json;charset=utf-8".to_owned()));
                format!("{value}\n").into()
            }
        };
        self.headers.push(("date", now.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string()));
        if self.status != 204 {
            self.headers.push(("content-length", body.len().to_string()));
        }
        let mut response = http::Response::new(body);
        *response.status_mut() =
            StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        for (name, value) in self.headers {
            if let Ok(value) = HeaderValue::try_from(value) {
                response.headers_mut().insert(name, value);
            }
        }
        response
    }
}

/// Hands a body over in pieces, as a socket would.
pub fn in_chunks(mut body: Bytes) -> BoxStream<'static, Result<Bytes, NetworkFault>> {
    let chunks =
        std::iter::from_fn(move || (!body.is_empty()).then(|| Ok(body.split_to(CHUNK.min(body.len())))));
    Box::pin(stream::iter(chunks))
}

/// One JSON object with the fields of all the parts.
pub fn joined(parts: impl IntoIterator<Item = Value>) -> Value {
    let mut parts = parts.into_iter();
    let mut whole = parts.next().unwrap_or_default();
    for part in parts {
        if let (Value::Object(whole), Value::Object(part)) = (&mut whole, part) {
            whole.extend(part);
        }
    }
    whole
}

/// Escapes a file path or a ref for a link, keeping its slashes.
pub fn escape(path: &str) -> String {
    const UNSAFE: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(path, UNSAFE).to_string()
}
