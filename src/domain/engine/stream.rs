//! Files, diffs and logs, read in bounded memory.

use std::future::ready;

use bytes::{Bytes, BytesMut};
use futures_util::StreamExt;
use http::header::RANGE;
use http::{HeaderMap, HeaderValue, StatusCode};

use super::Reader;
use crate::domain::failure::Result;
use crate::domain::forgejo::Route;
use crate::ports::forgejo::Response;

/// A longer line comes in several pieces.
const MAX_PIECE_BYTES: usize = 64 * 1024;

/// A reply's body, exactly as it was sent.
pub struct Download<'a> {
    forge: Reader<'a>,
    response: Response,
    /// Where in the whole resource the body begins.
    pub start: u64,
}

impl<'a> Reader<'a> {
    /// Asks for the bytes from `from` on. A server may send them all: see [`Download::start`].
    pub async fn download(self, route: Route, from: u64) -> Result<Download<'a>> {
        let range = HeaderValue::try_from(format!("bytes={from}-")).ok().filter(|_| from > 0);
        let headers = HeaderMap::from_iter(range.map(|range| (RANGE, range)));
        let response = self.open(&route, headers, ready).await?;
        let start = if response.status == StatusCode::PARTIAL_CONTENT { from } else { 0 };
        Ok(Download { forge: self, response, start })
    }
}

impl<'a> Download<'a> {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.response.header(name)
    }

    /// For a header that may hold more than ASCII.
    pub fn header_bytes(&self, name: &str) -> Option<&[u8]> {
        self.response.headers.get(name).map(HeaderValue::as_bytes)
    }

    /// The size of the whole resource, if the server says.
    pub fn size(&self) -> Option<u64> {
        match self.header("content-range") {
            Some(range) => range.rsplit_once('/')?.1.parse().ok(),
            None => self.header("content-length")?.parse().ok(),
        }
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        let context = self.forge.context;
        Ok(context.until(context.deadline, self.response.body.next()).await?.transpose()?)
    }

    pub fn lines(self) -> Lines<'a> {
        Lines { forge: self.forge, buffer: BytesMut::new(), ready: 0, at_line_start: true, rest: Some(self) }
    }
}

/// A line with its ending, or part of a very long one.
pub struct Piece {
    pub bytes: Bytes,
    pub starts_line: bool,
}

/// Text split into lines, with the caller's secrets masked before anything can cut through one.
pub struct Lines<'a> {
    forge: Reader<'a>,
    rest: Option<Download<'a>>,
    buffer: BytesMut,
    /// How much of the buffer is final. The rest could be the start of a secret.
    ready: usize,
    at_line_start: bool,
}

impl<'a> Lines<'a> {
    pub fn of(forge: Reader<'a>, text: Vec<u8>) -> Self {
        let mut buffer = BytesMut::from(Bytes::from(text));
        forge.secrets().mask_bytes(&mut buffer);
        Self { forge, rest: None, ready: buffer.len(), buffer, at_line_start: true }
    }

    pub async fn next(&mut self) -> Result<Option<Piece>> {
        self.up_to(|ready| memchr::memchr(b'\n', ready)).await
    }

    /// As many whole lines as are at hand, for a reader that need not tell them apart.
    pub async fn next_many(&mut self) -> Result<Option<Piece>> {
        self.up_to(|ready| memchr::memrchr(b'\n', ready)).await
    }

    async fn up_to(&mut self, find_newline: impl Fn(&[u8]) -> Option<usize>) -> Result<Option<Piece>> {
        loop {
            let ready = self.buffer.get(..self.ready.min(MAX_PIECE_BYTES)).unwrap_or_default();
            let length = match (find_newline(ready), &mut self.rest) {
                (Some(newline), _) => newline + 1,
                (None, Some(rest)) if ready.len() < MAX_PIECE_BYTES => {
                    let chunk = rest.chunk().await?;
                    self.take_in(chunk);
                    continue;
                }
                (None, _) if ready.is_empty() => return Ok(None),
                (None, _) => ready.len(),
            };
            let bytes = self.buffer.split_to(length).freeze();
            self.ready -= length;
            let starts_line = std::mem::replace(&mut self.at_line_start, bytes.ends_with(b"\n"));
            return Ok(Some(Piece { bytes, starts_line }));
        }
    }

    fn take_in(&mut self, chunk: Option<Bytes>) {
        let Some(chunk) = chunk else {
            (self.rest, self.ready) = (None, self.buffer.len());
            return;
        };
        let secrets = self.forge.secrets();
        self.buffer.extend_from_slice(&chunk);
        secrets.mask_bytes(self.buffer.get_mut(self.ready..).unwrap_or_default());
        self.ready = self.ready.max(self.buffer.len().saturating_sub(secrets.longest()));
    }
}
