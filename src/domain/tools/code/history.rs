//! Commits, and what a branch or a tag stands for.

use crate::domain::forgejo::diff::is_within;
use crate::domain::text::skip_to;
use crate::domain::tools::diffs::{Diff, read_diff};
use crate::domain::tools::prelude::*;

const DEFAULT_BRANCH: &str = "HEAD";

/// A commit as the server sends it.
#[derive(Deserialize)]
pub struct RawCommit {
    pub sha: String,
    pub html_url: Option<String>,
    pub commit: Signed,
    author: Option<Person>,
    #[serde(default, deserialize_with = "present_items")]
    pub parents: Vec<CommitRef>,
    #[serde(default, deserialize_with = "present_items")]
    files: Vec<TouchedFile>,
    stats: Option<Stats>,
}

#[derive(Deserialize)]
pub struct Signed {
    #[serde(default)]
    pub message: String,
    author: Option<Signature>,
    pub committer: Option<Signature>,
}

#[derive(Default, Deserialize)]
pub struct Signature {
    name: Option<String>,
    pub date: Option<String>,
}

#[derive(Deserialize)]
pub struct CommitRef {
    pub sha: String,
}

#[skip_serializing_none]
#[derive(Deserialize, Serialize, JsonSchema)]
struct TouchedFile {
    filename: String,
    status: Option<String>,
}

#[skip_serializing_none]
#[derive(Deserialize, Serialize, JsonSchema)]
struct Stats {
    additions: Option<u64>,
    deletions: Option<u64>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Commit {
    sha: String,
    author: Option<String>,
    date: Option<String>,
    message: String,
}

impl RawCommit {
    fn shown(&self, message: &str) -> Commit {
        let signature = self.commit.author.as_ref();
        let login = self.author.as_ref().map(|user| user.login.clone());
        Commit {
            sha: self.sha.clone(),
            author: login.or_else(|| signature?.name.clone()),
            date: signature.and_then(|signature| signature.date.clone()),
            message: message.to_owned(),
        }
    }
}

pub fn name_or_default(revision: &Option<RefName>) -> &str {
    revision.as_deref().unwrap_or(DEFAULT_BRANCH)
}

/// The SHA of a branch, a tag or a commit; of the default branch if there is no `revision`.
pub async fn resolve(forge: Reader<'_>, repo: &Repo, revision: Option<&str>) -> Result<String> {
    let found = forge.get::<CommitRef>(repo.commit(revision.unwrap_or(DEFAULT_BRANCH))).await;
    let missing = match revision {
        Some(revision) => format!("No branch, tag or commit is named {revision:?} in {repo}"),
        None => format!("There is no commit in {repo}"),
    };
    let message = format!("{missing}, or this credential cannot see such a repository.");
    Ok(found.map_err(|failure| failure.reworded(Reason::NotFound, message))?.sha)
}

/// The commits that `head`, or else the default branch, has and `base` lacks, newest first. An unknown `base` is a 500.
pub fn range(repo: &Repo, head: Option<&str>, base: Option<&str>) -> Route {
    let route = repo.at("commits").query_given("sha", head).query_given("not", base);
    route.query("stat", false).query("verification", false).query("files", false)
}

/// Whether `commit` is `head` or one of its ancestors.
pub async fn contains(forge: Reader<'_>, repo: &Repo, head: &str, commit: &str) -> Result<bool> {
    let beyond = forge.page::<IgnoredAny>(range(repo, Some(commit), Some(head)), Paging::new(1, 1));
    Ok(head == commit || beyond.await?.items.is_empty())
}

/// List commits, newest first, with the first line of each message.
#[derive(Deserialize, JsonSchema)]
pub struct ListCommits {
    #[serde(flatten)]
    repo: Repo,
    /// Branch, tag or commit; default branch if absent
    #[serde(rename = "ref")]
    revision: Option<RefName>,
    /// Only commits that this ref lacks
    base: Option<RefName>,
    /// Only commits that touch this file or folder
    path: Option<FilePath>,
    #[serde(flatten)]
    paging: Paging,
}

impl ReadTool for ListCommits {
    const SPEC: Spec = Spec::new("list_commits", Toolset::Code, &[READ_REPOSITORY]);
    type Output = Page<Commit>;

    fn route(&self) -> Route {
        self.repo.at("commits")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<Commit>> {
        let page = match when(self.path.is_none(), self.by_name(forge)).await {
            Ok(Some(page)) => page,
            Err(failure) if !matches!(failure.reason, Reason::NotFound | Reason::UpstreamError) => {
                return Err(failure);
            }
            _ => self.by_sha(forge).await?,
        };
        Ok(page.map(|raw: RawCommit| raw.shown(raw.commit.message.lines().next().unwrap_or_default())))
    }
}

impl ListCommits {
    async fn by_name(&self, forge: Reader<'_>) -> Result<Page<RawCommit>> {
        let route = range(&self.repo, self.revision.as_deref(), self.base.as_deref());
        // Git takes an unknown base such as `config` for a file of the server's, and then lists nothing.
        let base = when(self.base.is_some(), resolve(forge, &self.repo, self.base.as_deref()));
        let (base, page) = futures_util::join!(base, forge.page(route, self.paging));
        base.and(page)
    }

    /// Says which name is unknown, and keeps to one history over the several pages that a path may need.
    async fn by_sha(&self, forge: Reader<'_>) -> Result<Page<RawCommit>> {
        let (head, base) = try_join!(
            resolve(forge, &self.repo, self.revision.as_deref()),
            when(self.base.is_some(), resolve(forge, &self.repo, self.base.as_deref())),
        )?;
        let route = range(&self.repo, Some(&head), base.as_deref());
        Ok(match &self.path {
            None => forge.page(route, self.paging).await?,
            // With a path the server ignores `limit`, and answers 404 where the list would be empty.
            Some(path) => match forge.filtered_page(route.query("path", path), self.paging, |_| true).await {
                Err(failure) if failure.reason == Reason::NotFound && base.is_some() => {
                    forge.note("No commit in this range touches that path.");
                    self.paging.slice(Vec::new())
                }
                page => page.map_err(|failure| {
                    failure.reworded(Reason::NotFound, "No commit touches that path. See list_tree.")
                })?,
            },
        })
    }
}

/// Get one commit with its whole message and changed files, and optionally its diff.
#[derive(Deserialize, JsonSchema)]
pub struct GetCommit {
    #[serde(flatten)]
    repo: Repo,
    /// Branch, tag or commit
    #[serde(rename = "ref")]
    revision: RefName,
    #[serde(default)]
    include: Vec<CommitPart>,
    /// Only these files or folders
    #[serde(default)]
    paths: Vec<FilePath>,
    /// next_offset of the diff's previous part
    offset: Option<u64>,
    /// message_next_offset, if cut
    message_offset: Option<usize>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum CommitPart {
    Diff,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct CommitDetail {
    #[serde(flatten)]
    commit: Commit,
    message_offset: Option<usize>,
    html_url: Option<String>,
    parents: Vec<String>,
    stats: Option<Stats>,
    files: Vec<TouchedFile>,
    #[serde(flatten)]
    diff: Option<Diff>,
}

impl ReadTool for GetCommit {
    const SPEC: Spec = Spec::new("get_commit", Toolset::Code, &[READ_REPOSITORY]);
    type Output = CommitDetail;

    fn route(&self) -> Route {
        self.repo.at("git/commits").revision(&self.revision).query("verification", false)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<CommitDetail> {
        let wants_diff = self.include.contains(&CommitPart::Diff) || self.offset > Some(0);
        let diff_of =
            |sha: &str| forge.download(self.repo.at("git/commits").segment(format_args!("{sha}.diff")), 0);
        // A name could move between the two requests.
        let early = when(wants_diff && is_sha(&self.revision), diff_of(&self.revision));
        let (raw, early) = futures_util::join!(forge.get::<RawCommit>(self.route()), early);
        let raw = raw?;
        // With an annotated tag's id, the diff may begin with the tag's message.
        let early = early.transpose().filter(|_| raw.sha.eq_ignore_ascii_case(&self.revision)).transpose()?;
        let mut commit = raw.shown(raw.commit.message.trim_end());
        let mut detail = CommitDetail {
            message_offset: skip_to(forge, "message", &mut commit.message, self.message_offset)?,
            commit,
            html_url: raw.html_url,
            parents: raw.parents.into_iter().map(|parent| parent.sha).collect(),
            stats: raw.stats,
            files: raw.files,
            diff: None,
        };
        detail.files.retain(|file| {
            self.paths.is_empty() || self.paths.iter().any(|path| is_within(&file.filename, path))
        });
        detail.files.sort_by(|a, b| a.filename.cmp(&b.filename));
        if wants_diff {
            let beside = json!(detail).to_string().len().min(forge.config().max_result_bytes / 2);
            let lines = match early {
                Some(download) => download.lines(),
                None => diff_of(&raw.sha).await?.lines(),
            };
            detail.diff = Some(read_diff(forge, lines, &self.paths, self.offset, beside).await?);
        }
        Ok(detail)
    }
}
