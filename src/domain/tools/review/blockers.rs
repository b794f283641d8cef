//! The server's own conditions for a merge, as a pure function of what was read.

use regex::Regex;

use crate::domain::checks::{Assessment, Check, State};
use crate::domain::tools::merges::MergeMethod;
use crate::domain::tools::planning::dependencies::Linked;
use crate::domain::tools::prelude::*;

/// The base branch, with the part of its protection that every reader is shown.
#[derive(Deserialize)]
pub struct Base {
    pub protected: bool,
    user_can_merge: bool,
    #[serde(default)]
    required_approvals: i64,
    #[serde(default)]
    enable_status_check: bool,
    #[serde(default, deserialize_with = "present_items")]
    status_check_contexts: Vec<String>,
    /// Given to administrators only.
    pub effective_branch_protection_name: Option<String>,
}

impl Base {
    /// With checks on and none named, every status counts and there must be one.
    pub fn required_contexts(&self) -> Vec<String> {
        match (self.enable_status_check, self.status_check_contexts.is_empty()) {
            (false, _) => Vec::new(),
            (true, true) => vec!["*".to_owned()],
            (true, false) => self.status_check_contexts.clone(),
        }
    }
}

/// The part of a protection rule that only administrators can read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Rule {
    block_on_rejected_reviews: bool,
    block_on_official_review_requests: bool,
    block_on_outdated_branch: bool,
    ignore_stale_approvals: bool,
    require_signed_commits: bool,
    pub protected_file_patterns: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RepoSettings {
    archived: bool,
    allow_merge_commits: bool,
    allow_rebase: bool,
    allow_rebase_explicit: bool,
    allow_squash_merge: bool,
    allow_fast_forward_only_merge: bool,
}

/// `None` stands for what could not be read.
pub struct Facts<'a> {
    pub pull: &'a Pull,
    pub settings: RepoSettings,
    pub base: Base,
    /// The default rule, which blocks nothing, for a branch that is not protected.
    pub rule: Option<Rule>,
    pub reviews: Vec<Review>,
    pub checks: Assessment,
    /// Gitea merges past a `warning`, and Forgejo does not.
    pub warnings_pass: bool,
    pub is_behind: Option<bool>,
    pub dependencies: Option<Vec<Linked>>,
    /// Read only when the rule protects files.
    pub files: Vec<ChangedFile>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Closed,
    Draft,
    Conflict,
    Behind,
    CheckFailed,
    CheckPending,
    CheckMissing,
    Approvals,
    ChangesRequested,
    Dependency,
    Permission,
}

#[derive(Serialize, JsonSchema)]
pub struct Blocker {
    kind: Kind,
    detail: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Approvals {
    required: usize,
    approved_by: Vec<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Findings {
    pub blockers: Vec<Blocker>,
    /// What might block the merge, and could not be settled.
    pub unknown: Vec<String>,
}

impl Findings {
    pub fn block(&mut self, kind: Kind, detail: impl Into<String>) {
        self.blockers.push(Blocker { kind, detail: detail.into() });
    }

    /// For something that blocks only under a setting, which may be unreadable.
    fn block_under(&mut self, (setting, is_on): (&str, Option<bool>), kind: Kind, detail: String) {
        match is_on {
            Some(true) => self.block(kind, detail),
            Some(false) => {}
            None => self.unknown.push(format!("{setting}: {detail}")),
        }
    }
}

fn reviewers<'a>(reviews: impl Iterator<Item = &'a Review>) -> Vec<String> {
    reviews.map(|review| review.user.as_ref().map_or("a team", |user| &user.login).to_owned()).collect()
}

/// Long lists are cut, since each detail is one line.
fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> Option<String> {
    const SHOWN: usize = 8;
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => {
            Some(format!("{} and {} more", shown.join(", "), rest.len()))
        }
        _ => (!items.is_empty()).then(|| items.join(", ")),
    }
}

pub fn open_dependencies(dependencies: &[Linked]) -> Option<String> {
    listed(dependencies.iter().filter(|other| other.is_open())).map(|open| format!("Close first: {open}."))
}

impl Facts<'_> {
    pub fn findings(&self) -> Findings {
        let mut found = Findings::default();
        self.judge_branches(&mut found);
        self.judge_checks(&mut found);
        self.judge_reviews(&mut found);
        self.judge_permission(&mut found);
        match self.dependencies.as_deref().map(open_dependencies) {
            Some(open) => open.into_iter().for_each(|detail| found.block(Kind::Dependency, detail)),
            None => {
                found.unknown.push("dependencies: they are turned off, or the token lacks read:issue.".into())
            }
        }
        found.blockers.sort_by_key(|blocker| blocker.kind);
        found
    }

    pub fn approvals(&self) -> Approvals {
        let ignores_stale = self.rule.as_ref().is_some_and(|rule| rule.ignore_stale_approvals);
        let counted = self.official("APPROVED").filter(|review| !ignores_stale || review.stale != Some(true));
        let required = usize::try_from(self.base.required_approvals).unwrap_or(0);
        Approvals { required, approved_by: reviewers(counted) }
    }

    /// Those that the repository allows and that can work now.
    pub fn methods(&self) -> Vec<MergeMethod> {
        let allowed = &self.settings;
        let methods = [
            (MergeMethod::Merge, allowed.allow_merge_commits),
            (MergeMethod::Rebase, allowed.allow_rebase),
            (MergeMethod::RebaseMerge, allowed.allow_rebase_explicit),
            (MergeMethod::Squash, allowed.allow_squash_merge),
            (
                MergeMethod::FastForwardOnly,
                allowed.allow_fast_forward_only_merge && self.is_behind != Some(true),
            ),
        ];
        methods.into_iter().filter_map(|(method, works)| works.then_some(method)).collect()
    }

    fn setting(&self, name: &'static str, read: impl Fn(&Rule) -> bool) -> (&'static str, Option<bool>) {
        (name, self.rule.as_ref().map(read))
    }

    fn official(&self, state: &'static str) -> impl Iterator<Item = &Review> {
        // Dismissing takes back a verdict, but not a request.
        let stands = move |review: &Review| review.dismissed != Some(true) || state == "REQUEST_REVIEW";
        self.reviews
            .iter()
            .filter(move |review| review.state == state && review.official == Some(true) && stands(review))
    }

    fn judge_branches(&self, found: &mut Findings) {
        let pull = self.pull;
        if pull.draft == Some(true) {
            found.block(
                Kind::Draft,
                "Take the WIP prefix off its title. Until then conflicts are not reported.",
            );
        } else if pull.mergeable != Some(true) {
            found
                .block(Kind::Conflict, "It conflicts with its base, or the conflict check is still running.");
        } else if is(&pull.merge_base, &pull.head.sha) {
            found.block(Kind::Conflict, "The base already has all of its commits. Close it.");
        }
        if pull.head.repo.is_none() {
            found.unknown.push("head: its repository is deleted or hidden.".into());
        }
        let outdated = self.setting("block_on_outdated_branch", |rule| rule.block_on_outdated_branch);
        let detail = "The base has commits that the head lacks. See update_pull_request_branch.";
        match self.is_behind {
            Some(true) if self.methods().is_empty() && self.settings.allow_fast_forward_only_merge => {
                found.block(Kind::Behind, detail)
            }
            Some(true) => found.block_under(outdated, Kind::Behind, detail.into()),
            Some(false) => {}
            None => found.unknown.push("head: the server has not yet taken in its latest push.".into()),
        }
    }

    fn judge_checks(&self, found: &mut Findings) {
        let counts = |check: &&Check| check.required && !(self.warnings_pass && check.state == "warning");
        let required = || self.checks.checks.iter().filter(counts);
        let named =
            |state| listed(required().filter(|check| check.standing() == state).map(|check| &check.context));
        let kinds = [
            (Kind::CheckFailed, "Failed", named(State::Failure)),
            (Kind::CheckPending, "Not finished", named(State::Pending)),
            (Kind::CheckMissing, "No status matches", listed(&self.checks.missing_required)),
        ];
        for (kind, what, names) in kinds {
            names.into_iter().for_each(|names| found.block(kind, format!("{what}: {names}.")));
        }
        let only_skipped = required().next().is_some() && required().all(|check| check.state == "skipped");
        if only_skipped && self.base.status_check_contexts.is_empty() {
            found
                .unknown
                .push("enable_status_check: every check was skipped, which some servers refuse.".into());
        }
    }

    fn judge_reviews(&self, found: &mut Findings) {
        let Approvals { required, approved_by } = self.approvals();
        let fresh = self.official("APPROVED").filter(|review| review.stale != Some(true)).count();
        if approved_by.len() < required {
            found.block(Kind::Approvals, format!("It has {} of {required} approvals.", approved_by.len()));
        } else if fresh < required {
            let detail = format!("Only {fresh} of {required} approvals are of the current head.");
            let setting = self.setting("ignore_stale_approvals", |rule| rule.ignore_stale_approvals);
            found.block_under(setting, Kind::Approvals, detail);
        }
        if let Some(names) = listed(reviewers(self.official("REQUEST_CHANGES"))) {
            let setting = self.setting("block_on_rejected_reviews", |rule| rule.block_on_rejected_reviews);
            found.block_under(setting, Kind::ChangesRequested, format!("Changes are requested by {names}."));
        }
        if let Some(names) = listed(reviewers(self.official("REQUEST_REVIEW"))) {
            let setting = self
                .setting("block_on_official_review_requests", |rule| rule.block_on_official_review_requests);
            found.block_under(setting, Kind::Approvals, format!("A review is awaited from {names}."));
        }
    }

    fn judge_permission(&self, found: &mut Findings) {
        if self.settings.archived {
            found.block(Kind::Permission, "The repository is archived.");
        } else if !self.base.user_can_merge {
            found.block(Kind::Permission, "This user may not merge into the base branch.");
        } else if self.methods().is_empty() && !self.settings.allow_fast_forward_only_merge {
            found.block(Kind::Permission, "The repository allows no merge method.");
        }
        let Some(rule) = &self.rule else {
            let unread =
                "protected_file_patterns, require_signed_commits: only an administrator can read them.";
            return found.unknown.push(unread.into());
        };
        if rule.require_signed_commits {
            found
                .unknown
                .push("require_signed_commits: only a merge shows whether the server can sign it.".into());
        }
        let paths = self.files.iter().flat_map(|file| file.previous_filename.iter().chain([&file.filename]));
        match protected(&rule.protected_file_patterns, paths).map(listed) {
            Some(None) => {}
            Some(Some(paths)) => {
                found.block(Kind::Permission, format!("It changes protected files: {paths}."))
            }
            None => found.unknown.push("protected_file_patterns: a pattern could not be understood.".into()),
        }
    }
}

fn protected<'a>(patterns: &str, paths: impl Iterator<Item = &'a String>) -> Option<Vec<&'a String>> {
    let patterns = patterns.split(';').map(str::trim).filter(|pattern| !pattern.is_empty());
    let patterns: Vec<_> = patterns.map(file_pattern).collect::<Option<_>>()?;
    Some(paths.filter(|path| patterns.iter().any(|pattern| pattern.is_match(path))).collect())
}

/// In the server's globs a dot separates as a slash does, and `**` may stand anywhere. `globset` can do neither.
fn file_pattern(glob: &str) -> Option<Regex> {
    let (mut pattern, mut chars, mut braces) = (String::from("(?is)^"), glob.chars().peekable(), 0);
    while let Some(c) = chars.next() {
        braces += i32::from(c == '{') - i32::from(c == '}');
        match c {
            '*' if chars.next_if_eq(&'*').is_some() => pattern.push_str(".*"),
            '*' => pattern.push_str("[^./]*"),
            '?' => pattern.push_str("[^./]"),
            '{' => pattern.push_str("(?:"),
            ',' if braces > 0 => pattern.push('|'),
            '}' => pattern.push(')'),
            '[' | '\\' => return None,
            c => pattern.push_str(&regex::escape(&c.to_string())),
        }
    }
    Regex::new(&(pattern + "$")).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn file_patterns_match_as_the_servers_do() {
        let paths = ["ci.yml", "a.b.yml", "Docs/x/y.md", "src/a.rs", "src/b.c"].map(String::from);
        let hits = |patterns| super::protected(patterns, paths.iter()).map(super::listed);
        assert_eq!(hits("*.yml; docs/**"), Some(Some("ci.yml, Docs/x/y.md".into())));
        assert_eq!(hits("**.{rs,c}"), Some(Some("src/a.rs, src/b.c".into())));
        assert_eq!(hits("src/*;"), Some(None));
        assert_eq!(hits("[ab].rs"), None);
    }
}
