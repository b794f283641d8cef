//! Running a finished run, or one of its jobs, again.

use super::prelude::*;
use super::run_control::Accepted;
use super::runs::{read_jobs, read_run};
use crate::domain::forgejo::actions::{JOBS_FROM, Job};
use crate::domain::logs::has_job_ids;

const RERUN_FROM: u32 = 17;

pub fn tools() -> Vec<Entry> {
    vec![Entry::write::<RerunWorkflowRun>()]
}

/// Run a finished Actions run again. Before Forgejo 17 this needs the account's password.
#[derive(Deserialize, JsonSchema)]
struct RerunWorkflowRun {
    #[serde(flatten)]
    repo: Repo,
    /// The run's id, not the number in its URL
    run_id: Id,
    /// Only this job and those that need it
    job_id: Option<Id>,
}

impl WriteTool for RerunWorkflowRun {
    const SPEC: Spec = Spec::new("rerun_workflow_run", Toolset::Ci, &[WRITE_REPOSITORY]);
    type Output = Accepted;

    fn route(&self) -> Route {
        self.job_id.map_or_else(|| self.repo.run(self.run_id), |id| self.repo.job(id)).at("rerun").post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Accepted>> {
        let server = forge.server().await?;
        let has_route = server.is_forgejo_from(RERUN_FROM);
        if self.job_id.is_some() && !has_job_ids(&server) {
            return Err(server
                .lacks("name a job by its id (without `job_id`, the whole run starts again)", JOBS_FROM));
        }
        let signed_in = when(!has_route && forge.has_password(), forge.html(Route::session()));
        // A sign-in that is abandoned would not be remembered, and a wrong password would be tried again.
        let (run, position, signed_in) = futures_util::join!(
            read_run(*forge, &self.repo, self.run_id),
            self.job_position(*forge),
            signed_in
        );
        let (run, position, _) = (run?, position?, signed_in?);
        if !has_route && !forge.has_password() {
            let mut failure = server.lacks("rerun with a token", RERUN_FROM);
            failure.message += " Its web page can, if the credential has the account's password.";
            return Err(failure);
        }
        // The web page would acknowledge this, and leave the unfinished jobs as they are.
        if !run.is_finished() {
            return Err(Reason::Conflict
                .because("The run has not finished. Wait for it first.")
                .with("status", run.status));
        }
        let page = self.repo.run_page(run.index_in_repo.unwrap_or(0));
        let route = match position {
            _ if has_route => self.route(),
            Some(position) => page.at("jobs").segment(position).at("rerun").post(),
            None => page.at("rerun").post(),
        };
        let read_back = async |ack: Option<IgnoredAny>| {
            let accepted = (has_route && ack.is_some()) || {
                let now = read_run(*forge, &self.repo, self.run_id).await?;
                !now.is_finished() || now.updated != run.updated
            };
            Ok(Verdict::of(Accepted { accepted, run_id: Some(self.run_id.get()) })
                .check("status", |seen| seen.accepted))
        };
        let restarted = forge.apply(Mutation::change(route), read_back).await?;
        // Whether its reply told us or only the read-back did, the run has no more than begun.
        forge.goes_on();
        Ok(restarted)
    }
}

impl RerunWorkflowRun {
    /// The route for a job takes no run, so another run's job would go through unnoticed.
    async fn job_position(&self, forge: Reader<'_>) -> Result<Option<usize>> {
        let Some(id) = self.job_id.map(Id::get) else { return Ok(None) };
        let jobs: Vec<Job> = read_jobs(forge, &self.repo, self.run_id).await?;
        let is_listed = jobs.iter().any(|job| job.id == Some(id));
        Reason::NotFound.unless(is_listed, || format!("The run has no job {id}. See list_workflow_jobs."))?;
        Ok(Some(jobs.iter().filter(|job| job.id < Some(id)).count()))
    }
}
