//! Committing, and what may never be committed.

use super::{Dir, Position, current_branch, require_nothing_unfinished};
use crate::domain::engine::WritableCheckout;
use crate::domain::tools::lookup::unknown;
use crate::domain::tools::prelude::*;
use crate::ports::git::{Author, Change, ChangeKind, Draft, Drafted, GitWrite, Refs};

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
    sha: String,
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
        let refs = copy.local.refs().await?;
        let commit = prepare(forge, &copy, &refs, &self.message, self.paths.as_deref()).await?;
        let commit = commit
            .ok_or_else(|| Reason::Conflict.because("There is nothing to commit: no file has changed."))?;
        let remedy = "Nothing was committed. Take it out, or have git ignore the file.";
        copy.local.require_publishable(commit.sha(), commit.parent, remedy).await?;
        commit.land(&copy).await
    }
}

/// A commit that no branch points to yet, and that has not been searched for secrets.
pub(super) struct Prepared<'a> {
    branch: &'a str,
    parent: Option<&'a str>,
    changes: Vec<Change>,
    drafted: Drafted,
}

/// Gives `None` if no file has changed.
pub(super) async fn prepare<'a>(
    forge: Writer<'_>,
    copy: &WritableCheckout<'_>,
    refs: &'a Refs,
    message: &Message,
    paths: Option<&[FilePath]>,
) -> Result<Option<Prepared<'a>>> {
    let (local, branch, parent) = (&copy.local, current_branch(refs)?, refs.head.sha.as_deref());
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
    let drafted = local.look(|copy| copy.draft(&draft)).await?;
    Ok(drafted.map(|drafted| Prepared { branch, parent, changes: included, drafted }))
}

impl Prepared<'_> {
    pub fn sha(&self) -> &str {
        &self.drafted.sha
    }

    pub async fn land(&self, copy: &WritableCheckout<'_>) -> Result<Verified<Committed>> {
        let Self { branch, parent, changes, drafted: Drafted { sha, files } } = self;
        let read_back = async {
            let verdict = Verdict::of(Position::of_branch(&copy.local.refs().await?, branch));
            Ok(verdict.check("commit", |seen| is(&seen.sha, sha)).map(|_| Committed {
                sha: sha.clone(),
                file_count: files.len(),
                files: files.iter().take(FILES_LISTED).cloned().collect(),
            }))
        };
        copy.apply(GitWrite::Commit { branch, parent: *parent, sha, changes }, read_back).await
    }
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
