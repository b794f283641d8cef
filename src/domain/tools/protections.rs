//! Branch protection rules. A change that relaxes one is gated like a destructive tool.

use super::prelude::*;
use super::protection_fields::{Erasable, Fields, RuleName, require_dialect};
use crate::domain::failure::Failure;
use crate::domain::policy;
use crate::domain::protection::{Change, Rule, may_overlap, relaxed_by_create, relaxed_by_edit, relaxes};
use crate::ports::transport::Effect;

const RELAXATIONS_NAMED: usize = 12;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::read::<ListBranchProtections>(),
        Entry::read::<GetBranchProtection>(),
        Entry::write::<CreateBranchProtection>(),
        Entry::write::<EditBranchProtection>(),
        Entry::write::<DeleteBranchProtection>(),
    ]
}

fn rules(repo: &Repo) -> Route {
    repo.at("branch_protections")
}

fn needs_admin(failure: Failure) -> Failure {
    let message = format!("{failure} Even reading a rule needs an administrator of the repository.");
    failure.reworded(Reason::PermissionDenied, message)
}

fn unknown_member(failure: Failure) -> Failure {
    failure.reworded(
        Reason::ValidationFailed,
        "A user or team on one of the lists does not exist. Check the names.",
    )
}

// The arguments that name a rule, for `#[serde(flatten)]`.
#[derive(Deserialize, JsonSchema)]
struct Named {
    #[serde(flatten)]
    repo: Repo,
    /// Its rule_name
    rule: RuleName,
}

impl Named {
    fn route(&self) -> Route {
        rules(&self.repo).segment(&self.rule)
    }

    async fn read(&self, forge: Reader<'_>) -> Result<Rule> {
        forge.get(self.route()).await.map_err(needs_admin)
    }

    /// The one gate that follows a preflight, since only the present rules tell what a change does.
    fn permit(&self, forge: Reader<'_>, mut relaxed: Vec<String>, confirm: Option<&str>) -> Result<()> {
        if relaxed.is_empty() {
            return Ok(());
        }
        let more = if relaxed.len() > RELAXATIONS_NAMED { "; and more" } else { "" };
        relaxed.truncate(RELAXATIONS_NAMED);
        let phrase = format!("relax branch protection {} {}", self.repo, self.rule);
        let gate = forge.config().writes.permit(Effect::Destructive);
        gate.and_then(|()| policy::confirm(&phrase, confirm)).map_err(|refusal| {
            refusal
                .reason
                .because(format!("This relaxes protection: {}{more}. {refusal}", relaxed.join("; ")))
        })
    }
}

/// Compares each named field, and explains the lists that the server thinned out or will not use.
fn verdict(forge: Reader<'_>, change: &Change, wanted: &Rule, seen: Option<Rule>) -> Verdict<Rule> {
    if let Some(seen) = &seen {
        for list in change.named().filter(|field| field.contains("whitelist_")) {
            if let Some(names) = wanted.beyond(seen, list) {
                forge.note(format!(
                    "Left off {list}: {names}. Forgejo drops those who lack the access for it."
                ));
            }
        }
        for (list, flag) in change.dormant(seen) {
            forge.note(format!("{list} has no effect while {flag} is false."));
        }
    }
    change
        .named()
        .fold(Verdict::found(seen), |verdict, field| verdict.check(field, |seen| seen.agrees(wanted, field)))
}

/// List a repository's branch protection rules. Most fields that are false or empty are left out.
#[derive(Deserialize, JsonSchema)]
struct ListBranchProtections {
    #[serde(flatten)]
    repo: Repo,
    #[serde(flatten)]
    paging: Paging,
}

impl ReadTool for ListBranchProtections {
    const SPEC: Spec = Spec::new("list_branch_protections", Toolset::Protection, &[READ_REPOSITORY]);
    type Output = Page<Rule>;

    fn route(&self) -> Route {
        rules(&self.repo).query("page", self.paging.page()).query("limit", self.paging.limit())
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<Rule>> {
        // The server sends every rule, whatever the page.
        let all = forge.list(self.route()).await.map_err(needs_admin)?;
        Ok(self.paging.slice(all).map(Rule::brief))
    }
}

/// Get every field of one branch protection rule.
#[derive(Deserialize, JsonSchema)]
struct GetBranchProtection {
    #[serde(flatten)]
    named: Named,
}

impl ReadTool for GetBranchProtection {
    const SPEC: Spec = Spec::new("get_branch_protection", Toolset::Protection, &[READ_REPOSITORY]);
    type Output = Rule;

    fn route(&self) -> Route {
        self.named.route()
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Rule> {
        self.named.read(forge).await
    }
}

/// Protect a branch. Fields not given are off, so without enable_push nobody can push.
#[derive(Deserialize, JsonSchema)]
struct CreateBranchProtection {
    #[serde(flatten)]
    repo: Repo,
    /// Or a glob, such as release/*
    branch_name: RuleName,
    /// A glob that covers branch_name and replaces it; not a label
    rule_name: Option<RuleName>,
    #[serde(flatten)]
    fields: Fields,
    /// Only when asked for: a rule weaker than one it overlaps needs it
    confirm: Option<String>,
}

impl CreateBranchProtection {
    fn name(&self) -> &RuleName {
        self.rule_name.as_ref().unwrap_or(&self.branch_name)
    }

    fn plan(&self) -> Result<(Change, Rule)> {
        let change = self.fields.change(&[])?;
        change.applied_to(&Rule::blank(self.name())).map(|wanted| (change, wanted))
    }
}

impl WriteTool for CreateBranchProtection {
    const SPEC: Spec = Spec::new("create_branch_protection", Toolset::Protection, &[WRITE_REPOSITORY]);
    type Output = Rule;

    fn route(&self) -> Route {
        rules(&self.repo).post()
    }

    fn validate(&self) -> Result<()> {
        let (change, _) = self.plan()?;
        // Each of these would make a rule that does not do what was asked.
        if !may_overlap(self.name(), &self.branch_name) {
            Err(invalid(
                "rule_name",
                "is what branches are matched against, so it must cover `branch_name`. Leave it out",
            ))
        } else if self.name().contains(' ') {
            Err(invalid("branch_name", "and `rule_name` must hold no space, since no branch does"))
        } else if globset::Glob::new(&self.name().replace(['{', '}'], "_")).is_err() {
            // Gitea would store it and answer 500. A lone brace is harmless.
            Err(invalid("branch_name", "and `rule_name` must be valid globs: check each `[`, range and `\\`"))
        } else if change.turns_on("enable_force_push") && !change.turns_on("enable_push") {
            Err(invalid("enable_force_push", "needs `enable_push: true`"))
        } else {
            Ok(())
        }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Rule>> {
        let (change, wanted) = self.plan()?;
        let named = Named { repo: self.repo.clone(), rule: self.name().clone() };
        let listed = async { forge.list::<Rule>(rules(&self.repo)).await.map_err(needs_admin) };
        let (existing, ()) = try_join!(listed, require_dialect(*forge, &change))?;
        // Forgejo answers a duplicate with 403.
        Reason::Conflict.unless(
            existing.iter().all(|rule| rule.rule_name != wanted.rule_name),
            || "A rule of that name exists. Change it with edit_branch_protection.",
        )?;
        named.permit(*forge, relaxed_by_create(&existing, &wanted), self.confirm.as_deref())?;

        let mut body = change.0.clone();
        body.retain(|_, value| !value.is_null());
        body.extend([
            ("branch_name".into(), json!(self.branch_name)),
            ("rule_name".into(), json!(self.name())),
        ]);
        let read_back = async |_: Option<IgnoredAny>| {
            Ok(verdict(*forge, &change, &wanted, forge.find(named.route()).await?))
        };
        forge.apply(Mutation::create(self.route()).json(body), read_back).await.map_err(unknown_member)
    }
}

/// Change the given fields of a branch protection rule. A list replaces the old one.
#[derive(Deserialize, JsonSchema)]
struct EditBranchProtection {
    #[serde(flatten)]
    named: Named,
    #[serde(flatten)]
    fields: Fields,
    #[serde(default)]
    clear: Vec<Erasable>,
    /// Only when asked for: relaxing the rule needs it
    confirm: Option<String>,
}

impl WriteTool for EditBranchProtection {
    const SPEC: Spec = Spec::new("edit_branch_protection", Toolset::Protection, &[WRITE_REPOSITORY]);
    type Output = Rule;

    fn route(&self) -> Route {
        self.named.route().patch()
    }

    fn validate(&self) -> Result<()> {
        let changes_something = self.fields.change(&self.clear)?.named().next().is_some();
        Reason::ValidationFailed.unless(changes_something, || "Give at least one field to change.")
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Rule>> {
        let change = self.fields.change(&self.clear)?;
        let (before, ()) = try_join!(self.named.read(*forge), require_dialect(*forge, &change))?;
        let wanted = change.applied_to(&before)?;
        self.named.permit(*forge, relaxed_by_edit(&before, &wanted), self.confirm.as_deref())?;

        let read_back = async |_: Option<IgnoredAny>| {
            let seen: Rule = forge.get(self.route()).await?;
            let unnamed: Vec<_> = before.differences(&seen).filter(|field| !change.names(field)).collect();
            if !unnamed.is_empty() {
                forge.note(format!("Also changed, though not named: {}.", unnamed.join(", ")));
            }
            // Relaxed beyond what the gate saw, the rule is not as asked.
            let asked = verdict(*forge, &change, &wanted, Some(seen.clone()));
            Ok(unnamed
                .iter()
                .fold(asked, |verdict, field| verdict.check(field, |seen| !relaxes(field, &wanted, seen))))
        };
        let mutation = Mutation::change(self.route()).json(change.clone().into_patch(&wanted));
        forge.apply(mutation, read_back).await.map_err(unknown_member)
    }
}

/// Delete a branch protection rule.
#[derive(Deserialize, JsonSchema)]
struct DeleteBranchProtection {
    #[serde(flatten)]
    named: Named,
}

#[derive(Serialize, JsonSchema)]
struct DeletedRule {
    rule_name: String,
    deleted: bool,
}

impl WriteTool for DeleteBranchProtection {
    const SPEC: Spec = Spec::new("delete_branch_protection", Toolset::Protection, &[WRITE_REPOSITORY])
        .destructive("delete branch protection {owner}/{repo} {rule}");
    type Output = DeletedRule;

    fn route(&self) -> Route {
        self.named.route().delete()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<DeletedRule>> {
        let Rule { rule_name, .. } = self.named.read(*forge).await?;
        let read_back = async |_: Option<()>| {
            let deleted = forge.find::<IgnoredAny>(self.route()).await?.is_none();
            Ok(Verdict::of(DeletedRule { rule_name, deleted }).check("deleted", |seen| seen.deleted))
        };
        forge.apply(Mutation::change(self.route()), read_back).await
    }
}
