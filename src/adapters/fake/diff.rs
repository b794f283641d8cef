//! The changes between two trees, and their text as `git diff` prints it.

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use super::git::{Blob, Tree};

/// Above this many pairs of files, only unchanged content counts as a rename.
const RENAME_PAIRS: usize = 400;

type Side<'a> = Option<(&'a str, &'a Blob)>;

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub old: Side<'a>,
    pub new: Side<'a>,
}

/// Every changed file, by path, with renames detected.
pub fn changes<'a>(old: &'a Tree, new: &'a Tree) -> Vec<Change<'a>> {
    let side = |(path, blob): (&'a String, &'a Blob)| (path.as_str(), blob);
    let mut removed: Vec<_> = old.iter().filter(|(path, _)| !new.contains_key(*path)).map(side).collect();
    let mut changes: Vec<_> = new
        .iter()
        .filter(|(path, blob)| old.get(*path) != Some(blob))
        .map(|file| Change { old: old.get_key_value(file.0).map(side), new: Some(side(file)) })
        .collect();
    let inexact = (removed.len().saturating_mul(changes.len()) <= RENAME_PAIRS).then_some(50);
    for least in [100].into_iter().chain(inexact) {
        for change in changes.iter_mut().filter(|change| change.old.is_none()) {
            let is_source = |file: &(&'a str, &'a Blob)| {
                let pair = Change { old: Some(*file), ..*change };
                pair.same_content() || least < 100 && pair.similarity() >= least
            };
            change.old = removed.iter().position(is_source).map(|found| removed.remove(found));
        }
    }
    changes.extend(removed.into_iter().map(|file| Change { old: Some(file), new: None }));
    changes.sort_by_key(Change::path);
    changes
}

pub fn unified(old: &Tree, new: &Tree) -> Vec<u8> {
    changes(old, new)
        .iter()
        .flat_map(|change| [change.header().into_bytes(), change.hunks()])
        .flatten()
        .collect()
}

fn lines(side: Side<'_>) -> Vec<&[u8]> {
    side.map(|(_, blob)| blob.content.split_inclusive(|byte| *byte == b'\n').collect()).unwrap_or_default()
}

impl<'a> Change<'a> {
    pub fn path(&self) -> &'a str {
        self.new.or(self.old).map_or("", |(path, _)| path)
    }

    pub fn renamed_from(&self) -> Option<&'a str> {
        self.old.map(|(path, _)| path).filter(|path| *path != self.path())
    }

    /// Lines added and lines deleted.
    pub fn counts(&self) -> (usize, usize) {
        let edits = self.ops().into_iter().filter(|op| op.tag() != DiffTag::Equal);
        edits.fold((0, 0), |(added, deleted), op| {
            (added + op.new_range().len(), deleted + op.old_range().len())
        })
    }

    fn same_content(&self) -> bool {
        self.old.map(|(_, blob)| &blob.sha) == self.new.map(|(_, blob)| &blob.sha)
    }

    fn is_binary(&self) -> bool {
        self.old.into_iter().chain(self.new).any(|(_, blob)| blob.is_binary())
    }

    fn ops(&self) -> Vec<DiffOp> {
        if self.is_binary() {
            Vec::new()
        } else {
            capture_diff_slices(Algorithm::Myers, &lines(self.old), &lines(self.new))
        }
    }

    /// The share of lines kept, in percent.
    fn similarity(&self) -> usize {
        if self.same_content() {
            return 100;
        }
        let kept: usize =
            self.ops().iter().filter(|op| op.tag() == DiffTag::Equal).map(|op| op.old_range().len()).sum();
        kept * 100 / lines(self.old).len().max(lines(self.new).len()).max(1)
    }

    fn header(&self) -> String {
        let (from, to) = (self.renamed_from().unwrap_or(self.path()), self.path());
        let mut header = format!("diff --git {} {}\n", quoted("a/", from), quoted("b/", to));
        let mut kept_mode = String::new();
        match (self.old, self.new) {
            (None, Some((_, new))) => header += &format!("new file mode {}\n", new.mode.octal()),
            (Some((_, old)), None) => header += &format!("deleted file mode {}\n", old.mode.octal()),
            (_, new) => kept_mode.extend(new.map(|(_, new)| format!(" {}", new.mode.octal()))),
        }
        if from != to {
            let (similarity, from, to) = (self.similarity(), quoted("", from), quoted("", to));
            header += &format!("similarity index {similarity}%\nrename from {from}\nrename to {to}\n");
        }
        if self.same_content() {
            return header;
        }
        let id = |side: Side<'a>| side.map_or("0000000", |(_, blob)| &*blob.sha);
        header += &format!("index {:.7}..{:.7}{kept_mode}\n", id(self.old), id(self.new));
        let name = |prefix, side: Side| side.map_or("/dev/null".to_owned(), |(path, _)| quoted(prefix, path));
        let (old, new) = (name("a/", self.old), name("b/", self.new));
        if self.is_binary() {
            header += &format!("Binary files {old} and {new} differ\n");
        } else if self.old.into_iter().chain(self.new).any(|(_, blob)| !blob.content.is_empty()) {
            // Git ends a name that holds a space with a tab.
            let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
            header += &format!("--- {old}{}\n+++ {new}{}\n", end(&old), end(&new));
        }
        header
    }

    pub fn hunks(&self) -> Vec<u8> {
        let (old, new, mut text) = (lines(self.old), lines(self.new), Vec::new());
        for hunk in group_diff_ops(self.ops(), 3) {
            text.extend(format!("{}\n", UnifiedHunkHeader::new(&hunk)).bytes());
            for line in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
                text.push(match line.tag() {
                    ChangeTag::Equal => b' ',
                    ChangeTag::Delete => b'-',
                    ChangeTag::Insert => b'+',
                });
                text.extend_from_slice(line.value());
                if !line.value().ends_with(b"\n") {
                    text.extend(b"\n\\ No newline at end of file\n");
                }
            }
        }
        text
    }
}

/// Git's quoting with `core.quotePath` off, as Forgejo sets it: letters outside ASCII stay as they are.
fn quoted(prefix: &str, path: &str) -> String {
    let escaped: String = path
        .chars()
        .map(|c| match c {
            '"' | '\\' | '\t' | '\n' | '\r' => c.escape_default().to_string(),
            c if c.is_ascii_control() => format!("\\{:03o}", u32::from(c)),
            c => c.to_string(),
        })
        .collect();
    if escaped == path { format!("{prefix}{path}") } else { format!("\"{prefix}{escaped}\"") }
}
