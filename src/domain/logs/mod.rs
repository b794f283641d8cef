//! Job logs: where each server keeps them, their lines as a person would see them, and the errors in them.

mod errors;
mod signs;
mod source;

use anstream::adapter::strip_str;
use bytes::{Buf, Bytes};

pub use self::errors::{ErrorFinder, Finding};
pub use self::source::{Place, has_job_ids, job_at, open};
use super::engine::{Lines, Piece};
use super::failure::Result;
use super::text::Secrets;

/// `2027-01-31T09:00:00.0000000Z` and a space.
const STAMP_BYTES: usize = 29;
const ESCAPE: u8 = 0x1b;

/// A log without its timestamps and colours, read in bounded memory.
pub struct Log<'a> {
    lines: Lines<'a>,
    secrets: &'a Secrets,
    /// The number, from 1, of the line that the latest piece belongs to.
    pub line: u64,
}

impl Log<'_> {
    pub async fn next(&mut self) -> Result<Option<Piece>> {
        let piece =
            self.lines.next().await?.map(|piece| clean(piece, |plain| self.secrets.mask_bytes(plain)));
        self.line += u64::from(piece.as_ref().is_some_and(|piece| piece.starts_line));
        Ok(piece)
    }
}

/// A colour code may have split a secret, so `mask` gets the text once those are gone.
fn clean(Piece { mut bytes, starts_line }: Piece, mask: impl FnOnce(&mut [u8])) -> Piece {
    let is_stamped = |stamp: &[u8]| matches!(stamp, [b'0'..=b'9', _, _, _, b'-', .., b'Z', b' ']);
    if starts_line && bytes.get(..STAMP_BYTES).is_some_and(is_stamped) {
        bytes.advance(STAMP_BYTES);
    }
    if memchr::memchr2(ESCAPE, b'\r', &bytes).is_none() {
        return Piece { bytes, starts_line };
    }
    // Given bytes of another encoding, the library would take the next escape for the rest of a character.
    let runs =
        bytes.utf8_chunks().flat_map(|run| strip_str(run.valid()).map(str::as_bytes).chain([run.invalid()]));
    let mut plain = runs.collect::<Vec<_>>().concat();
    mask(&mut plain);
    // A progress bar draws over itself, and only its last state was ever seen.
    let mut drawn = plain.split(|byte| b"\r\n".contains(byte));
    let seen = drawn.rfind(|text| !text.is_empty()).unwrap_or_default();
    let ending: &[u8] = if bytes.ends_with(b"\n") { b"\n" } else { b"" };
    Piece { bytes: Bytes::from([seen, ending].concat()), starts_line }
}

/// At most `most` bytes of a line from `from` on, without its ending, and marked where it is cut.
pub fn shorten(line: &[u8], from: usize, most: usize) -> String {
    let rest = line.trim_ascii_end().get(from..).unwrap_or_default();
    let kept = String::from_utf8_lossy(rest.get(..most).unwrap_or(rest));
    let mark = |is_cut| if is_cut { "…" } else { "" };
    let kept = if from > 0 { kept.trim_start_matches('\u{FFFD}') } else { &kept };
    let kept = if rest.len() > most { kept.trim_end_matches('\u{FFFD}') } else { kept };
    [mark(from > 0), kept, mark(rest.len() > most)].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_reads_as_it_did_on_a_terminal() {
        for (raw, seen) in [
            ("2027-01-31T09:00:00.0000000Z \x1b[1;31merror\x1b[0m: é\r\n", "error: é\n"),
            ("2027-01-31T09:00:00.0000000Z 10%\r55%\r100%\r\n", "100%\n"),
            ("2027-01-31T09:00:00.0000000Z \n", "\n"),
            ("\x1b]0;a title that never ends\n", "\n"),
            (
                "no stamp, and\ta tab in a line of some length",
                "no stamp, and\ta tab in a line of some length",
            ),
        ] {
            assert_eq!(clean(Piece { bytes: raw.into(), starts_line: true }, |_| {}).bytes, seen);
        }
    }

    #[test]
    fn a_colour_after_a_byte_of_another_encoding_goes_too() {
        let bytes = Bytes::from_static(b"\x1b[1mcaf\xe9\x1b[0m \xd2\x1b]0;title\x07 \xa3\n");
        assert_eq!(clean(Piece { bytes, starts_line: true }, |_| {}).bytes, &b"caf\xe9 \xd2 \xa3\n"[..]);
    }

    #[test]
    fn a_cut_never_leaves_half_a_character() {
        assert_eq!(shorten("ééé\n".as_bytes(), 1, 4), "…é…");
    }

    #[test]
    fn an_end_that_is_not_cut_loses_nothing() {
        assert_eq!(shorten(b"\xc9chec total", 0, 5), "\u{FFFD}chec…");
        assert_eq!(shorten(b"un caf\xe9", 3, 9), "…caf\u{FFFD}");
    }
}
