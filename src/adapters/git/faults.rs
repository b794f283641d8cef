//! From what git printed to a cause, and to whether anything can have changed.

use http::StatusCode;

use crate::ports::forgejo::NetworkFault;
use crate::ports::git::{Declined, GitError, GitFault};

const MAX_QUOTED_CHARS: usize = 300;

/// Git checks each of these before it changes anything.
const LOCAL_REFUSALS: &[(&str, GitFault)] = &[
    ("would be overwritten by", GitFault::WouldDiscard),
    ("would be removed by", GitFault::WouldDiscard),
    ("would lose untracked files", GitFault::WouldDiscard),
    ("resolve your current index first", GitFault::WouldDiscard),
    ("index.lock': File exists", GitFault::Locked),
    ("Not possible to fast-forward", GitFault::NotFastForward),
];
/// So it does these, which its own words explain well.
const QUOTED_REFUSALS: &[&str] = &["by worktree at", "checked out at", "but expected"];

/// Forgejo's and Gitea's words, in lower case. The first match wins.
const DECLINES: &[(&str, Declined)] = &[
    ("protected from changing file", Declined::ProtectedFile),
    ("unverified commit", Declined::Unsigned),
    ("protected", Declined::ProtectedBranch),
    ("permission denied", Declined::NoPermission),
    ("archived", Declined::ReadOnly),
    ("read-only", Declined::ReadOnly),
    ("quota", Declined::Quota),
];

pub fn of_local_work(stderr: &str) -> GitError {
    if let Some((_, fault)) = LOCAL_REFUSALS.iter().find(|(words, _)| stderr.contains(words)) {
        return fault.clone().into();
    }
    let cause = stderr.lines().find_map(|line| line.strip_prefix("fatal: ").or(line.strip_prefix("error: ")));
    let cause = cause.unwrap_or("it ended without a reason");
    GitError {
        fault: GitFault::Local(cause.chars().take(MAX_QUOTED_CHARS).collect()),
        may_have_applied: !QUOTED_REFUSALS.iter().any(|words| cause.contains(words)),
    }
}

/// For a clone, a fetch, or a push that gave no verdict on its branch.
pub fn of_exchange(stderr: &str) -> GitError {
    // What the server said cannot pass for git's own words.
    let own_lines = stderr.lines().filter(|line| !line.starts_with("remote:"));
    if let Some(fault) = own_lines.clone().find_map(before_any_change) {
        return match (&fault, declined(stderr)) {
            (GitFault::Status(StatusCode::FORBIDDEN), Some(why)) => GitFault::Declined(why).into(),
            _ => fault.into(),
        };
    }
    let mut midway = own_lines.filter_map(|line| match line.strip_prefix("error: RPC failed; ") {
        Some(cause) => Some(
            status_after(cause, "HTTP ").map_or(GitFault::Network(NetworkFault::Broken), GitFault::Status),
        ),
        None if line.contains("cannot lock ref") => Some(GitFault::Locked),
        None => line.contains("No space left on device").then(|| GitFault::Local("the disk is full".into())),
    });
    GitError { fault: midway.next().unwrap_or(GitFault::Garbled), may_have_applied: true }
}

/// `report` is the output of `push --porcelain`.
pub fn of_push(report: &str, stderr: &str) -> GitError {
    let verdict = report.lines().find_map(|line| line.strip_prefix("!\t")?.split_once('\t'));
    match verdict.map(|(_, verdict)| verdict) {
        Some(verdict) if verdict.starts_with("[rejected]") => GitFault::NotFastForward.into(),
        Some(verdict) if verdict.starts_with("[remote rejected]") => GitError {
            fault: GitFault::Declined(declined(stderr).unwrap_or(Declined::Other)),
            // Curl sends a request again when a reused connection dies, and the second copy of a push
            // that did apply is then rejected for its stale old value.
            may_have_applied: ["update ref", "lock", "old value", "reference already exists"]
                .iter()
                .any(|words| verdict.contains(words)),
        },
        _ => of_exchange(stderr),
    }
}

/// Git says these only of its first request, which lists the refs, or of a 401.
fn before_any_change(line: &str) -> Option<GitFault> {
    let line = line.strip_prefix("fatal: ")?;
    let starts = |words| line.starts_with(words);
    if starts("could not read Username") || starts("Authentication failed") {
        Some(GitFault::Status(StatusCode::UNAUTHORIZED))
    } else if starts("repository '") && line.ends_with("not found") {
        Some(GitFault::Status(StatusCode::NOT_FOUND))
    } else if starts("couldn't find remote ref") || starts("Remote branch ") {
        Some(GitFault::NoSuchRef)
    } else if line.contains("info/refs not valid") {
        Some(GitFault::Garbled)
    } else {
        let (_, cause) = line.strip_prefix("unable to access '")?.split_once("': ")?;
        let status = status_after(cause, "returned error: ");
        Some(status.map_or_else(|| GitFault::Network(network_fault(cause)), GitFault::Status))
    }
}

fn network_fault(cause: &str) -> NetworkFault {
    let says = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    if says(&["certificate"]) {
        NetworkFault::UntrustedCertificate
    } else if says(&["SSL", "TLS", "gnutls"]) {
        NetworkFault::Tls
    } else if says(&["resolve", "connect to", "CONNECT"]) {
        NetworkFault::Unreachable
    } else {
        NetworkFault::Broken
    }
}

fn status_after(text: &str, lead: &str) -> Option<StatusCode> {
    let status: StatusCode = text.split_once(lead)?.1.get(..3)?.parse().ok()?;
    Some(status).filter(|status| !status.is_success())
}

fn declined(stderr: &str) -> Option<Declined> {
    let said = stderr.lines().filter(|line| line.starts_with("remote:")).collect::<String>().to_lowercase();
    DECLINES.iter().find(|(words, _)| said.contains(words)).map(|(_, why)| *why)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_cannot_pass_a_lost_push_off_as_unsent() {
        let stderr = "remote: fatal: unable to access 'x': Failed to connect to x\n\
                      error: RPC failed; HTTP 502 curl 22 The requested URL returned error: 502\n";
        let expected = GitError { fault: GitFault::Status(StatusCode::BAD_GATEWAY), may_have_applied: true };
        assert_eq!(of_push("", stderr), expected);
    }

    #[test]
    fn words_that_are_not_known_leave_a_write_in_doubt() {
        assert!(
            of_push("!\ta:refs/heads/b\t[remote failure] (remote failed to report status)", "")
                .may_have_applied
        );
        assert!(of_local_work("error: unable to write file a").may_have_applied);
    }
}
