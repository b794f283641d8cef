//! Whether a name can be a new branch's or tag's. Where git cannot make it, the server answers 500.

use super::history::CommitRef;
use crate::domain::failure::Failure;
use crate::domain::forgejo::diff::is_within;
use crate::domain::forgejo::explain_status;
use crate::domain::tools::prelude::*;

#[derive(Deserialize)]
struct GitRef {
    #[serde(rename = "ref")]
    name: String,
    object: CommitRef,
}

/// A name that no tag can shadow.
pub fn whole_branch_name(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// For a branch that the server will hand to git, which would take this one for an option.
pub fn require_workable(argument: &str, branch: &str) -> Result<()> {
    match branch.starts_with('-') {
        true => {
            Err(invalid(argument, "starts with `-`, and the server cannot work on such a branch. Rename it"))
        }
        false => Ok(()),
    }
}

pub async fn require_room_for_branch(forge: Reader<'_>, repo: &Repo, name: &str) -> Result<()> {
    let top = name.split('/').next().unwrap_or(name);
    let branches = refs(forge, repo.at("git/refs/heads").segment(top), "refs/heads/").await?;
    if let Some(same) = branches.iter().find(|branch| branch.name == name) {
        let failure = Reason::Conflict.because(format!("The branch {name:?} already exists."));
        return Err(failure.with("commit_sha", &*same.object.sha));
    }
    require_no_nesting("branch", name, &branches)
}

/// Only administrators may read the rules, and the 500 has no text, so this cause can be named but not proved.
pub fn note_likely_protection(forge: Reader<'_>, failure: &Failure) {
    if failure.message.contains(&explain_status(500).message) && !failure.evidence.contains_key("found") {
        forge.note(
            "The server also answers 500 when a protection rule covers the new branch's name and bars this push. If \
             the branch stays absent, use another name.",
        );
    }
}

/// A tag of exactly this name is not in the way.
pub async fn require_room_for_tag(forge: Reader<'_>, repo: &Repo, name: &str) -> Result<()> {
    let (tags, folded) = (refs(forge, repo.at("git/refs/tags"), "refs/tags/").await?, name.to_lowercase());
    if let Some(twin) = tags.iter().find(|tag| tag.name != name && tag.name.to_lowercase() == folded) {
        return Err(Reason::Conflict.because(format!(
            "The tag {:?} exists, and the server cannot tell {name:?} from it. Use that tag, or another name.",
            twin.name
        )));
    }
    require_no_nesting("tag", name, &tags)
}

/// Git keeps refs as files in folders, so it cannot hold both `fix` and `fix/a`.
pub fn in_the_way_of<'a>(
    name: &'a str,
    others: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = &'a str> {
    others.filter(move |other| *other != name && (is_within(other, name) || is_within(name, other)))
}

fn require_no_nesting(what: &str, name: &str, others: &[GitRef]) -> Result<()> {
    match in_the_way_of(name, others.iter().map(|other| &*other.name)).next() {
        Some(other) => Err(Reason::Conflict.because(format!(
            "The {what} {other:?} exists, and git cannot have {name:?} beside it. Choose another name."
        ))),
        None => Ok(()),
    }
}

/// The refs that begin as `route` ends, named without `folder`.
async fn refs(forge: Reader<'_>, route: Route, folder: &str) -> Result<Vec<GitRef>> {
    let found = match forge.list::<GitRef>(route).await {
        // None is a 404. The list has no pages, and one too long to read must not stop every new name.
        Err(failure) if matches!(failure.reason, Reason::NotFound | Reason::ResponseTooLarge) => Vec::new(),
        found => found?,
    };
    let short = |found: GitRef| Some(GitRef { name: found.name.strip_prefix(folder)?.to_owned(), ..found });
    Ok(found.into_iter().filter_map(short).collect())
}
