//! The verdict itself: a pure function of what was read. Whatever is in doubt is `pending`, never `success`.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use globset::GlobBuilder;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::domain::forgejo::actions::Run;
use crate::domain::forgejo::model::Status;

/// How servers before Forgejo 16 tell a skipped job from one that passed.
const SKIPPED: &str = "Has been skipped";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Failure,
    Pending,
    Success,
    None,
}

/// What the server said of one commit.
#[derive(Clone, Debug)]
pub struct Observation {
    pub statuses: Vec<Status>,
    /// `None` when runs were not listed.
    pub runs: Option<Vec<Run>>,
    /// When the statuses were read, by the server's clock.
    pub at: Timestamp,
}

/// Globs of contexts that must report before there can be a success.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demands<'a> {
    /// From branch protection.
    pub required: &'a [String],
    /// From the caller, in any letter case.
    pub expected: &'a [String],
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub context: String,
    pub state: String,
    pub description: Option<String>,
    pub target_url: Option<String>,
    /// Whether branch protection requires it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
}

#[derive(Clone, Debug)]
pub struct Assessment {
    pub state: State,
    /// Failures first, then what is pending.
    pub checks: Vec<Check>,
    /// The required and expected globs that match no check.
    pub missing_required: Vec<String>,
    /// Set when everything has passed, but too recently to be sure that no job will follow.
    pub settles_in: Option<Duration>,
    /// A success with no demand and no list of runs behind it.
    pub may_grow: bool,
}

impl Assessment {
    /// Keeps a success back for `left`, while runs that have only just been set off may be unplanned.
    pub fn held_for(self, left: Duration) -> Self {
        if left.is_zero() || (self.state != State::Success && self.settles_in.is_none()) {
            return self;
        }
        Self { state: State::Pending, settles_in: self.settles_in.max(Some(left)), may_grow: false, ..self }
    }
}

impl Check {
    /// A `warning` is a failure here, though the verdict holds it back while anything is pending.
    pub fn standing(&self) -> State {
        standing(&self.state)
    }

    fn of_status(status: &Status) -> Self {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let is_skipped = status.state == "success" && status.description.as_deref() == Some(SKIPPED);
        Self {
            context: status.context.clone(),
            state: if is_skipped { "skipped".into() } else { status.state.clone() },
            description: given(&status.description),
            target_url: given(&status.target_url),
            required: false,
        }
    }

    fn of_run(run: &Run) -> Self {
        let (workflow, event) = (run.workflow_id.as_deref(), run.event.as_deref());
        let state = match run.status.as_str() {
            "cancelled" => "failure",
            status if run.is_finished() => status,
            _ => "pending",
        };
        Self {
            context: format!("{} ({})", workflow.unwrap_or("workflow"), event.unwrap_or("run")),
            state: state.into(),
            description: Some(format!("Run {}: {}", run.index_in_repo.unwrap_or(0), run.status)),
            target_url: run.html_url.clone(),
            required: false,
        }
    }

    fn is_of(&self, run: &Run) -> bool {
        let address = self.target_url.as_deref().and_then(job_address);
        address.is_some_and(|(_, number, _)| Some(number) == run.index_in_repo)
    }
}

/// Any text can be stored as a state, and one that we do not know has not passed.
fn standing(state: &str) -> State {
    match state {
        "success" | "skipped" => State::Success,
        "failure" | "error" | "warning" => State::Failure,
        _ => State::Pending,
    }
}

/// The repository's link, the run's number and the job's position in the link of an Actions job.
pub fn job_address(url: &str) -> Option<(&str, u64, usize)> {
    let (repo, rest) = url.rsplit_once("/actions/runs/")?;
    let (number, rest) = rest.split_once("/jobs/")?;
    Some((repo, number.parse().ok()?, rest.split('/').next()?.parse().ok()?))
}

/// A context matches its own name too, even when that holds brackets or braces.
pub fn matcher(glob: &str, any_case: bool) -> impl Fn(&Check) -> bool {
    let compiled = (any_case || glob.contains(['*', '?', '[', '{', '\\']))
        .then(|| GlobBuilder::new(glob).case_insensitive(any_case).build().ok())
        .flatten()
        .map(|glob| glob.compile_matcher());
    move |check| check.context == glob || compiled.as_ref().is_some_and(|glob| glob.is_match(&check.context))
}

impl Observation {
    pub fn judge(&self, demands: Demands<'_>, settle: Duration) -> Assessment {
        let mut checks = self.newest_statuses();
        // A context seen twice moved between pages while they were read, so another may have been missed.
        let pages_shifted = checks.len() < self.statuses.len();
        let mut missing_required = Vec::new();
        for glob in demands.required {
            let matches = matcher(glob, false);
            checks.iter_mut().for_each(|check| check.required |= matches(check));
            if !checks.iter().any(matches) {
                missing_required.push(glob.clone());
            }
        }
        checks.extend(self.untold_runs(&checks));
        for glob in demands.expected {
            if !checks.iter().any(matcher(glob, true)) && !missing_required.contains(glob) {
                missing_required.push(glob.clone());
            }
        }
        checks.sort_by(|a, b| (a.standing(), &a.context).cmp(&(b.standing(), &b.context)));

        let any = |state| checks.iter().any(|check| check.standing() == state);
        let mut settles_in = None;
        let state = if checks.is_empty() {
            State::None
        } else if checks.iter().any(|check| check.standing() == State::Failure && check.state != "warning") {
            State::Failure
        } else if any(State::Pending) || !missing_required.is_empty() || pages_shifted {
            State::Pending
        } else if any(State::Failure) {
            State::Failure
        } else {
            settles_in = Some(settle.saturating_sub(self.quiet_for())).filter(|left| !left.is_zero());
            if settles_in.is_some() { State::Pending } else { State::Success }
        };
        let is_backed = self.runs.is_some() || !demands.required.is_empty() || !demands.expected.is_empty();
        Assessment {
            state,
            checks,
            missing_required,
            settles_in,
            may_grow: state == State::Success && !is_backed,
        }
    }

    /// Whether no status is pending or has failed outright.
    pub fn statuses_pass(&self) -> bool {
        self.statuses
            .iter()
            .all(|status| standing(&status.state) == State::Success || status.state == "warning")
    }

    fn newest_statuses(&self) -> Vec<Check> {
        let mut statuses: Vec<_> = self.statuses.iter().collect();
        statuses.sort_by_key(|status| Reverse(status.id));
        let mut seen = HashSet::new();
        statuses.into_iter().filter(|status| seen.insert(&status.context)).map(Check::of_status).collect()
    }

    /// Runs whose state no status tells: jobs not planned yet, a workflow that did not parse, a dispatch.
    fn untold_runs(&self, told: &[Check]) -> Vec<Check> {
        let mut runs: Vec<_> = self.runs.iter().flatten().filter(|run| run.concerns_its_commit()).collect();
        runs.sort_by_key(|run| Reverse(run.index_in_repo));
        let mut seen = HashSet::new();
        runs.retain(|run| seen.insert((&run.workflow_id, &run.event)) || !run.is_finished());
        let untold = |run: &Run| {
            let check = Check::of_run(run);
            let agrees =
                |job: &Check| check.standing() == State::Success || job.standing() == check.standing();
            (!told.iter().any(|job| job.is_of(run) && agrees(job))).then_some(check)
        };
        runs.into_iter().filter_map(untold).collect()
    }

    fn quiet_for(&self) -> Duration {
        let of_runs =
            self.runs.iter().flatten().filter(|run| run.concerns_its_commit()).map(|run| &run.created);
        let times = self.statuses.iter().map(|status| &status.created_at).chain(of_runs);
        let newest = times.filter_map(|time| time.as_deref()?.parse::<Timestamp>().ok()).max();
        self.time_since(newest)
    }

    /// What has no time is long past.
    pub fn time_since(&self, time: Option<Timestamp>) -> Duration {
        time.map_or(Duration::MAX, |time| self.at.duration_since(time).try_into().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests;
