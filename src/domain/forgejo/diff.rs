//! Just enough of git's diff format to tell files apart and to know which lines a review can point at.

use std::ops::RangeInclusive;

const FILE_HEADER: &[u8] = b"diff --git ";

/// The paths of one file's section. They differ for a rename or a copy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilePaths {
    pub old: String,
    pub new: String,
}

impl FilePaths {
    /// Whether `wanted` is one of the paths, or a folder that holds one.
    pub fn is_within(&self, wanted: &str) -> bool {
        is_within(&self.old, wanted) || is_within(&self.new, wanted)
    }

    /// Takes in a line that follows the file's header, and says whether the paths may still be to come.
    /// `a/x b/y b/z` can be split in two ways, so a rename is only certain from the lines that name one path each.
    pub fn settle(&mut self, line: &[u8]) -> bool {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let after = |starts: &[&str]| starts.iter().find_map(|start| line.strip_prefix(start.as_bytes()));
        if let Some(new) = after(&["rename to ", "copy to "]).and_then(|name| path(name, "")) {
            self.new = new;
            false
        } else if let Some(old) = after(&["rename from ", "copy from "]).and_then(|name| path(name, "")) {
            self.old = old;
            true
        } else {
            after(&["old mode ", "new mode ", "similarity index "]).is_some()
        }
    }
}

/// Whether `wanted` is `path`, or a folder that holds it.
pub fn is_within(path: &str, wanted: &str) -> bool {
    path.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Reads `diff --git a/old b/new`. No line of content can look like it, since each starts with a sign or a space.
pub fn file_header(line: &[u8]) -> Option<FilePaths> {
    let names = line.strip_prefix(FILE_HEADER)?;
    let names = names.strip_suffix(b"\n").unwrap_or(names);
    // Names may hold spaces. Unless the halves are equal, this is a guess for `FilePaths::settle` to correct.
    let middle = names.len() / 2;
    let split_at = |at: usize| {
        Some(FilePaths {
            old: path(names.get(..at)?, "a/")?,
            new: path(names.get(at..)?.strip_prefix(b" ")?, "b/")?,
        })
    };
    split_at(middle)
        .filter(|paths| paths.old == paths.new)
        .or_else(|| memchr::memchr_iter(b' ', names).find_map(split_at))
}

fn path(name: &[u8], prefix: &str) -> Option<String> {
    let name = match name.strip_prefix(b"\"") {
        Some(quoted) => unquote(quoted.strip_suffix(b"\"")?)?,
        None => name.to_vec(),
    };
    String::from_utf8_lossy(&name).strip_prefix(prefix).map(str::to_owned)
}

/// Undoes git's C-style quoting.
fn unquote(quoted: &[u8]) -> Option<Vec<u8>> {
    let (mut bytes, mut plain) = (quoted.iter().copied(), Vec::new());
    while let Some(byte) = bytes.next() {
        plain.push(match byte {
            b'"' => return None,
            b'\\' => match bytes.next()? {
                first @ b'0'..=b'3' => {
                    u8::from_str_radix(std::str::from_utf8(&[first, bytes.next()?, bytes.next()?]).ok()?, 8)
                        .ok()?
                }
                letter => {
                    (7..).zip(b"abtnvfr").find(|(_, name)| **name == letter).map_or(letter, |(code, _)| code)
                }
            },
            byte => byte,
        });
    }
    Some(plain)
}

/// The line numbers that a hunk shows on each side. A side with no lines is an empty range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub old: RangeInclusive<u64>,
    pub new: RangeInclusive<u64>,
}

/// Reads `@@ -1,3 +1,4 @@`.
pub fn hunk_header(line: &[u8]) -> Option<Hunk> {
    let mut words = line.strip_prefix(b"@@ -")?.split(|byte| *byte == b' ');
    let range = |word: &[u8]| {
        let word = std::str::from_utf8(word).ok()?;
        let (start, count) = word.split_once(',').unwrap_or((word, "1"));
        let start = start.parse::<u64>().ok()?.max(1);
        Some(start..=start.checked_add(count.parse().ok()?)? - 1)
    };
    Some(Hunk { old: range(words.next()?)?, new: range(words.next()?.strip_prefix(b"+")?)? })
}

/// The number, on the new side, of the line at which a cut hunk ends. Its header may count more lines than follow.
pub fn last_new_line(hunk: &str) -> Option<u64> {
    let mut lines = hunk.lines();
    let start = *hunk_header(lines.next()?.as_bytes())?.new.start();
    let shown = lines.filter(|line| !line.starts_with(['-', '\\'])).count() as u64;
    start.checked_add(shown.checked_sub(1)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(header: &str) -> Option<(String, String)> {
        file_header(format!("diff --git {header}\n").as_bytes()).map(|paths| (paths.old, paths.new))
    }

    #[test]
    fn reads_names_with_spaces_quotes_and_renames() {
        let pair = |old: &str, new: &str| Some((old.to_owned(), new.to_owned()));
        assert_eq!(paths("a/x b/y.md b/x b/y.md"), pair("x b/y.md", "x b/y.md"));
        assert_eq!(paths("a/old name b/new"), pair("old name", "new"));
        assert_eq!(paths(r#"a/plain "b/50% \303\251\t\".md""#), pair("plain", "50% é\t\".md"));
        assert_eq!(paths("nonsense"), None);
    }

    #[test]
    fn a_renames_own_lines_settle_its_paths() {
        let mut paths = file_header(b"diff --git a/x b/y b/x b/y\n").unwrap();
        for line in ["old mode 100644\n", "new mode 100755\n", "similarity index 90%\n", "rename from x\n"] {
            assert!(paths.settle(line.as_bytes()), "{line}");
        }
        assert!(!paths.settle(b"rename to y b/x b/y\n"));
        assert_eq!((&*paths.old, &*paths.new), ("x", "y b/x b/y"));
    }

    #[test]
    fn a_side_without_lines_is_empty() {
        let hunk = hunk_header(b"@@ -0,0 +1 @@ fn main() {\n").unwrap();
        assert!(hunk.old.is_empty());
        assert_eq!(hunk.new, 1..=1);
    }
}
