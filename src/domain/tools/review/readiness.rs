//! Whether a pull request can merge, and every reason why not.

use std::time::Duration;

use super::behind::is_behind;
use super::blockers::{Approvals, Base, Facts, Findings, Kind, Rule};
use crate::domain::checks::{self, Demands, State};
use crate::domain::failure::Failure;
use crate::domain::tools::lookup::if_shown;
use crate::domain::tools::merges::{MergeMethod, checked_pull};
use crate::domain::tools::planning::dependencies::blocked_by;
use crate::domain::tools::prelude::*;

/// Say whether the caller can merge a pull request now, with every blocker at once. Does not wait for checks.
#[derive(Deserialize, JsonSchema)]
pub struct GetMergeReadiness {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Readiness {
    Ready,
    Blocked,
    Unknown,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Report {
    verdict: Readiness,
    head_sha: String,
    #[serde(flatten)]
    findings: Findings,
    approvals: Option<Approvals>,
    /// Of all checks, whether or not they are required.
    checks: Option<State>,
    methods: Vec<MergeMethod>,
}

impl ReadTool for GetMergeReadiness {
    const SPEC: Spec = Spec::new("get_merge_readiness", Toolset::Review, &[READ_REPOSITORY, READ_ISSUE]);
    type Output = Report;

    fn route(&self) -> Route {
        self.repo.pull(self.index)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Report> {
        // The version is remembered, so the checks need not wait for it.
        let (pull, _) = futures_util::join!(checked_pull(forge, self.route()), forge.server());
        assess(forge, &self.repo, self.index, &pull?).await
    }
}

async fn assess(forge: Reader<'_>, repo: &Repo, index: Id, pull: &Pull) -> Result<Report> {
    let (mut findings, mut approvals, mut checks, mut methods) =
        (Findings::default(), None, None, Vec::new());
    if pull.is_merged() {
        findings.block(Kind::Closed, "It is already merged.");
    } else if !pull.is_open() {
        findings.block(Kind::Closed, "It is closed. Reopen it first.");
    } else {
        let facts = read_facts(forge, repo, index, pull).await?;
        (findings, methods) = (facts.findings(), facts.methods());
        (approvals, checks) = (Some(facts.approvals()), Some(facts.checks.state));
    }
    let verdict = match (findings.blockers.is_empty(), findings.unknown.is_empty()) {
        (false, _) => Readiness::Blocked,
        (true, false) => Readiness::Unknown,
        (true, true) => Readiness::Ready,
    };
    Ok(Report { verdict, head_sha: pull.head.sha.clone(), findings, approvals, checks, methods })
}

async fn read_facts<'a>(forge: Reader<'_>, repo: &Repo, index: Id, pull: &'a Pull) -> Result<Facts<'a>> {
    let protection = async {
        let base: Base = forge.get(repo.branch(&pull.base.reference)).await?;
        let rule = match base.effective_branch_protection_name.as_ref().filter(|name| !name.is_empty()) {
            Some(name) => if_shown(forge.get::<Rule>(repo.at("branch_protections").segment(name))).await?,
            None => (!base.protected).then(Rule::default),
        };
        let protects_files =
            rule.as_ref().is_some_and(|rule| !rule.protected_file_patterns.trim().is_empty());
        let files = when(protects_files, forge.all(repo.pull(index).at("files"))).await?;
        Ok((base, rule, files.unwrap_or_default()))
    };
    let ((base, rule, files), settings, reviews, observed, is_behind, dependencies, server) = try_join!(
        protection,
        forge.get(repo.route()),
        forge.all(repo.reviews(index)),
        checks::gather(forge, repo, &pull.head.sha),
        is_behind(forge, repo, pull, None),
        if_shown(blocked_by(forge, repo, index)),
        forge.server(),
    )?;
    // The server does not wait for checks to settle before it allows a merge.
    let checks =
        observed.judge(Demands { required: &base.required_contexts(), expected: &[] }, Duration::ZERO);
    let warnings_pass = server.is_gitea();
    Ok(Facts { pull, settings, base, rule, reviews, checks, warnings_pass, is_behind, dependencies, files })
}

/// The server names only its first objection to a merge. This adds them all, if they can be read.
pub async fn with_blockers(
    forge: Reader<'_>,
    repo: &Repo,
    index: Id,
    pull: &Pull,
    refusal: Failure,
) -> Failure {
    let is_objection = matches!(refusal.reason, Reason::Conflict | Reason::PermissionDenied);
    match when(is_objection, assess(forge, repo, index, pull)).await {
        Ok(Some(Report { findings: Findings { blockers, unknown }, .. })) => {
            let refusal = refusal.with("blockers", json!(blockers));
            if unknown.is_empty() { refusal } else { refusal.with("unknown", unknown) }
        }
        _ => refusal,
    }
}
