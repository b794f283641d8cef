//! Reading Actions runs and jobs. Where a server lacks a route, its list of tasks stands in.

use super::prelude::*;
use crate::domain::forgejo::actions::{self, JOBS_FROM, Job, RUN_FILTERS_FROM, RUNS_FROM, Run, Task};

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::read::<ListWorkflowRuns>(),
        Entry::read::<GetWorkflowRun>(),
        Entry::read::<ListWorkflowJobs>(),
    ]
}

text_argument!(
    /// A workflow's file name.
    WorkflowFile,
    |name| {
        let file = name.rsplit('/').next().unwrap_or_default();
        let valid = (file.ends_with(".yml") || file.ends_with(".yaml")) && file.len() <= 255;
        valid.then(|| file.to_owned()).ok_or("must be a workflow's file name, such as ci.yml")
    }
);

/// List Actions runs, newest first.
#[derive(Deserialize, JsonSchema)]
pub struct ListWorkflowRuns {
    #[serde(flatten)]
    pub repo: Repo,
    /// Whole commit SHA
    pub head_sha: Option<Sha>,
    /// Branch, or a whole ref such as refs/tags/v1
    #[serde(rename = "ref")]
    pub reference: Option<RefName>,
    /// File name, such as ci.yml
    pub workflow_id: Option<WorkflowFile>,
    #[serde(flatten)]
    pub paging: Paging,
}

impl ReadTool for ListWorkflowRuns {
    const SPEC: Spec = Spec::new("list_workflow_runs", Toolset::Core, &[READ_REPOSITORY]);
    type Output = Page<Run>;

    fn route(&self) -> Route {
        self.repo.at("actions/runs").query_given("head_sha", self.head_sha.as_ref())
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<Run>> {
        let server = forge.server().await?;
        let listed = if server.is_forgejo_from(RUN_FILTERS_FROM) {
            let route = self.route().query_given("workflow_id", self.workflow_id.as_ref());
            forge.page(route.query_given("ref", self.whole_ref(forge).await?), self.paging).await
        } else if !server.is_gitea() && !server.is_forgejo_from(RUNS_FROM) {
            return self.rebuild_from_tasks(forge).await;
        } else if self.reference.is_none() && self.workflow_id.is_none() {
            forge.page(self.route(), self.paging).await
        } else {
            forge.filtered_page(self.route(), self.paging, |run| self.passes(run)).await
        };
        match listed {
            // Gitea shows runs only to a repository's owners.
            Err(failure) if server.is_gitea() && failure.reason == Reason::PermissionDenied => {
                self.rebuild_from_tasks(forge).await
            }
            listed => listed,
        }
    }
}

impl ListWorkflowRuns {
    async fn whole_ref(&self, forge: Reader<'_>) -> Result<Option<String>> {
        let Some(name) = self.reference.as_deref().filter(|name| !name.starts_with("refs/")) else {
            return Ok(self.reference.as_deref().map(str::to_owned));
        };
        // A deleted branch still has runs, so only a tag needs to exist.
        let is_tag = forge.find::<IgnoredAny>(self.repo.at("tags").segments(name)).await?.is_some();
        Ok(Some(format!("refs/{}/{name}", if is_tag { "tags" } else { "heads" })))
    }

    fn passes(&self, run: &Run) -> bool {
        self.head_sha.as_deref().is_none_or(|sha| is(&run.commit_sha, sha))
            && self.workflow_id.as_deref().is_none_or(|file| is(&run.workflow_id, file))
            && self.reference.as_deref().is_none_or(|name| is(&run.short_ref, &actions::short_ref(name)))
    }

    async fn rebuild_from_tasks(&self, forge: Reader<'_>) -> Result<Page<Run>> {
        let runs = |tasks: &[Task]| {
            actions::runs_of(tasks).into_iter().filter(|run| self.passes(run)).collect::<Vec<_>>()
        };
        // Runs overlap, so read well past the last one shown, to see all of its tasks.
        let enough = |tasks: &[Task]| runs(tasks).len() > self.paging.end() + 5;
        let (tasks, complete) = forge.scan(self.repo.at("actions/tasks"), |_| true, enough).await?;
        forge.note(
            "This server does not list runs for this user, so these are rebuilt from the jobs that runners have \
             picked up. They have no id, and a status leaves out jobs that are still queued.",
        );
        let mut page = self.paging.slice(runs(&tasks));
        page.total = page.total.filter(|_| complete);
        Ok(page)
    }
}

pub async fn read_run(forge: Reader<'_>, repo: &Repo, id: Id) -> Result<Run> {
    match forge.server().await? {
        server if server.is_gitea() || server.is_forgejo_from(RUNS_FROM) => forge.get(repo.run(id)).await,
        server => Err(server.lacks("read a run by its id (list_workflow_runs still works)", RUNS_FROM)),
    }
}

/// Get one Actions run.
#[derive(Deserialize, JsonSchema)]
struct GetWorkflowRun {
    #[serde(flatten)]
    repo: Repo,
    /// The run's id, not the number in its URL
    run_id: Id,
}

impl ReadTool for GetWorkflowRun {
    const SPEC: Spec = Spec::new("get_workflow_run", Toolset::Core, &[READ_REPOSITORY]);
    type Output = Run;

    fn route(&self) -> Route {
        self.repo.run(self.run_id)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Run> {
        read_run(forge, &self.repo, self.run_id).await
    }
}

/// List the jobs of an Actions run.
#[derive(Deserialize, JsonSchema)]
struct ListWorkflowJobs {
    #[serde(flatten)]
    repo: Repo,
    /// The run's id, not the number in its URL
    run_id: Id,
    #[serde(flatten)]
    window: Windowing,
}

impl ReadTool for ListWorkflowJobs {
    const SPEC: Spec = Spec::new("list_workflow_jobs", Toolset::Core, &[READ_REPOSITORY]);
    type Output = Window<Job>;

    fn route(&self) -> Route {
        self.repo.run(self.run_id).at("jobs")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Window<Job>> {
        Ok(self.window.slice(read_jobs(forge, &self.repo, self.run_id).await?))
    }
}

pub async fn read_jobs(forge: Reader<'_>, repo: &Repo, run_id: Id) -> Result<Vec<Job>> {
    let (server, route) = (forge.server().await?, repo.run(run_id).at("jobs"));
    if server.is_forgejo_from(JOBS_FROM) {
        return forge.list(route).await;
    }
    if server.is_gitea() {
        // Gitea lists no jobs, and no error, for a run that does not exist.
        let (_, mut jobs) = try_join!(read_run(forge, repo, run_id), forge.all::<Job>(route))?;
        jobs.sort_by_key(|job| job.id);
        return Ok(jobs);
    }
    let run = read_run(forge, repo, run_id).await?;
    let instant = |time: &Option<String>| time.as_deref()?.parse::<jiff::Timestamp>().ok();
    let is_older = |task: &Task| {
        instant(&task.created_at).zip(instant(&run.created)).is_some_and(|(task, run)| task < run)
    };
    let (tasks, _) =
        forge.scan(repo.at("actions/tasks"), |_| true, |tasks| tasks.last().is_some_and(is_older)).await?;
    forge.note(format!(
        "{server} does not list jobs, so these are those that runners have picked up, without ids."
    ));
    let jobs = actions::jobs_of(&tasks, run.index_in_repo.unwrap_or(0));
    Ok(jobs.into_iter().map(|job| Job { run_id: Some(run_id.get()), ..job }).collect())
}
