//! Merging a pull request, and merging its base into it.

use std::sync::Arc;

use super::git::Commit;
use super::issues::Issue;
use super::prelude::*;
use super::pulls::Pull;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/pulls/:index/merge", Scope::Repository, Need::Anyone, is_merged),
    Route::new("POST ~/pulls/:index/merge", Scope::Repository, Need::SignedIn, merge).locks(),
    Route::new("POST ~/pulls/:index/update", Scope::Repository, Need::SignedIn, update),
];

const CLOSING_WORDS: [&str; 9] =
    ["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];

#[derive(Clone, Copy, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum Style {
    Merge,
    Rebase,
    RebaseMerge,
    Squash,
    FastForwardOnly,
}

impl Style {
    fn switch(self) -> &'static str {
        match self {
            Self::Merge => "allow_merge_commits",
            Self::Rebase => "allow_rebase",
            Self::RebaseMerge => "allow_rebase_explicit",
            Self::Squash => "allow_squash_merge",
            Self::FastForwardOnly => "allow_fast_forward_only_merge",
        }
    }
}

#[derive(Deserialize)]
struct Form {
    #[serde(rename = "Do", alias = "do")]
    style: Style,
    #[serde(default, rename = "MergeTitleField")]
    title: String,
    #[serde(default)]
    head_commit_id: String,
    #[serde(default)]
    force_merge: bool,
    #[serde(default)]
    delete_branch_after_merge: bool,
}

impl State {
    /// Forgejo's checks, in its order.
    fn check_mergeable(&self, call: &Call, issue: &Issue, pull: &Pull, form: &Form) -> Outcome<()> {
        let refuse = |message: &str| Err(Reply::error(405, message));
        if issue.is_merged() {
            return refuse("");
        }
        if !issue.is_open() {
            return Err(Reply::not_found());
        }
        if !call.can_write() || !self.may_merge(call.doer, call.repo, &pull.base) {
            return refuse("User not allowed to merge PR");
        }
        if issue.is_draft() {
            return refuse("Work in progress PRs cannot be merged");
        }
        if !self.merges_cleanly(pull) {
            return refuse("Please try again later");
        }
        if let Some(rule) = self.rule_for(call.repo, &pull.base) {
            let exempt = self.is_site_admin(call.doer)
                || call.access >= Access::Admin && !rule.is_on("apply_to_admins");
            if let Some(reason) =
                self.unmet_protection(rule, issue, pull).filter(|_| !(form.force_merge && exempt))
            {
                return refuse(&format!("not allowed to merge [reason: {reason}]"));
            }
            if rule.is_on("require_signed_commits") {
                return refuse("won't sign: nokey");
            }
        }
        if self.is_blocked(issue) {
            return Err(Reply::error(500, "is blocked by an open dependency"));
        }
        if !self.repos.get(call.repo)?.is_on(form.style.switch()) {
            return refuse(&format!("{} is not an allowed merge style for this repository", form.style));
        }
        if !form.head_commit_id.is_empty() && form.head_commit_id != pull.tip.sha {
            return Err(Reply::error(409, "head out of date"));
        }
        Ok(())
    }

    /// The new tip of `base` once `head` is in it, or `None` on a conflict.
    fn combine(
        &self,
        style: Style,
        base: &Arc<Commit>,
        head: &Arc<Commit>,
        message: &str,
        doer: Id,
    ) -> Option<Arc<Commit>> {
        let commit = |parents, tree| Commit::new(parents, tree, message, doer, self.now);
        match style {
            Style::Merge => Some(commit(vec![base.clone(), head.clone()], base.merged_tree(head)?)),
            Style::Squash => Some(commit(vec![base.clone()], base.merged_tree(head)?)),
            Style::Rebase | Style::FastForwardOnly => head.rebased(base, self.now),
            Style::RebaseMerge => {
                self.combine(Style::Merge, base, &head.rebased(base, self.now)?, message, doer)
            }
        }
    }

    /// The open issues that the description promises to close, as in `Fixes #3`.
    fn closed_by(&self, issue: &Issue) -> Vec<Id> {
        let body = issue.body.to_lowercase();
        let words: Vec<_> =
            body.split(|c: char| !c.is_alphanumeric() && c != '#').filter(|word| !word.is_empty()).collect();
        let target = |[verb, reference]: &[&str; 2]| {
            let number =
                reference.strip_prefix('#').filter(|_| CLOSING_WORDS.contains(verb))?.parse().ok()?;
            let target = self.issue_numbered(issue.repo, number).ok()?;
            (target.is_open() && target.pull.is_none() && !self.is_blocked(target)).then_some(target.id)
        };
        words.array_windows().filter_map(target).collect()
    }
}

fn is_merged(state: &mut State, call: &Call) -> Outcome {
    if state.pull_at(call)?.0.is_merged() { Ok(Reply::empty(204)) } else { Err(Reply::not_found()) }
}

fn merge(state: &mut State, call: &Call) -> Outcome {
    let (form, (issue, pull)) = (call.form::<Form>()?, state.pull_at(call)?);
    state.check_mergeable(call, issue, pull, &form)?;
    let (id, pull, fixed) = (issue.id, pull.clone(), state.closed_by(issue));
    let base = state.git(call.repo)?.branch(&pull.base)?;
    let message = match form.style {
        Style::FastForwardOnly if !pull.tip.contains(base) => {
            return Err(Reply::error(
                500,
                "Merge DivergingFastForwardOnly Error: not possible to fast-forward",
            ));
        }
        _ if !form.title.trim().is_empty() => form.title,
        Style::Squash => format!("{} (#{})", issue.title, issue.number),
        _ => format!(
            "Merge pull request '{}' (#{}) from {} into {}",
            issue.title, issue.number, pull.head, pull.base
        ),
    };
    let conflict = || {
        Reply::json(
            409,
            json!({"Style": form.style.to_string(), "StdOut": "CONFLICT (content)", "StdErr": "", "Err": {}}),
        )
    };
    let merged = state.combine(form.style, base, &pull.tip, &message, call.doer).ok_or_else(conflict)?;
    state.pull_mut(id)?.merge = Some((merged.sha.clone(), call.doer));
    [id].into_iter().chain(fixed).try_for_each(|issue| state.mark_closed(issue, call.doer, true))?;
    state.push(call.repo, &pull.base, &merged, call.doer)?;
    if form.delete_branch_after_merge {
        if state.caller_access(call, pull.head_repo) < Access::Write {
            return Err(Reply::error(403, "insufficient permission to delete head branch"));
        }
        state.remove_branch(pull.head_repo, &pull.head, call.doer)?;
    }
    Ok(Reply::empty(200))
}

fn update(state: &mut State, call: &Call) -> Outcome {
    let (issue, pull) = state.pull_at(call)?;
    if !issue.is_open() {
        return Err(Reply::error(422, "%!s(<nil>)"));
    }
    let (repo, head) = (pull.head_repo, pull.head.clone());
    if state.caller_access(call, repo) < Access::Write || !state.may_push(call.doer, repo, &head) {
        return Err(Reply::empty(403));
    }
    let base = state.git(call.repo)?.branch(&pull.base)?;
    if pull.tip.contains(base) {
        return Err(Reply::error(500, format!("HeadBranch of PR {} is up to date", issue.number)));
    }
    let (verb, tip) = if call.query("style") == Some("rebase") {
        ("rebase", pull.tip.rebased(base, state.now))
    } else {
        let message = format!("Merge branch '{}' into {head}", pull.base);
        ("merge", state.combine(Style::Merge, &pull.tip, base, &message, call.doer))
    };
    let tip = tip.ok_or_else(|| Reply::error(409, format!("{verb} failed because of conflict")))?;
    state.push(repo, &head, &tip, call.doer)?;
    Ok(Reply::empty(200))
}
