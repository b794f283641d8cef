//! The project's own files, for the tests that keep rules about them.

use std::fs;
use std::path::{Path, PathBuf};

pub fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Fails unless the file holds this text. With `UPDATE_DOCS=1`, writes it first.
pub fn assert_generated(relative: &str, text: &str) {
    let path = project_path(relative);
    if std::env::var_os("UPDATE_DOCS").is_some_and(|value| value == "1") {
        fs::write(&path, text).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|found| found == text);
    assert!(is_current, "{relative} is out of date: run `UPDATE_DOCS=1 cargo test is_current`");
}

/// Every Rust file under a folder of the project, with its text.
pub fn rust_files(folder: &str) -> Vec<(PathBuf, String)> {
    let mut files = Vec::new();
    let mut pending = vec![project_path(folder)];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            files.push((path, text));
        }
    }
    assert!(!files.is_empty(), "no Rust files under {folder}");
    files
}

/// The code under a folder as one string without comments or white space, however it is formatted.
pub fn squeezed(folder: &str) -> String {
    rust_files(folder).iter().flat_map(|(_, text)| code_lines(text)).flat_map(str::split_whitespace).collect()
}

pub fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim_start().starts_with("//"))
}
