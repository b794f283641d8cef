//! A file that holds one of the operator's secrets, as container platforms mount them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use secrecy::SecretString;

const MAX_BYTES: u64 = 8192;

/// Without a byte order mark or outer blanks. The error completes a sentence about the setting that named the file.
pub fn read(path: &Path) -> Result<SecretString, String> {
    let text = File::open(path).and_then(|file| io::read_to_string(file.take(MAX_BYTES + 1)));
    let text =
        text.map_err(|error| format!("names a file that cannot be read as UTF-8 text ({})", error.kind()))?;
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err("names an empty file".into()),
        _ if text.len() as u64 > MAX_BYTES => Err("names a file of over 8 KiB".into()),
        secret => Ok(secret.into()),
    }
}
