//! Reading one file, or part of it.

use super::code::history::resolve;
use super::prelude::*;
use crate::domain::engine::Lines;
use crate::domain::failure::Failure;
use crate::domain::forgejo::contents::{Contents, FileOrDirectory};
use crate::domain::text::Excerpter;

/// A larger file is streamed raw, since the contents route sends all of it as base64.
const MAX_INLINE_REPLY_BYTES: usize = 1024 * 1024;
pub const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";

pub fn tools() -> Vec<Entry> {
    vec![Entry::read::<GetFile>()]
}

/// Read a file, or a range of its lines. Content that is not UTF-8 text comes as base64.
#[derive(Deserialize, JsonSchema)]
struct GetFile {
    #[serde(flatten)]
    repo: Repo,
    path: FilePath,
    /// Branch, tag or commit; default branch if absent
    #[serde(rename = "ref")]
    revision: Option<RefName>,
    /// From 1
    start_line: Option<Id>,
    /// Inclusive
    end_line: Option<Id>,
    /// next_offset of the previous part
    offset: Option<u64>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct File {
    path: String,
    sha: Option<String>,
    size: Option<u64>,
    encoding: &'static str,
    content: String,
    truncated: bool,
    next_offset: Option<u64>,
}

/// A file that is about to be read.
pub struct Blob<'a> {
    pub sha: Option<String>,
    pub size: Option<u64>,
    pub lines: Lines<'a>,
    /// Where in the file `lines` begins.
    start: u64,
}

impl ReadTool for GetFile {
    const SPEC: Spec = Spec::new("get_file", Toolset::Core, &[READ_REPOSITORY]);
    type Output = File;

    fn route(&self) -> Route {
        self.repo.contents(&self.path, self.revision.as_deref())
    }

    fn validate(&self) -> Result<()> {
        match self.start_line.zip(self.end_line) {
            Some((start, end)) if end < start => Err(invalid("end_line", "must not be before `start_line`")),
            _ => Ok(()),
        }
    }

    async fn run(&self, forge: Reader<'_>) -> Result<File> {
        let (first, last) = (self.start_line.map_or(1, u64::from), self.end_line.map_or(u64::MAX, u64::from));
        // Lines are counted from the top. A range starts early enough to see a secret that lies across the offset.
        let by_line = self.start_line.or(self.end_line).is_some();
        let from =
            self.offset.filter(|_| !by_line).unwrap_or(0).saturating_sub(forge.secrets().longest() as u64);
        let revision = self.revision.as_deref();
        let resolved =
            when(revision.is_some_and(needs_resolving), resolve(forge, &self.repo, revision)).await?;
        let mut blob = open(forge, &self.repo, &self.path, resolved.as_deref().or(revision), from).await?;

        let mut excerpter = Excerpter::new(forge, self.offset, 4 * self.path.len());
        excerpter.skip(blob.start);
        let mut line = 0;
        while !excerpter.is_full()
            && let Some(piece) =
                if by_line { blob.lines.next().await? } else { blob.lines.next_many().await? }
        {
            line += u64::from(piece.starts_line);
            match line {
                _ if line > last => break,
                _ if line < first => excerpter.skip(piece.bytes.len() as u64),
                _ => excerpter.push(&piece.bytes),
            }
            if line == 1 && piece.bytes.starts_with(LFS_POINTER) {
                forge.note("This is a Git LFS pointer. The file that it stands for is stored outside the repository.");
            }
        }
        if first > line.max(1) {
            return Err(invalid("start_line", &format!("is past the end: the file has {line} lines")));
        }
        let excerpt = excerpter.exact()?;
        if !excerpt.is_utf8 {
            forge.note("The content is binary, or text that is not UTF-8, so it is given as base64.");
        }
        Ok(File {
            path: self.path.to_string(),
            sha: blob.sha,
            size: blob.size,
            encoding: if excerpt.is_utf8 { "utf-8" } else { "base64" },
            content: excerpt.text,
            truncated: excerpt.next_offset.is_some(),
            next_offset: excerpt.next_offset,
        })
    }
}

/// Gitea's contents route finds nothing at a whole ref or a shortened SHA.
fn needs_resolving(revision: &str) -> bool {
    revision.starts_with("refs/")
        || (!is_sha(revision) && revision.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Opens a file for reading from byte `from` or earlier.
pub async fn open<'a>(
    forge: Reader<'a>,
    repo: &Repo,
    path: &str,
    revision: Option<&str>,
    from: u64,
) -> Result<Blob<'a>> {
    let contents = match forge.get_within(repo.contents(path, revision), MAX_INLINE_REPLY_BYTES).await {
        Ok(FileOrDirectory::File(contents)) if contents.kind == "file" => contents,
        Ok(other) => return Err(not_a_file(other)),
        Err(failure) if failure.reason == Reason::ResponseTooLarge => Contents::default(),
        Err(failure) => return Err(failure),
    };
    let bytes = contents.content.map_or(Some(Vec::new()), |content| content.0);
    let bytes =
        bytes.ok_or_else(|| Reason::UnexpectedResponse.because("The file's content is not base64."))?;
    // Beyond its own limit, the server gives the true size and no content.
    if contents.size.is_some_and(|size| size == 0 || !bytes.is_empty()) {
        return Ok(Blob { sha: contents.sha, size: contents.size, lines: Lines::of(forge, bytes), start: 0 });
    }
    let revision = match revision {
        Some(revision) => revision.to_owned(),
        None => forge.get::<Repository>(repo.route()).await?.default_branch.unwrap_or_default(),
    };
    let download = forge.download(repo.raw(path, &revision), from).await;
    let download =
        download.map_err(|failure| failure.reworded(Reason::NotFound, "That path is not a file."))?;
    let tag = download.header("etag").and_then(|tag| tag.split(['"', '-']).find(|part| is_sha(part)));
    let (sha, size) = (contents.sha.or(tag.map(str::to_owned)), contents.size.or(download.size()));
    Ok(Blob { sha, size, start: download.start, lines: download.lines() })
}

fn not_a_file(found: FileOrDirectory) -> Failure {
    let (kind, target) = match found {
        FileOrDirectory::Directory { is_empty: true } => {
            return Reason::NotFound.because("The repository is empty.");
        }
        FileOrDirectory::Directory { .. } => ("directory", None),
        FileOrDirectory::File(contents) if contents.kind == "symlink" => ("symlink", contents.target),
        FileOrDirectory::File(contents) if contents.kind == "submodule" => ("submodule", None),
        FileOrDirectory::File(_) => ("directory", None),
    };
    let failure = invalid("path", &format!("names a {kind}, not a file")).with("type", kind);
    target.into_iter().fold(failure, |failure, target| failure.with("target", target))
}
