//! The files of a `.tar.gz`, one at a time as it arrives. The `tar` crate's own reader would block.

use std::io::Write;

use bytes::{Buf, Bytes};
use flate2::write::GzDecoder;
use tar::{EntryType, Header, PaxExtensions};

use crate::domain::engine::Download;
use crate::domain::failure::{Failure, Reason, Result};

const BLOCK: u64 = 512;
const MAX_EXTENSION_BYTES: u64 = 64 * 1024;

pub struct Archive<'a> {
    download: Download<'a>,
    compressed: Bytes,
    /// Inflates 32 KiB at most for each write, however well the input is compressed.
    inflater: GzDecoder<Vec<u8>>,
    /// How much of the inflater's output has been used.
    used: usize,
    /// What is left of the current member, with its padding.
    unread: u64,
}

pub struct Member {
    pub path: String,
    pub size: u64,
}

fn damaged<E>(_: E) -> Failure {
    Reason::UnexpectedResponse.because("The repository's archive is cut short, or is not a .tar.gz.")
}

impl<'a> Archive<'a> {
    pub fn new(download: Download<'a>) -> Self {
        Self { download, compressed: Bytes::new(), inflater: GzDecoder::new(Vec::new()), used: 0, unread: 0 }
    }

    /// Moves to the next regular file.
    pub async fn next_file(&mut self) -> Result<Option<Member>> {
        let (mut block, mut long_path) = (Vec::new(), None);
        loop {
            self.take(self.unread, |_| {}).await?;
            self.unread = BLOCK;
            self.read(BLOCK, &mut block).await?;
            if block.iter().all(|byte| *byte == 0) {
                return Ok(None);
            }
            let header = Header::from_byte_slice(&block).clone();
            let size = header.entry_size().map_err(damaged)?;
            self.unread = size.checked_next_multiple_of(BLOCK).ok_or_else(|| damaged(()))?;
            let path = long_path.take().unwrap_or_else(|| header.path_bytes().into_owned());
            match header.entry_type() {
                EntryType::Regular => {
                    return Ok(Some(Member { path: String::from_utf8_lossy(&path).into_owned(), size }));
                }
                EntryType::XHeader if size <= MAX_EXTENSION_BYTES => {
                    self.read(size, &mut block).await?;
                    let path =
                        PaxExtensions::new(&block).flatten().find(|field| field.key_bytes() == b"path");
                    long_path = path.map(|field| field.value_bytes().to_vec());
                }
                _ => {}
            }
        }
    }

    /// Replaces `into` with the current file's next `length` bytes.
    pub async fn read(&mut self, length: u64, into: &mut Vec<u8>) -> Result<()> {
        into.clear();
        into.reserve(usize::try_from(length).unwrap_or_default());
        self.take(length, |bytes| into.extend_from_slice(bytes)).await
    }

    async fn take(&mut self, length: u64, mut receive: impl FnMut(&[u8])) -> Result<()> {
        let mut left = length;
        while left > 0 {
            let ready = self.inflater.get_ref().get(self.used..).unwrap_or_default();
            let piece = ready.get(..usize::try_from(left).unwrap_or(usize::MAX)).unwrap_or(ready);
            receive(piece);
            self.used += piece.len();
            left -= piece.len() as u64;
            if piece.is_empty() {
                self.inflate().await?;
            }
        }
        self.unread = self.unread.saturating_sub(length);
        Ok(())
    }

    async fn inflate(&mut self) -> Result<()> {
        self.inflater.get_mut().clear();
        self.used = 0;
        while self.compressed.is_empty() {
            let Some(chunk) = self.download.chunk().await? else {
                self.inflater.try_finish().map_err(damaged)?;
                return if self.inflater.get_ref().is_empty() { Err(damaged(())) } else { Ok(()) };
            };
            self.compressed = chunk;
        }
        match self.inflater.write(&self.compressed).map_err(damaged)? {
            // The gzip stream has ended, and what follows it is not ours.
            0 => self.compressed.clear(),
            taken => self.compressed.advance(taken),
        }
        Ok(())
    }
}
