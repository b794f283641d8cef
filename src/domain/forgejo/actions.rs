//! Runs and jobs, which Forgejo and Gitea describe in different words. We use Forgejo's.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

pub const RUNS_FROM: u32 = 12;
pub const RUN_FILTERS_FROM: u32 = 15;
pub const JOBS_FROM: u32 = 16;

/// From the most urgent to the least: a run made of tasks has the first status that any of them has.
const STATUS_ORDER: [&str; 7] =
    ["running", "waiting", "blocked", "failure", "cancelled", "success", "skipped"];

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(from = "ReportedRun")]
pub struct Run {
    /// Absent for a run that is known only by its tasks.
    pub id: Option<u64>,
    pub index_in_repo: Option<u64>,
    pub workflow_id: Option<String>,
    pub title: Option<String>,
    pub commit_sha: Option<String>,
    pub status: String,
    pub html_url: Option<String>,
    pub created: Option<String>,
    pub updated: Option<String>,
    /// The branch or tag, without `refs/heads/` or `refs/tags/`.
    #[serde(skip)]
    pub short_ref: Option<String>,
    /// What started it, such as `push`.
    #[serde(skip)]
    pub event: Option<String>,
}

impl Run {
    pub fn is_finished(&self) -> bool {
        matches!(self.status.as_str(), "success" | "failure" | "cancelled" | "skipped")
    }

    /// False for a run that a timer or an issue started, on whatever commit was the newest.
    pub fn concerns_its_commit(&self) -> bool {
        !self.event.as_deref().is_some_and(|event| event == "schedule" || event.starts_with("issue"))
    }
}

/// Forgejo's name for a reference in lists of runs: `main`, `v1` or `#7`.
pub fn short_ref(reference: &str) -> String {
    match reference.strip_prefix("refs/pull/").and_then(|rest| rest.split('/').next()) {
        Some(number) => format!("#{number}"),
        None => reference
            .strip_prefix("refs/heads/")
            .or(reference.strip_prefix("refs/tags/"))
            .unwrap_or(reference)
            .into(),
    }
}

#[derive(Deserialize, JsonSchema)]
struct ReportedRun {
    id: u64,
    index_in_repo: Option<u64>,
    run_number: Option<u64>,
    workflow_id: Option<String>,
    /// Gitea's `ci.yml@refs/heads/main`.
    path: Option<String>,
    title: Option<String>,
    display_title: Option<String>,
    commit_sha: Option<String>,
    head_sha: Option<String>,
    prettyref: Option<String>,
    event: Option<String>,
    trigger_event: Option<String>,
    status: Option<String>,
    conclusion: Option<String>,
    html_url: Option<String>,
    created: Option<String>,
    started_at: Option<String>,
    updated: Option<String>,
    completed_at: Option<String>,
}

impl From<ReportedRun> for Run {
    fn from(run: ReportedRun) -> Self {
        let path = run.path.as_deref().and_then(|path| path.split_once('@'));
        Self {
            id: Some(run.id),
            index_in_repo: run.index_in_repo.or(run.run_number),
            workflow_id: run.workflow_id.or(path.map(|(file, _)| file.to_owned())),
            title: run.title.or(run.display_title),
            commit_sha: run.commit_sha.or(run.head_sha),
            status: status(run.status, run.conclusion),
            html_url: run.html_url,
            created: real_time(run.created.or(run.started_at)),
            updated: real_time(run.updated.or(run.completed_at)),
            short_ref: run.prettyref.or(path.map(|(_, reference)| short_ref(reference))),
            event: run.trigger_event.filter(|event| !event.is_empty()).or(run.event),
        }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(from = "ReportedJob")]
pub struct Job {
    /// Absent for a job that is known only by its task.
    pub id: Option<u64>,
    pub run_id: Option<u64>,
    pub name: Option<String>,
    pub status: String,
}

#[derive(Deserialize, JsonSchema)]
struct ReportedJob {
    id: u64,
    run_id: Option<u64>,
    name: Option<String>,
    status: Option<String>,
    conclusion: Option<String>,
}

impl From<ReportedJob> for Job {
    fn from(job: ReportedJob) -> Self {
        Self {
            id: Some(job.id),
            run_id: job.run_id,
            name: job.name,
            status: status(job.status, job.conclusion),
        }
    }
}

/// One attempt at a job by a runner. Every server lists these, newest first.
#[derive(Clone, Debug, Deserialize)]
pub struct Task {
    pub run_number: u64,
    pub name: Option<String>,
    pub status: Option<String>,
    pub workflow_id: Option<String>,
    pub display_title: Option<String>,
    pub head_sha: Option<String>,
    pub head_branch: Option<String>,
    pub url: Option<String>,
    pub created_at: Option<String>,
    pub updated_at: Option<String>,
}

/// The newest attempt at each job of one run, in the order in which the jobs began.
pub fn jobs_of(tasks: &[Task], run_number: u64) -> Vec<Job> {
    let mut jobs: Vec<Job> = Vec::new();
    for task in tasks.iter().filter(|task| task.run_number == run_number) {
        if !jobs.iter().any(|job| job.name == task.name) {
            jobs.push(Job {
                id: None,
                run_id: None,
                name: task.name.clone(),
                status: status(task.status.clone(), None),
            });
        }
    }
    jobs.reverse();
    jobs
}

/// The runs that these tasks belong to, newest first.
pub fn runs_of(tasks: &[Task]) -> Vec<Run> {
    let mut by_run: Vec<Task> = tasks.to_vec();
    by_run.sort_by_key(|task| std::cmp::Reverse(task.run_number));
    let run = |tasks: &[Task]| {
        let newest = tasks.first()?.clone();
        let jobs = jobs_of(tasks, newest.run_number);
        let urgency = |job: &Job| STATUS_ORDER.iter().position(|status| *status == job.status);
        Some(Run {
            id: None,
            index_in_repo: Some(newest.run_number),
            workflow_id: newest.workflow_id,
            title: newest.display_title,
            commit_sha: newest.head_sha,
            status: jobs.into_iter().min_by_key(urgency)?.status,
            html_url: newest.url,
            created: real_time(tasks.last()?.created_at.clone()),
            updated: real_time(newest.updated_at),
            short_ref: newest.head_branch,
            event: None,
        })
    };
    by_run.chunk_by(|a, b| a.run_number == b.run_number).filter_map(run).collect()
}

fn status(status: Option<String>, conclusion: Option<String>) -> String {
    match (status.as_deref(), conclusion.filter(|conclusion| !conclusion.is_empty())) {
        (Some("completed"), Some(conclusion)) => conclusion,
        (Some("queued"), _) => "waiting".into(),
        (Some("in_progress"), _) => "running".into(),
        (status, _) => status.unwrap_or("unknown").into(),
    }
}

/// A time that is not set comes as the start of the epoch or of the calendar.
fn real_time(time: Option<String>) -> Option<String> {
    time.filter(|time| time.as_str() >= "1971")
}
