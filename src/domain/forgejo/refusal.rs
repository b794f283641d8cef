//! Forgejo's refusals in our own words. Its bodies are matched against known causes and never relayed.

use http::Method;
use serde_json::Value;

use super::Route;
use crate::domain::arguments::Repo;
use crate::domain::failure::{Failure, Reason};
use crate::ports::forgejo::Response;

const SCOPE_AREAS: &[&str] = &[
    "activitypub",
    "admin",
    "issue",
    "misc",
    "notification",
    "organization",
    "package",
    "repository",
    "user",
];

/// A phrase of Forgejo's or Gitea's in lower case, and what it means. The first match wins.
/// Messages quote the names of branches, files and users, so no phrase is a single word.
const KNOWN_CAUSES: &[(&str, Reason, &str)] = &[
    (
        "is archived",
        Reason::Conflict,
        "The repository is archived, so it is read-only until an owner unarchives it.",
    ),
    (
        "provided otp",
        Reason::CredentialRejected,
        "This account uses two-factor sign-in, so a password is not enough. Use a token.",
    ),
    (
        "must change your password",
        Reason::PermissionDenied,
        "The account must change its password on the web first.",
    ),
    (
        "prohibited from signing in",
        Reason::PermissionDenied,
        "An administrator has barred this account from signing in.",
    ),
    ("not allowed to merge pr", Reason::PermissionDenied, "This user may not merge into the base branch."),
    ("work in progress", Reason::Conflict, "It is a draft. Take the WIP prefix off its title first."),
    (
        "try again later",
        Reason::Conflict,
        "It conflicts with its base, or the conflict check is still running.",
    ),
    ("status checks", Reason::Conflict, "A required status check has not passed. See list_commit_statuses."),
    ("enough approvals", Reason::Conflict, "It does not have the approvals that the base branch requires."),
    ("requested changes", Reason::Conflict, "A review requests changes, which blocks the merge."),
    (
        "official review requests",
        Reason::Conflict,
        "A requested review is still outstanding, which blocks the merge.",
    ),
    (
        "behind the base",
        Reason::Conflict,
        "The head is behind the base branch, and must be brought up to date.",
    ),
    ("protected files", Reason::Conflict, "It changes files that the base branch protects."),
    (
        "allowed merge style",
        Reason::Conflict,
        "The repository does not allow this merge method. Use another.",
    ),
    (
        "head out of date",
        Reason::Conflict,
        "The head has moved. Read the pull request again and review what is new.",
    ),
    ("because of conflict", Reason::Conflict, "The base conflicts with the head. Resolve that with git."),
    ("can not delete default", Reason::PermissionDenied, "The default branch cannot be deleted."),
    ("protected tag", Reason::PermissionDenied, "The tag's name is protected, and this user may not use it."),
    ("must be repo admin", Reason::PermissionDenied, "Only an administrator of the repository may do that."),
    ("already forked", Reason::Conflict, "That owner already has a fork of it, under another name."),
    ("push out of date", Reason::Conflict, "The base branch moved during the merge. Try again."),
    ("pushrejected ", Reason::Conflict, "A hook or a branch rule rejected the push."),
    (
        "won't sign",
        Reason::Conflict,
        "The base branch requires signed commits, and the server cannot sign this one.",
    ),
    ("already merged", Reason::Conflict, "The pull request is already merged."),
    ("open dependencies", Reason::Conflict, "It depends on issues that are still open. Close those first."),
    ("pull request already exists", Reason::Conflict, "An open pull request already has this head and base."),
    (
        "your own pull",
        Reason::PermissionDenied,
        "Nobody can approve or reject their own pull request. Use COMMENT.",
    ),
    ("requires a body", Reason::ValidationFailed, "This kind of review needs a body."),
    ("no changes between", Reason::ValidationFailed, "The head and the base are the same branch."),
    ("poster of pr", Reason::ValidationFailed, "A pull request's author cannot be its reviewer."),
    ("reviewer can't read", Reason::ValidationFailed, "A reviewer has no access to this repository."),
    ("can't choose reviewer", Reason::PermissionDenied, "This user may not request reviews here."),
    ("assignee does not exist", Reason::ValidationFailed, "An assignee does not exist."),
    ("doesn't have acces", Reason::ValidationFailed, "An assignee has no access to this repository."),
    ("input required", Reason::ValidationFailed, "The workflow has a required input that was not given."),
    ("locked issue", Reason::PermissionDenied, "The conversation is locked."),
    ("user is blocked", Reason::PermissionDenied, "The owner or the author has blocked this user."),
    ("name is reserved", Reason::ValidationFailed, "Forgejo reserves that name. Choose another."),
    (
        "pattern is not allowed",
        Reason::ValidationFailed,
        "Forgejo does not allow a name with that ending. Choose another.",
    ),
    ("maximum limit of repos", Reason::PermissionDenied, "The owner may not have any more repositories."),
    ("already exist", Reason::Conflict, "Something of that name already exists."),
];

pub fn explain(route: &Route, response: &Response, body: &[u8]) -> Failure {
    let status = response.status.as_u16();
    let said = serde_json::from_slice::<Value>(body).ok();
    let said =
        said.as_ref().and_then(|body| body.get("message")?.as_str()).unwrap_or_default().to_lowercase();
    let known = KNOWN_CAUSES.iter().find(|(phrase, reason, _)| {
        // A 404's message may quote the caller's names, and a 401 is always about the credential.
        status != 404 && (status == 401) == (*reason == Reason::CredentialRejected) && said.contains(phrase)
    });
    match (status, known) {
        (300..400, _) => redirect(response),
        (403, _) if said.contains("required scope") || said.contains("token scope") => missing_scope(&said),
        (429, _) => rate_limit(response),
        (400..500, Some((_, reason, message))) => reason.because(*message),
        (404 | 410, _) => Reason::NotFound.because(format!(
            "Nothing is at {}, or this credential cannot see it. Check the names and numbers in the call.",
            route.path()
        )),
        (405 | 409 | 412, _) if route.method() != Method::GET => {
            Reason::Conflict.because("The item's current state does not allow that. Read it again.")
        }
        _ => explain_status(status),
    }
}

/// What a status means when nothing else is known.
pub fn explain_status(status: u16) -> Failure {
    match status {
        401 => Reason::CredentialRejected
            .because("Forgejo rejected the credential. It may be mistyped, expired or revoked."),
        403 => Reason::PermissionDenied.because("This user is not allowed to do that here."),
        429 => Reason::RateLimited.because("The server limits requests. Wait before trying again."),
        423 => Reason::Conflict.because("The repository is archived or locked, so it is read-only."),
        413 => Reason::ValidationFailed
            .because("The request is over the server's size limit or the owner's quota."),
        400 | 422 => {
            Reason::ValidationFailed.because(format!("Forgejo rejected the arguments (HTTP {status})."))
        }
        _ => Reason::UpstreamError.because(format!("Forgejo, or a proxy before it, answered HTTP {status}.")),
    }
}

fn missing_scope(said: &str) -> Failure {
    // Gitea goes on to list the scopes that the token has.
    let required = said.split("token scope").next().unwrap_or_default();
    let scopes = ["read", "write"]
        .iter()
        .flat_map(|level| SCOPE_AREAS.iter().map(move |area| format!("{level}:{area}")));
    let scopes: Vec<_> = scopes.filter(|scope| required.contains(scope)).collect();
    if scopes.is_empty() {
        return Reason::PermissionDenied
            .because("The token's scope does not cover this. Make one that does.");
    }
    Reason::PermissionDenied
        .because(format!("The token needs the scope {}. Make one that has it.", scopes.join(" and ")))
}

fn rate_limit(response: &Response) -> Failure {
    match response.retry_after().map(|wait| wait.as_secs()) {
        Some(seconds) => Reason::RateLimited
            .because(format!("The server limits requests. Wait {seconds} seconds."))
            .with("retry_after", seconds),
        None => explain_status(429),
    }
}

fn redirect(response: &Response) -> Failure {
    let location = response.header("location").unwrap_or_default();
    // A rename is a bare path; a whole URL means that something in front of Forgejo moved.
    let renamed =
        location.split_once("/api/v1/").filter(|_| location.starts_with('/')).and_then(|(_, rest)| {
            let mut segments = rest.split(['/', '?']);
            match (segments.next()?, segments.next()?) {
                ("repos", owner) => Some(Repo::new(owner, segments.next()?).ok()?.to_string()),
                ("orgs" | "users", owner) => Some(Repo::new(owner, "-").ok()?.owner.to_string()),
                _ => None,
            }
        });
    match renamed {
        Some(name) => Reason::NotFound
            .because(format!("It has been renamed or moved to {name}. Call again with that name."))
            .with("moved_to", name),
        None => Reason::UnexpectedResponse.because(
            "The server answered with a redirect, which is never followed. Set VBCDX_FORGEJO_URL to the instance's \
             final address, with its scheme.",
        ),
    }
}
