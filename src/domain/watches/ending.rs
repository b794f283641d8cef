//! From a verdict to the event that ends a watch. Pure.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Plan};
use crate::domain::checks::{Assessment, Check, MAY_GROW, State, matcher};
use crate::domain::failure::Failure;
use crate::ports::watch_store::Watch;

const CHECKS_KEPT: usize = 20;
const NAMES_IN_SUMMARY: usize = 5;
const DESCRIPTION_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    CiRunFailed,
    CiRunSucceeded,
    DeployFinished,
    WatchExpired,
    WatchCancelled,
}

// An event as it is stored: a change here is a change of the store's format.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ending {
    pub kind: EventKind,
    pub repo: String,
    pub sha: String,
    pub summary: String,
    pub checks: Vec<Check>,
}

impl Ending {
    fn new(watch: &Watch, plan: &Plan, kind: EventKind, summary: String) -> Self {
        Self { kind, repo: plan.repo.clone(), sha: watch.sha.clone(), summary, checks: Vec::new() }
    }

    pub fn cancelled(watch: &Watch, plan: &Plan) -> Self {
        Self::new(
            watch,
            plan,
            EventKind::WatchCancelled,
            "Cancelled by its owner. CI was not stopped.".into(),
        )
    }

    pub fn unreadable(watch: &Watch, plan: &Plan, cause: &Failure) -> Self {
        let summary = format!("The deadline passed, and the checks could not be read. {cause}");
        Self::new(watch, plan, EventKind::WatchExpired, summary)
    }

    /// `None` while the watch goes on. `moved_to` is the subject's head, if that is another commit by now.
    pub fn of(
        watch: &Watch,
        plan: &Plan,
        judged: Assessment,
        moved_to: Option<&str>,
        is_last: bool,
    ) -> Option<Self> {
        let having = |state| judged.checks.iter().filter(move |check| check.standing() == state);
        let passed = format!("All checks passed ({}).", judged.checks.len());
        let (kind, mut summary) = match (judged.state, plan.kind) {
            (State::Failure, _) => {
                let failed = names(having(State::Failure).map(|check| &check.context));
                (EventKind::CiRunFailed, format!("Failed: {failed}. get_ci_failures shows why."))
            }
            (State::Success, Kind::Deploy) => match skipped_deploy(plan, &judged.checks) {
                Some(glob) => (EventKind::CiRunFailed, format!("Nothing was deployed: {glob} was skipped.")),
                None => (EventKind::DeployFinished, passed),
            },
            // A green for the old head would read as one for the branch or the pull request.
            (State::Success, Kind::Ci) if moved_to.is_some() => {
                (EventKind::WatchCancelled, "This commit passed, but a newer one needs its own watch.".into())
            }
            (State::Success, Kind::Ci) if judged.may_grow => {
                (EventKind::CiRunSucceeded, format!("{passed} {MAY_GROW}"))
            }
            (State::Success, Kind::Ci) => (EventKind::CiRunSucceeded, passed),
            _ if !is_last => return None,
            (State::None, _) => (EventKind::WatchExpired, "No check reported before the deadline.".into()),
            (State::Pending, _) => {
                let awaited =
                    having(State::Pending).map(|check| &check.context).chain(&judged.missing_required);
                let summary = match names(awaited) {
                    none if none.is_empty() => "The checks had not settled by the deadline.".into(),
                    awaited => format!("Still awaited at the deadline: {awaited}."),
                };
                (EventKind::WatchExpired, summary)
            }
        };
        summary.extend(moved_to.map(|head| format!(" The head of {} has moved to {head}.", plan.subject)));
        let mut checks = judged.checks;
        if checks.len() > CHECKS_KEPT {
            summary += &format!(" {CHECKS_KEPT} of {} checks are listed, the worst first.", checks.len());
            checks.truncate(CHECKS_KEPT);
        }
        for description in checks.iter_mut().filter_map(|check| check.description.as_mut()) {
            description.truncate(description.floor_char_boundary(DESCRIPTION_BYTES));
        }
        Some(Self { checks, ..Self::new(watch, plan, kind, summary) })
    }
}

/// An expected glob all of whose checks were skipped.
fn skipped_deploy<'a>(plan: &'a Plan, checks: &[Check]) -> Option<&'a String> {
    plan.expect.iter().find(|glob| {
        let matches = matcher(glob, true);
        checks.iter().filter(|check| matches(check)).all(|check| check.state == "skipped")
    })
}

fn names<'a>(all: impl Iterator<Item = &'a String>) -> String {
    let all: Vec<_> = all.map(String::as_str).collect();
    match all.split_at_checked(NAMES_IN_SUMMARY) {
        Some((named, rest @ [_, ..])) => format!("{} and {} more", named.join(", "), rest.len()),
        _ => all.join(", "),
    }
}
