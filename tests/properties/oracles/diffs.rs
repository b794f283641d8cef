use serde_json::json;
use vbcdx_forgejo::domain::arguments::FilePath;
use vbcdx_forgejo::domain::forgejo::diff::{file_header, hunk_header, last_new_line};

use super::replay::{Replay, masked};

const TOOL: &str = "get_pull_request_diff";

pub fn comes_back_whole_or_is_no_diff(diff: &[u8], sizes: &[usize]) {
    let mut lines = diff.split_inclusive(|byte| *byte == b'\n');
    for hunk in lines.clone().filter_map(hunk_header) {
        assert!(!hunk.old.contains(&0) && !hunk.new.contains(&0), "{hunk:?}");
    }
    assert_ne!(last_new_line(&String::from_utf8_lossy(diff)), Some(0));
    match Replay::of(diff, sizes).read_on(TOOL, json!({"index": 1}), "diff") {
        Ok(whole) => assert_eq!(whole, masked(without_heading(diff))),
        Err(error) => {
            assert_eq!(error["reason"], "unexpected_response");
            // No two paths make a longer line.
            assert!(
                lines.next().filter(|line| line.len() < 65_536).and_then(file_header).is_none(),
                "{error}"
            );
        }
    }
}

/// A first commit's author and message are no part of its diff.
fn without_heading(diff: &[u8]) -> &[u8] {
    let is_heading =
        |line: &&[u8]| diff.starts_with(b"commit ") && file_header(&line[..line.len().min(65_536)]).is_none();
    &diff[diff.split_inclusive(|byte| *byte == b'\n').take_while(is_heading).map(<[u8]>::len).sum()..]
}

/// As git writes a name in a diff's header.
fn quoted(name: &str) -> String {
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte);
    let escaped = |byte| match byte {
        b'"' | b'\\' | b'\t' | b'\n' => byte.escape_ascii().to_string(),
        _ if is_plain(byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    if name.bytes().all(is_plain) {
        name.to_owned()
    } else {
        format!("\"{}\"", name.bytes().map(escaped).collect::<String>())
    }
}

/// Each of at most ten files is a name, whether it was renamed, and its text.
pub fn each_file_can_be_chosen(files: &[(String, bool, String)], sizes: &[usize]) {
    let section = |(at, (name, is_renamed, text)): (usize, &(String, bool, String))| {
        let path = format!("{at}{name}");
        let old = if *is_renamed { format!("old{name}") } else { path.clone() };
        let mut header =
            format!("diff --git {} {}", quoted(&format!("a/{old}")), quoted(&format!("b/{path}")));
        if *is_renamed {
            header +=
                &format!("\nsimilarity index 90%\nrename from {}\nrename to {}", quoted(&old), quoted(&path));
        }
        (path, format!("{header}\n@@ -0,0 +1 @@\n+diff --git a/0 b/0\n+{}\n", text.replace('\n', "\n+")))
    };
    let (paths, sections): (Vec<_>, Vec<_>) = files.iter().enumerate().map(section).unzip();
    let diff = sections.concat();
    comes_back_whole_or_is_no_diff(diff.as_bytes(), sizes);
    let server = Replay::of(diff.as_bytes(), sizes);
    for (path, section) in paths.iter().zip(&sections) {
        // Git has no path such as `a/../b`, and one with the token in it is masked.
        if FilePath::try_from(masked(path.as_bytes())).is_ok_and(|valid| *valid == **path) {
            let chosen = server.read_on(TOOL, json!({"index": 1, "paths": [path]}), "diff");
            assert_eq!(chosen, Ok(masked(section.as_bytes())));
        }
    }
}
