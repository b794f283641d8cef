//! Which remote is the instance, and git's failures in our own words.

use url::Url;

use super::arguments::{Repo, invalid};
use super::failure::{Failure, Reason, Result};
use crate::ports::git::{Declined, Facts, GitError, GitFault};

/// The repository that `origin` names. Only its name is used: git is always sent to the instance's own address.
pub fn origin(instance: &Url, facts: &Facts) -> Result<Repo> {
    // The address is not echoed, since it may hold a password.
    let foreign = || {
        Reason::ValidationFailed.because(format!(
            "The working copy's `origin` is missing, or is not one repository of {instance}. Make a copy with git_clone."
        ))
    };
    let repo =
        facts.origin.as_ref().and_then(|address| repository_at(instance, address)).ok_or_else(foreign)?;
    let is_same = |other: Repo| other.to_string().eq_ignore_ascii_case(&repo.to_string());
    let pushes_there =
        facts.push_urls.iter().all(|address| repository_at(instance, address).is_some_and(is_same));
    if pushes_there { Ok(repo) } else { Err(foreign()) }
}

fn repository_at(instance: &Url, address: &str) -> Option<Repo> {
    let url = match address.split_once(':')? {
        (_, rest) if rest.starts_with("//") => Url::parse(address),
        (host, path) => Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/'))),
    };
    let url = url.ok()?;
    let path = match url.scheme() {
        "ssh" if url.host_str()?.eq_ignore_ascii_case(instance.host_str()?) => url.path(),
        _ if url.origin() == instance.origin() => {
            url.path().strip_prefix(instance.path().trim_end_matches('/'))?
        }
        _ => return None,
    };
    let (owner, name) = path.strip_prefix('/')?.trim_end_matches('/').split_once('/')?;
    Repo::new(owner, name.strip_suffix(".git").unwrap_or(name)).ok()
}

impl From<GitError> for Failure {
    fn from(error: GitError) -> Self {
        error.fault.into()
    }
}

impl From<GitFault> for Failure {
    fn from(fault: GitFault) -> Self {
        match fault {
            GitFault::NoProgram => Reason::ServerNotConfigured.because("These tools need git 2.32 or later on the PATH."),
            GitFault::NoWorkspace => {
                Reason::ServerNotConfigured.because("VBCDX_FORGEJO_WORKSPACE must name a folder that exists.")
            }
            GitFault::OutsideWorkspace => {
                invalid("dir", "and all of its repository must be inside VBCDX_FORGEJO_WORKSPACE, with links resolved")
            }
            GitFault::NoWorkingCopy => invalid("dir", "is not a git working copy. Make one with git_clone"),
            GitFault::NotTheTop(top) => invalid("dir", &format!("must be a working copy's top folder, which is {top:?}")),
            GitFault::Occupied => invalid("dir", "must be a new or empty folder, outside any `.git`"),
            GitFault::Locked => Reason::Conflict.because(
                "Another git is at work in this working copy. Try again; if none is, remove the .lock file in .git.",
            ),
            GitFault::WouldDiscard => Reason::Conflict
                .because("That would overwrite files that are not committed. Commit them, or move them away, first."),
            GitFault::WouldOrphan => Reason::Conflict
                .because("The head has commits that are on no branch. Keep them first: git_branch with `create`."),
            GitFault::NoSuchRef => Reason::NotFound.because("The repository has no such branch, tag or commit."),
            GitFault::NotFastForward => Reason::Conflict.because(
                "The branch here and the one on Forgejo each have commits that the other lacks, and only a \
                 fast-forward is allowed. No commit is lost: merge or rebase, or push them on a new branch.",
            ),
            GitFault::Declined(why) => declined(why),
            GitFault::Status(status) => of_status(status.as_u16()),
            GitFault::Network(fault) => fault.into(),
            GitFault::Garbled => Reason::UnexpectedResponse.because("The reply to git was not what Forgejo sends. Check that no sign-in page or proxy stands in front of it."),
            GitFault::Local(cause) => Reason::Conflict.because(format!("Git failed in the working copy: {cause}.")),
        }
    }
}

fn declined(why: Declined) -> Failure {
    let (reason, cause) = match why {
        Declined::ProtectedBranch => {
            (Reason::PermissionDenied, "the branch is protected. Push a new branch and open a pull request")
        }
        Declined::ProtectedFile => (Reason::PermissionDenied, "it changes a file that the branch protects"),
        Declined::Unsigned => (Reason::PermissionDenied, "the branch takes only signed commits"),
        Declined::NoPermission => (Reason::PermissionDenied, "this user may not write to the repository"),
        Declined::ReadOnly => {
            (Reason::Conflict, "the repository is archived or a mirror, so it is read-only")
        }
        Declined::Quota => (Reason::ValidationFailed, "the owner's quota is used up"),
        Declined::Other => (Reason::Conflict, "a hook rejected it, or the branch has just moved"),
    };
    reason.because(format!("Forgejo declined the push: {cause}. The commits are still in the working copy."))
}

fn of_status(status: u16) -> Failure {
    match status {
        300..400 => Reason::UnexpectedResponse.because(
            "The server answered git with a redirect, which is never followed. If the repository was renamed, \
             get_repository gives the new name for `origin`; otherwise check VBCDX_FORGEJO_URL.",
        ),
        403 => Reason::PermissionDenied.because(
            "Forgejo refused git. The user needs access, and the token the scope read:repository, or \
             write:repository to push.",
        ),
        404 => Reason::NotFound.because("The repository does not exist, or this credential cannot see it."),
        _ => super::forgejo::explain_status(status),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(address: &str) -> Option<String> {
        repository_at(&"https://forge.example/git".parse().unwrap(), address).map(|repo| repo.to_string())
    }

    #[test]
    fn every_usual_spelling_of_a_remote_names_its_repository() {
        for address in [
            "https://forge.example/git/acme/rocket.git",
            "https://bob:secret@FORGE.example:443/git/acme/rocket/",
            "git@forge.example:acme/rocket.git",
            "ssh://git@forge.example:2222/acme/rocket",
        ] {
            assert_eq!(named(address).as_deref(), Some("acme/rocket"), "{address}");
        }
    }

    #[test]
    fn anything_else_is_not_the_instance() {
        for address in [
            "https://forge.example.org/git/acme/rocket",
            "https://forge.example@other.example/git/acme/rocket",
            "https://forge.example:8443/git/acme/rocket",
            "http://forge.example/git/acme/rocket",
            "https://forge.example/gitlab/rocket",
            "https://forge.example/git/../acme/rocket",
            "https://forge.example/git/acme/rocket/more",
            "git@other.example:acme/rocket.git",
            "file:///acme/rocket",
            "/acme/rocket",
        ] {
            assert_eq!(named(address), None, "{address}");
        }
    }
}
