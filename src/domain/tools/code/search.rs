//! Searching a commit's text. Forgejo has no API for it, so this reads the commit's archive.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use regex::bytes::{Regex, RegexBuilder};

use super::archive::Archive;
use super::entries::{Kind, MAX_ENTRIES, TreeEntry, Trees};
use super::history::{name_or_default, resolve};
use super::tree::{PathGlob, passes};
use crate::domain::tools::files::LFS_POINTER;
use crate::domain::tools::prelude::*;

const MAX_FILE_BYTES: u64 = 8 * 1024 * 1024;
/// As git does, take a file with a NUL this early for binary.
const SNIFFED_BYTES: usize = 8000;
const MAX_QUERY_BYTES: usize = 1000;
const DEFAULT_MATCHES: usize = 50;
const SHOWN_LINE_BYTES: usize = 240;
const PATHS_NAMED: usize = 5;
/// Left in the result for the envelope, notes and what was not searched.
const FRAME_BYTES: usize = 3000;

/// Search the text of a repository's files, line by line. Case-sensitive. Says what it did not search.
#[derive(Deserialize, JsonSchema)]
pub struct SearchCode {
    #[serde(flatten)]
    repo: Repo,
    query: String,
    /// Branch, tag or commit; default branch if absent
    #[serde(rename = "ref")]
    revision: Option<RefName>,
    /// Read query as a regular expression; (?i) ignores case
    #[serde(default)]
    regex: bool,
    /// Only these files, such as *.rs or src/
    glob: Option<PathGlob>,
    /// Lines around each match, 0-10
    #[serde(default)]
    #[schemars(range(max = 10))]
    context: usize,
    /// 1-200, default 50
    #[schemars(range(max = 200))]
    limit: Option<NonZeroUsize>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Found {
    sha: String,
    /// Whether these are all the matches in the commit's text files.
    complete: bool,
    files_searched: usize,
    not_searched: Vec<Gap>,
    matches: Vec<Match>,
    #[serde(skip)]
    bytes: usize,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct Match {
    path: String,
    line: usize,
    /// Where `text` begins, if it has context.
    first_line: Option<usize>,
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct Gap {
    reason: Omission,
    count: usize,
    first_paths: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Omission {
    Binary,
    Lfs,
    Submodule,
    TooLarge,
    ExportIgnored,
    NotReached,
}

impl Found {
    fn omit(&mut self, reason: Omission, path: String) {
        self.complete &= matches!(reason, Omission::Binary | Omission::Submodule);
        match self.not_searched.iter_mut().find(|gap| gap.reason == reason) {
            Some(gap) => {
                gap.count += 1;
                gap.first_paths.extend((gap.count <= PATHS_NAMED).then_some(path));
            }
            None => self.not_searched.push(Gap { reason, count: 1, first_paths: vec![path] }),
        }
    }
}

impl ReadTool for SearchCode {
    const SPEC: Spec = Spec::new("search_code", Toolset::Code, &[READ_REPOSITORY]);
    type Output = Found;

    fn route(&self) -> Route {
        self.archive(name_or_default(&self.revision))
    }

    fn validate(&self) -> Result<()> {
        if self.query.is_empty() || self.query.contains('\n') || self.query.len() > MAX_QUERY_BYTES {
            return Err(invalid("query", "must be one line of 1 to 1000 bytes"));
        }
        self.pattern().map(drop)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Found> {
        let (sha, trees) = futures_util::join!(
            resolve(forge, &self.repo, self.revision.as_deref()),
            Trees::read_ahead(forge, &self.repo, name_or_default(&self.revision), vec![("", true)]),
        );
        let (sha, mut found, mut unseen) = (sha?, Found::default(), BTreeSet::new());
        let list = |entry: TreeEntry| match entry.kind() {
            Kind::File => drop(unseen.insert(entry.path)),
            Kind::Submodule if self.wants(&entry.path) => found.omit(Omission::Submodule, entry.path),
            _ => {}
        };
        // An open download holds one of `MAX_CONCURRENCY`'s places, which the tree's later pages may need.
        let whole_tree = trees.walk(&sha, true, list).await?;
        (found.sha, found.complete) = (sha, whole_tree);
        if !whole_tree {
            forge.note(format!(
                "Files that the archive omits are only noticed among the first {MAX_ENTRIES}."
            ));
        } else if self.glob.is_some() && !unseen.iter().any(|path| self.wants(path)) {
            return Err(Reason::NotFound.because("No file matches `glob`. See list_tree."));
        }

        let download = forge.download(self.archive(&found.sha), 0).await?;
        let left_out = match self.search(forge, Archive::new(download), &mut unseen, &mut found).await {
            Ok(true) => Omission::ExportIgnored,
            Ok(false) => {
                forge.note("There are more matches. Narrow `query` or `glob`, or raise `limit`.");
                found.complete = false;
                Omission::NotReached
            }
            Err(failure) if found.files_searched == 0 => return Err(failure),
            Err(failure) => {
                forge.note(format!("The search stopped early. {failure}"));
                found.complete = false;
                Omission::NotReached
            }
        };
        unseen.into_iter().filter(|path| self.wants(path)).for_each(|path| found.omit(left_out, path));
        Ok(found)
    }
}

impl SearchCode {
    fn archive(&self, revision: &str) -> Route {
        self.repo.at("archive").segment(format_args!("{revision}.tar.gz"))
    }

    fn wants(&self, path: &str) -> bool {
        passes(self.glob.as_ref(), path)
    }

    fn pattern(&self) -> Result<Regex> {
        let pattern = if self.regex { self.query.clone() } else { regex::escape(&self.query) };
        RegexBuilder::new(&pattern).multi_line(true).crlf(true).build().map_err(|error| {
            let cause = error.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            invalid("query", &format!("is not a regular expression ({cause}). Fix it, or leave `regex` out"))
        })
    }

    /// Takes each file that it deals with out of `unseen`. False if it stopped because the result is full.
    async fn search(
        &self,
        forge: Reader<'_>,
        mut archive: Archive<'_>,
        unseen: &mut BTreeSet<String>,
        found: &mut Found,
    ) -> Result<bool> {
        let (pattern, mut text, mut has_top_folder) = (self.pattern()?, Vec::new(), None);
        while let Some(member) = archive.next_file().await? {
            // Unless the instance turns it off, everything is inside a folder named after the repository.
            let inner = member.path.split_once('/').map(|(_, inner)| inner);
            let has_top_folder = *has_top_folder.get_or_insert_with(|| {
                let (top, _) = member.path.split_once('/').unwrap_or_default();
                top.eq_ignore_ascii_case(&self.repo.name)
                    && (inner.is_some_and(|inner| unseen.contains(inner)) || !unseen.contains(&member.path))
            });
            let path = inner.filter(|_| has_top_folder).unwrap_or(&member.path);
            if self.wants(path) {
                archive.read(member.size.min(MAX_FILE_BYTES), &mut text).await?;
                if text.get(..SNIFFED_BYTES).unwrap_or(&text).contains(&0) {
                    found.omit(Omission::Binary, path.to_owned());
                } else if member.size > MAX_FILE_BYTES {
                    found.omit(Omission::TooLarge, path.to_owned());
                } else if text.starts_with(LFS_POINTER) {
                    found.omit(Omission::Lfs, path.to_owned());
                } else {
                    forge.secrets().mask_bytes(&mut text);
                    if !self.search_file(forge, &pattern, path, &text, found) {
                        return Ok(false);
                    }
                    found.files_searched += 1;
                }
            }
            unseen.remove(path);
        }
        Ok(true)
    }

    fn search_file(
        &self,
        forge: Reader<'_>,
        pattern: &Regex,
        path: &str,
        text: &[u8],
        found: &mut Found,
    ) -> bool {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        if !pattern.is_match(text) {
            return true;
        }
        let room = forge.config().max_result_bytes.saturating_sub(FRAME_BYTES);
        let lines = text.split_inclusive(|byte| *byte == b'\n').map(without_ending);
        let mut from_context = lines.clone();
        for (at, line) in lines.enumerate() {
            let first = at.saturating_sub(self.context);
            if first > 0 {
                from_context.next();
            }
            if !pattern.is_match(line) {
                continue;
            }
            let shown = from_context.clone().take(at - first + self.context + 1);
            let shown: Vec<_> = shown.map(|line| shortened(line, pattern)).collect();
            let first_line = (self.context > 0).then_some(first + 1);
            let hit = Match { path: path.to_owned(), line: at + 1, first_line, text: shown.join("\n") };
            found.bytes += json!(hit).to_string().len();
            let is_full = found.bytes > room && !found.matches.is_empty();
            if is_full || found.matches.len() == self.limit.map_or(DEFAULT_MATCHES, usize::from) {
                return false;
            }
            found.matches.push(hit);
        }
        true
    }
}

fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// A long line is cut to the part around its first match, with `…` for the rest.
fn shortened(line: &[u8], pattern: &Regex) -> String {
    if line.len() <= SHOWN_LINE_BYTES {
        return String::from_utf8_lossy(line).into_owned();
    }
    let start = pattern.find(line).map_or(0, |hit| hit.start().saturating_sub(SHOWN_LINE_BYTES / 4));
    let end = line.len().min(start + SHOWN_LINE_BYTES);
    let part = String::from_utf8_lossy(line.get(start..end).unwrap_or_default());
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    [mark(start > 0), part.trim_matches(char::REPLACEMENT_CHARACTER), mark(end < line.len())].concat()
}
