//! Working copies in one workspace, whose only remote is the configured instance.
//!
//! Dropping any of these futures stops the work and every process that it started.

use std::collections::BTreeMap;

use async_trait::async_trait;
use http::StatusCode;
use url::Url;

use super::credentials::{Auth, Credential};
use super::forgejo::{Departure, NetworkFault};

pub type GitResult<T> = Result<T, GitError>;

#[async_trait]
pub trait Git: Send + Sync {
    /// The instance's root.
    fn instance(&self) -> &Url;

    /// `dir` is absolute or relative to the workspace, and is the working copy's top folder.
    async fn open(&self, dir: &str) -> GitResult<Box<dyn WorkingCopy>>;

    /// The one name that every spelling of `dir` has.
    fn locate(&self, dir: &str) -> GitResult<String>;

    /// Checks that a clone could go to `dir`.
    fn vacancy(&self, dir: &str) -> GitResult<()>;

    /// Leaves nothing behind until `departure` is marked.
    async fn clone_into(
        &self,
        dir: &str,
        start: Option<Start<'_>>,
        remote: Remote<'_>,
        departure: &Departure,
    ) -> GitResult<()>;
}

#[async_trait]
pub trait WorkingCopy: Inspect {
    /// Marks `departure` just before anything can change.
    async fn write(&self, write: &GitWrite<'_>, remote: Remote<'_>, departure: &Departure) -> GitResult<()>;
}

/// What leaves a working copy's files, index and branches as they are, and changes nothing on the instance.
#[async_trait]
pub trait Inspect: Send + Sync {
    fn facts(&self) -> &Facts;

    async fn refs(&self) -> GitResult<Refs>;

    async fn changes(&self) -> GitResult<Vec<Change>>;

    /// The commit that a SHA or a whole ref name stands for.
    async fn resolve(&self, reference: &str) -> GitResult<Option<String>>;

    async fn distance(&self, ours: &str, theirs: &str) -> GitResult<Distance>;

    /// Up to `length` bytes of a diff from byte `from` on, and where they begin: earlier if the diff ends first.
    async fn diff(&self, staged: bool, paths: &[&str], from: u64, length: u64) -> GitResult<(u64, Vec<u8>)>;

    /// The first of the paths that has a `filter` attribute.
    async fn filtered(&self, changes: &[Change]) -> GitResult<Option<String>>;

    /// Builds a commit that no branch points to. `None` if it would change nothing.
    async fn draft(&self, draft: &Draft<'_>) -> GitResult<Option<Drafted>>;

    /// Searches what `tip` adds to `base`, or with no `base` to what the remote is known to have.
    async fn search(&self, tip: &str, base: Option<&str>, sought: &Sought<'_>) -> GitResult<Option<Finding>>;

    /// The commit that the branch has on the instance. It takes one request, and downloads nothing.
    async fn remote_tip(&self, branch: &str, remote: Remote<'_>) -> GitResult<Option<String>>;

    /// Brings `origin/<branch>` up to date, with its commits. Removes it if the instance has no such branch.
    async fn fetch(&self, branch: &str, remote: Remote<'_>) -> GitResult<()>;

    /// Sets `origin/<branch>` to a commit that is here already, or removes it.
    async fn track(&self, branch: &str, sha: Option<&str>) -> GitResult<()>;
}

#[derive(Clone, Copy)]
pub struct Remote<'a> {
    /// `owner/name` on the instance.
    pub repository: &'a str,
    pub auth: &'a Auth,
}

#[derive(Clone, Copy)]
pub enum Start<'a> {
    BranchOrTag(&'a str),
    Branch(&'a str),
    /// A SHA, or a tag's whole name.
    Detached(&'a str),
}

pub enum GitWrite<'a> {
    /// Checks a branch out, carrying uncommitted changes along. With `create`, makes it first.
    /// `detached` says that no branch is checked out now.
    Switch { branch: &'a str, create: bool, at: Option<&'a str>, detached: bool },
    /// Stages `changes`, and moves the branch from `parent` to a drafted commit.
    Commit { branch: &'a str, parent: Option<&'a str>, sha: &'a str, changes: &'a [Change] },
    /// Moves a branch forward, and the files too if it is checked out.
    Advance { branch: &'a str, sha: &'a str, checked_out: bool },
    /// Never forced.
    Push { branch: &'a str, sha: &'a str },
}

pub struct Facts {
    /// The top folder, with links resolved.
    pub dir: String,
    /// The `url` of `origin`, as written. It may hold a password.
    pub origin: Option<String>,
    pub push_urls: Vec<String>,
    /// Set in this repository's own configuration.
    pub author: Option<Author>,
    /// A merge, a rebase or the like that someone has begun.
    pub unfinished: Option<&'static str>,
}

#[derive(Clone)]
pub struct Author {
    pub name: String,
    pub email: String,
}

#[derive(Default)]
pub struct Refs {
    pub head: Head,
    pub local: Branches,
    /// As they were on the instance when it was last asked.
    pub origin: Branches,
}

/// Each branch's commit, by its name.
#[derive(Default)]
pub struct Branches(pub BTreeMap<String, String>);

impl Branches {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

#[derive(Default)]
pub struct Head {
    /// `None` when detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub sha: Option<String>,
}

#[derive(Clone)]
pub struct Change {
    /// Not always UTF-8. A repository nested in this one ends with a slash.
    pub path: Vec<u8>,
    pub staged: Option<ChangeKind>,
    pub unstaged: Option<ChangeKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
    Untracked,
    Conflicted,
}

#[derive(Clone, Copy)]
pub struct Distance {
    pub ahead: u64,
    pub behind: u64,
}

pub struct Draft<'a> {
    pub parent: Option<&'a str>,
    pub message: &'a str,
    pub author: &'a Author,
    pub included: &'a [Change],
    /// Stay out of the commit, even if they are staged.
    pub left_out: &'a [Change],
}

pub struct Drafted {
    pub sha: String,
    pub files: Vec<String>,
}

pub struct Sought<'a> {
    /// Found wherever they stand.
    pub texts: Vec<&'a str>,
    /// Found as a credential file, however short its password is.
    pub credential: &'a Credential,
}

/// What must not be pushed, and its path. A commit's message has an empty one.
pub enum Finding {
    Secret(String),
    /// Points to content in the local LFS store, which only LFS's own hook would upload.
    LfsPointer(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitError {
    pub fault: GitFault,
    /// False only when it is certain that nothing changed.
    pub may_have_applied: bool,
}

impl From<GitFault> for GitError {
    fn from(fault: GitFault) -> Self {
        Self { fault, may_have_applied: false }
    }
}

/// No variant holds text that came from the network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GitFault {
    /// The program is missing or too old.
    NoProgram,
    NoWorkspace,
    OutsideWorkspace,
    NoWorkingCopy,
    /// The folder is inside the working copy that has this top folder.
    NotTheTop(String),
    Occupied,
    Locked,
    WouldDiscard,
    /// The detached head has commits that nothing else points to.
    WouldOrphan,
    NoSuchRef,
    NotFastForward,
    Declined(Declined),
    Status(StatusCode),
    Network(NetworkFault),
    /// An exchange with the instance ended in a way that is not known.
    Garbled,
    /// What git or the system said of work that involved no network.
    Local(String),
}

/// Why the instance would not take a push.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declined {
    ProtectedBranch,
    ProtectedFile,
    Unsigned,
    NoPermission,
    ReadOnly,
    Quota,
    Other,
}
