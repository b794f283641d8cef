//! Branch protection: the rules, and what they allow.

use std::collections::{BTreeMap, BTreeSet};

use globset::GlobBuilder;
use serde::de::DeserializeOwned;

use super::issues::Issue;
use super::prelude::*;
use super::pulls::Pull;
use super::reviews::Verdict;
use super::state::update;
use super::statuses::worst;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/branch_protections", Scope::Repository, Need::Admin, list),
    Route::new("POST ~/branch_protections", Scope::Repository, Need::Admin, create).locks(),
    Route::new("GET ~/branch_protections/:name", Scope::Repository, Need::Admin, get),
    Route::new("PATCH ~/branch_protections/:name", Scope::Repository, Need::Admin, edit).locks(),
    Route::new("DELETE ~/branch_protections/:name", Scope::Repository, Need::Admin, delete),
];

/// Each is read only when the same request turns on the one before, and turning one off resets those after.
const PUSH_FLAGS: [&str; 3] = ["enable_push", "enable_push_whitelist", "push_whitelist_deploy_keys"];
const FLAGS: [&str; 10] = [
    "enable_merge_whitelist",
    "enable_status_check",
    "enable_approvals_whitelist",
    "block_on_rejected_reviews",
    "block_on_official_review_requests",
    "block_on_outdated_branch",
    "dismiss_stale_approvals",
    "ignore_stale_approvals",
    "require_signed_commits",
    "apply_to_admins",
];

/// The fields of an allow-list: its switch, its users and its teams.
type AllowList = [&'static str; 3];
const PUSHERS: AllowList = ["enable_push_whitelist", "push_whitelist_usernames", "push_whitelist_teams"];
const MERGERS: AllowList = ["enable_merge_whitelist", "merge_whitelist_usernames", "merge_whitelist_teams"];
const APPROVERS: AllowList =
    ["enable_approvals_whitelist", "approvals_whitelist_username", "approvals_whitelist_teams"];

/// The one team that an organisation has here.
const OWNERS: &str = "Owners";

#[derive(Clone, Default)]
pub struct Rule {
    pub name: String,
    pub required_approvals: usize,
    pub contexts: Option<Vec<String>>,
    /// The flags that are on, and the team lists that hold the owners.
    on: BTreeSet<&'static str>,
    users: BTreeMap<&'static str, Vec<Id>>,
    protected_files: String,
    unprotected_files: String,
    created: Timestamp,
    updated: Timestamp,
}

impl Rule {
    pub fn is_on(&self, flag: &str) -> bool {
        self.on.contains(flag)
    }

    fn set(&mut self, flag: &'static str, on: bool) {
        if on {
            self.on.insert(flag);
        } else {
            self.on.remove(flag);
        }
    }
}

fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', ']', '{', '}', '\\'])
}

fn glob_matches(pattern: &str, text: &str, stop_at_slash: bool) -> bool {
    let compiled = || GlobBuilder::new(pattern).literal_separator(stop_at_slash).build();
    pattern == text || is_glob(pattern) && compiled().is_ok_and(|glob| glob.compile_matcher().is_match(text))
}

/// A glob over a file path or a ref, where only `**` crosses a slash.
pub fn path_matches(pattern: &str, path: &str) -> bool {
    glob_matches(pattern, path, true)
}

fn file_listed(patterns: &str, path: &str) -> bool {
    patterns.to_lowercase().split(';').any(|pattern| path_matches(pattern.trim(), &path.to_lowercase()))
}

fn field<T: DeserializeOwned>(form: &Value, name: &str) -> Outcome<Option<T>> {
    form.get(name)
        .map(T::deserialize)
        .transpose()
        .map_err(|error| Reply::error(422, format!("[{name}]: {error}")))
}

impl State {
    /// An exact name wins; among globs, the oldest.
    pub fn rule_for(&self, repo: Id, branch: &str) -> Option<&Rule> {
        let rules = &self.repos.get(repo).ok()?.rules;
        let exact = rules.iter().find(|rule| rule.name.eq_ignore_ascii_case(branch));
        exact.or_else(|| rules.iter().find(|rule| path_matches(&rule.name, branch)))
    }

    /// Any writer passes, unless the branch's rule turns this allow-list on.
    fn passes(&self, user: Id, repo: Id, branch: &str, [switch, users, teams]: AllowList) -> bool {
        match self.rule_for(repo, branch).filter(|rule| rule.is_on(switch)) {
            None => self.access(user, repo) >= Access::Write,
            Some(rule) => {
                rule.users.get(users).is_some_and(|listed| listed.contains(&user))
                    || rule.is_on(teams) && self.granted(user, repo) == Access::Owner
            }
        }
    }

    pub fn may_push(&self, user: Id, repo: Id, branch: &str) -> bool {
        self.rule_for(repo, branch).is_none_or(|rule| rule.is_on("enable_push"))
            && self.passes(user, repo, branch, PUSHERS)
    }

    pub fn may_merge(&self, user: Id, repo: Id, branch: &str) -> bool {
        self.passes(user, repo, branch, MERGERS)
    }

    pub fn is_official(&self, user: Id, repo: Id, branch: &str) -> bool {
        self.passes(user, repo, branch, APPROVERS)
    }

    /// Whether the caller may commit these paths straight to the branch.
    pub fn check_commit(&self, call: &Call, branch: &str, paths: &[&str]) -> Outcome<()> {
        let Some(rule) = self.rule_for(call.repo, branch) else { return Ok(()) };
        let exempt = paths.iter().all(|path| file_listed(&rule.unprotected_files, path));
        if !(exempt || self.may_push(call.doer, call.repo, branch)) || rule.is_on("require_signed_commits") {
            return Err(Reply::error(
                403,
                format!("user cannot commit to repo [user: {}]", self.login(call.doer)),
            ));
        }
        match paths.iter().find(|path| file_listed(&rule.protected_files, path)) {
            Some(path) => {
                Err(Reply::error(403, format!("path is protected and can not be changed [path: {path}]")))
            }
            None => Ok(()),
        }
    }

    /// The first of the rule's demands that the pull request fails, in Forgejo's words.
    pub fn unmet_protection(&self, rule: &Rule, issue: &Issue, pull: &Pull) -> Option<&'static str> {
        let reviews = self.standing_reviews(issue.id);
        let official =
            |verdict| reviews.iter().filter(move |review| review.official && review.verdict == verdict);
        let approvals = official(Verdict::Approved)
            .filter(|review| !(review.stale && rule.is_on("ignore_stale_approvals")));
        let behind = || {
            self.git(issue.repo)
                .and_then(|git| git.branch(&pull.base))
                .is_ok_and(|base| !pull.tip.contains(base))
        };
        if rule.is_on("enable_status_check") && !self.checks_pass(rule, issue.repo, &pull.tip.sha) {
            Some("Not all required status checks successful")
        } else if approvals.count() < rule.required_approvals {
            Some("Does not have enough approvals")
        } else if rule.is_on("block_on_rejected_reviews") && official(Verdict::RequestChanges).count() > 0 {
            Some("There are requested changes")
        } else if rule.is_on("block_on_official_review_requests")
            && official(Verdict::RequestReview).count() > 0
        {
            Some("There are official review requests")
        } else if rule.is_on("block_on_outdated_branch") && behind() {
            Some("The head branch is behind the base branch")
        } else {
            let protected =
                pull.changes().iter().any(|change| file_listed(&rule.protected_files, change.path()));
            protected.then_some("Changed protected files")
        }
    }

    /// With no context named, there must be checks, and all must pass.
    fn checks_pass(&self, rule: &Rule, repo: Id, sha: &str) -> bool {
        let statuses = self.latest_statuses(repo, sha);
        match rule.contexts.as_deref().unwrap_or_default() {
            [] => worst(&statuses) == "success",
            required => required.iter().all(|pattern| {
                let mut matching = statuses.clone();
                matching.retain(|status| glob_matches(pattern, &status.report.context, false));
                matches!(worst(&matching), "success" | "skipped")
            }),
        }
    }

    /// The rule with the request's fields applied. Nothing is saved unless all of them are valid.
    fn amended(&self, call: &Call, mut rule: Rule) -> Outcome<Rule> {
        let form: Value = call.form()?;
        let mut push_flags = PUSH_FLAGS.into_iter();
        while let Some(flag) = push_flags.next() {
            let Some(on) = field(&form, flag)? else { break };
            rule.set(flag, on);
            if !on {
                push_flags.by_ref().for_each(|later| rule.set(later, false));
            }
        }
        for flag in FLAGS {
            rule.set(flag, field(&form, flag)?.unwrap_or(rule.is_on(flag)));
        }
        for [_, users, teams] in [PUSHERS, MERGERS, APPROVERS] {
            if let Some(logins) = field::<Vec<String>>(&form, users)? {
                let least = if APPROVERS.contains(&users) { Access::Read } else { Access::Write };
                let mut ids = self.user_ids(&logins, 422)?;
                ids.retain(|user| self.granted(*user, call.repo) >= least);
                rule.users.insert(users, ids);
            }
            if let Some(names) =
                field::<Vec<String>>(&form, teams)?.filter(|_| self.org_named(call.param("owner")).is_ok())
            {
                if let Some(name) = names.iter().find(|name| !name.eq_ignore_ascii_case(OWNERS)) {
                    return Err(Reply::error(422, format!("team does not exist [name: {name}]")));
                }
                rule.set(teams, !names.is_empty());
            }
        }
        let approvals = field::<i64>(&form, "required_approvals")?.and_then(|count| count.try_into().ok());
        update(&mut rule.required_approvals, approvals);
        update(&mut rule.contexts, field(&form, "status_check_contexts")?);
        update(&mut rule.protected_files, field(&form, "protected_file_patterns")?);
        update(&mut rule.unprotected_files, field(&form, "unprotected_file_patterns")?);
        Ok(Rule { updated: self.now, ..rule })
    }

    fn rule_json(&self, rule: &Rule) -> Value {
        let fields = json!({
            "branch_name": if is_glob(&rule.name) { "" } else { &rule.name }, "rule_name": rule.name,
            "status_check_contexts": rule.contexts, "required_approvals": rule.required_approvals,
            "protected_file_patterns": rule.protected_files, "unprotected_file_patterns": rule.unprotected_files,
            "created_at": rule.created, "updated_at": rule.updated,
        });
        let flags = PUSH_FLAGS.into_iter().chain(FLAGS).map(|flag| (flag, rule.is_on(flag))).collect();
        let lists = [PUSHERS, MERGERS, APPROVERS].map(|[_, users, teams]| {
            let logins: Value =
                rule.users.get(users).into_iter().flatten().map(|user| self.login(*user)).collect();
            json!({users: logins, teams: rule.is_on(teams).then_some(OWNERS).as_slice()})
        });
        joined([fields, flags].into_iter().chain(lists))
    }
}

fn named<'a>(state: &'a State, call: &Call, name: &str) -> Outcome<&'a Rule> {
    state.repos.get(call.repo)?.rules.iter().find(|rule| rule.name == name).ok_or_else(Reply::not_found)
}

/// Ignores `page` and `limit`, and gives no total.
fn list(state: &mut State, call: &Call) -> Outcome {
    let mut rules: Vec<_> = state.repos.get(call.repo)?.rules.iter().collect();
    rules.sort_by_key(|rule| is_glob(&rule.name));
    Ok(Reply::ok(rules.into_iter().map(|rule| state.rule_json(rule)).collect::<Value>()))
}

fn get(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.rule_json(named(state, call, call.param("name"))?)))
}

fn create(state: &mut State, call: &Call) -> Outcome {
    let form = call.form()?;
    let names = [field::<String>(&form, "rule_name")?, field(&form, "branch_name")?];
    let name = names.into_iter().flatten().find(|name| !name.is_empty());
    let name = name.ok_or_else(|| Reply::error(400, "both rule_name and branch_name are empty"))?;
    if named(state, call, &name).is_ok() {
        return Err(Reply::error(403, "Branch protection already exist"));
    }
    let rule = state.amended(call, Rule { name, created: state.now, ..Rule::default() })?;
    let reply = Reply::created(state.rule_json(&rule));
    state.repos.get_mut(call.repo)?.rules.push(rule);
    Ok(reply)
}

fn edit(state: &mut State, call: &Call) -> Outcome {
    let amended = state.amended(call, named(state, call, call.param("name"))?.clone())?;
    if let Some(rule) =
        state.repos.get_mut(call.repo)?.rules.iter_mut().find(|rule| rule.name == amended.name)
    {
        *rule = amended;
    }
    get(state, call)
}

fn delete(state: &mut State, call: &Call) -> Outcome {
    named(state, call, call.param("name"))?;
    state.repos.get_mut(call.repo)?.rules.retain(|rule| rule.name != call.param("name"));
    Ok(Reply::empty(204))
}
