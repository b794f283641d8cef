//! Committing, and what may never be committed.

use super::{Dir, Position, require_nothing_unfinished};
use crate::domain::engine::WritableCheckout;
use crate::domain::tools::lookup::unknown;
use crate::domain::tools::prelude::*;
use crate::ports::git::{Author, Change, ChangeKind, Draft, Drafted, GitWrite};

const FILES_LISTED: usize = 50;

text_argument!(
    /// Ends with one line break, as git's own do.
    Message,
    |message| match Body::try_from(message)?.trim() {
        message if message.is_empty() || message.contains('\0') => Err("must be text that is not blank, with no NUL"),
        message => Ok(format!("{message}\n")),
    }
);

/// Commit a working copy's changes, new files included, as the Forgejo user.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GitCommit {
    /// Working copy
    dir: Dir,
    message: Message,
    /// Only these files or folders; default all
    #[schemars(extend("x-keep-empty" = true))]
    paths: Option<Vec<FilePath>>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Committed {
    pub sha: String,
    file_count: usize,
    files: Vec<String>,
}

impl WriteTool for GitCommit {
    const SPEC: Spec = Spec::new("git_commit", Toolset::Git, &["read:user"]);
    type Output = Committed;

    fn route(&self) -> Route {
        Route::git("commit")
    }

    fn validate(&self) -> Result<()> {
        match self.paths.as_deref() {
            Some([]) => {
                Err(invalid("paths", "is empty. Name what to commit, or leave it out to commit everything"))
            }
            _ => Ok(()),
        }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Committed>> {
        let copy = forge.writable_checkout(&self.dir).await?;
        let head = Position::of_head(&copy.local).await?;
        let committed = commit(forge, &copy, &head, &self.message, self.paths.as_deref()).await?;
        committed.ok_or_else(|| Reason::Conflict.because("There is nothing to commit: no file has changed."))
    }
}

/// Gives `None`, and writes nothing, if no file has changed.
pub(super) async fn commit(
    forge: Writer<'_>,
    copy: &WritableCheckout<'_>,
    head: &Position,
    message: &Message,
    paths: Option<&[FilePath]>,
) -> Result<Option<Verified<Committed>>> {
    let (local, branch, parent) = (&copy.local, head.require_branch()?, head.sha.as_deref());
    require_nothing_unfinished(local)?;
    let (included, left_out) = choose(local.look(|copy| copy.changes()).await?, paths)?;
    if included.is_empty() {
        return Ok(None);
    }
    let (filtered, author) = try_join!(local.look(|copy| copy.filtered(&included)), author(forge, copy))?;
    if let Some(path) = filtered {
        return Err(Reason::ValidationFailed.because(format!(
            "{path:?} has a `filter` attribute, as LFS and git-crypt files do. No filter runs here, so it would go \
             in unfiltered. Commit it with git itself, or leave it out with git_commit's `paths`."
        )));
    }
    let draft = Draft { parent, message, author: &author, included: &included, left_out: &left_out };
    let Some(Drafted { sha, mut files }) = local.look(|copy| copy.draft(&draft)).await? else {
        return Ok(None);
    };
    local
        .require_publishable(&sha, parent, "Nothing was committed. Take it out, or have git ignore the file.")
        .await?;

    let file_count = files.len();
    files.truncate(FILES_LISTED);
    let read_back = async {
        let verdict = Verdict::of(Position::of_branch(local, branch).await?)
            .check("commit", |seen| is(&seen.sha, &sha));
        Ok(verdict.map(|_| Committed { sha: sha.clone(), file_count, files }))
    };
    copy.apply(GitWrite::Commit { branch, parent, sha: &sha, changes: &included }, read_back).await.map(Some)
}

/// Splits the changes into those that `paths` name and the rest.
fn choose(changes: Vec<Change>, paths: Option<&[FilePath]>) -> Result<(Vec<Change>, Vec<Change>)> {
    let name = |change: &Change| String::from_utf8_lossy(&change.path).into_owned();
    let is_within = |change: &Change, path: &FilePath| {
        change.path.strip_prefix(path.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    };
    if let Some(change) = changes.iter().find(|change| change.unstaged == Some(ChangeKind::Conflicted)) {
        return Err(Reason::Conflict
            .because(format!("{:?} has a conflict. Resolve it with git first.", name(change))));
    }
    if let Some(path) =
        paths.into_iter().flatten().find(|path| !changes.iter().any(|change| is_within(change, path)))
    {
        let names: Vec<_> = changes.iter().map(name).collect();
        return Err(unknown("changed file or folder", path, names.iter().map(String::as_str)));
    }
    let is_chosen =
        |change: &Change| paths.is_none_or(|paths| paths.iter().any(|path| is_within(change, path)));
    let (included, left_out): (Vec<_>, _) = changes.into_iter().partition(is_chosen);
    match included.iter().find(|change| change.path.ends_with(b"/")) {
        None => Ok((included, left_out)),
        Some(nested) => Err(Reason::ValidationFailed.because(format!(
            "{:?} is a repository of its own, whose files would not go in. Move it away, or have git ignore it.",
            name(nested)
        ))),
    }
}

async fn author(forge: Writer<'_>, copy: &WritableCheckout<'_>) -> Result<Author> {
    #[derive(Deserialize)]
    struct Account {
        login: String,
        full_name: Option<String>,
        email: String,
    }
    if let Some(author) = &copy.local.facts().author {
        return Ok(author.clone());
    }
    let Account { login, full_name, email } = forge.get(Route::api("user")).await?;
    Ok(Author { name: full_name.filter(|name| name.contains(char::is_alphanumeric)).unwrap_or(login), email })
}
