//! Reading a diff, or the part of it that concerns some paths.

use std::collections::VecDeque;

use super::lookup::unknown;
use super::prelude::*;
use crate::domain::engine::{Lines, Piece};
use crate::domain::forgejo::diff::{FilePaths, file_header};
use crate::domain::text::Excerpter;

/// How many of a diff's paths are kept, to suggest near ones.
const PATHS_REMEMBERED: usize = 2000;
/// Two modes, a similarity and the two paths of a rename.
const MOST_HEADER_LINES: usize = 5;
pub const NOTE_BYTES: usize = 300;

pub fn tools() -> Vec<Entry> {
    vec![Entry::read::<GetPullRequestDiff>()]
}

/// Read a pull request's unified diff, whole or for some paths.
#[derive(Deserialize, JsonSchema)]
struct GetPullRequestDiff {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
    /// Only these files or folders
    #[serde(default)]
    paths: Vec<FilePath>,
    /// next_offset of the previous part
    offset: Option<u64>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Diff {
    pub diff: String,
    pub truncated: bool,
    pub next_offset: Option<u64>,
}

impl ReadTool for GetPullRequestDiff {
    const SPEC: Spec = Spec::new("get_pull_request_diff", Toolset::Core, &[READ_REPOSITORY]);
    type Output = Diff;

    fn route(&self) -> Route {
        self.repo.pull_diff(self.index)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Diff> {
        let lines = forge.download(self.route(), 0).await?.lines();
        read_diff(forge, lines, &self.paths, self.offset, 0).await
    }
}

/// A diff's pieces, each of which says if it begins a file's section.
pub struct Sections<'a> {
    lines: Lines<'a>,
    /// Read ahead, to learn the paths of the section that they belong to.
    held: VecDeque<Piece>,
}

impl<'a> Sections<'a> {
    pub fn of(lines: Lines<'a>) -> Self {
        Self { lines, held: VecDeque::new() }
    }

    pub async fn next(&mut self) -> Result<Option<(Piece, Option<FilePaths>)>> {
        let piece = match self.held.pop_front() {
            None => self.lines.next().await?,
            held => held,
        };
        let Some(piece) = piece else { return Ok(None) };
        let mut file = piece.starts_line.then(|| file_header(&piece.bytes)).flatten();
        while let Some(file) = file.as_mut().filter(|_| self.held.len() < MOST_HEADER_LINES)
            && let Some(next) = self.lines.next().await?
        {
            let goes_on = next.starts_line && file.settle(&next.bytes);
            self.held.push_back(next);
            if !goes_on {
                break;
            }
        }
        Ok(Some((piece, file)))
    }
}

/// `beside` is how many bytes the rest of the result needs.
pub async fn read_diff(
    forge: Reader<'_>,
    lines: Lines<'_>,
    paths: &[FilePath],
    offset: Option<u64>,
    beside: usize,
) -> Result<Diff> {
    let mut excerpter = Excerpter::new(forge, offset, beside + NOTE_BYTES);
    let (mut unmatched, mut seen, mut wanted) = (paths.to_vec(), Vec::new(), false);
    let (mut sections, mut is_from_git) = (Sections::of(lines), false);
    while !excerpter.is_full()
        && let Some((piece, file)) = sections.next().await?
    {
        if let Some(file) = file {
            wanted = paths.is_empty() || paths.iter().any(|path| file.is_within(path));
            unmatched.retain(|path| !file.is_within(path));
            seen.extend((seen.len() < PATHS_REMEMBERED).then_some(file.new));
        }
        // A first commit's files come after a heading with its author and its message, indented.
        is_from_git = is_from_git || !seen.is_empty() || piece.bytes.starts_with(b"commit ");
        Reason::UnexpectedResponse
            .unless(is_from_git, || "The reply is not a diff. Check VBCDX_FORGEJO_URL.")?;
        if wanted {
            excerpter.push(&piece.bytes);
        }
    }
    if let Some(path) = unmatched.first().filter(|_| !excerpter.is_full()) {
        if unmatched.len() == paths.len() {
            return Err(unknown("changed file or folder", path, seen.iter().map(String::as_str)));
        }
        let count = unmatched.len();
        forge.note(format!(
            "{count} of `paths` changed nothing, such as {:?}.",
            path.chars().take(100).collect::<String>()
        ));
    }
    Diff::of(forge, excerpter)
}

impl Diff {
    pub fn of(forge: Reader<'_>, excerpter: Excerpter) -> Result<Self> {
        let excerpt = excerpter.lossy()?;
        if !excerpt.is_utf8 {
            forge.note("Bytes that are not UTF-8 are shown as \u{FFFD}.");
        }
        if excerpt.next_offset.is_some() {
            forge.note("The diff goes on: pass `next_offset` as `offset`, or choose files with `paths`.");
        }
        Ok(Self {
            diff: excerpt.text,
            truncated: excerpt.next_offset.is_some(),
            next_offset: excerpt.next_offset,
        })
    }
}
