//! Why CI failed: each failed check, with the lines of its log around the errors.

use futures_util::future::{join, join_all, join3};

use super::prelude::*;
use super::runs::{read_jobs, read_run};
use crate::domain::checks::{
    Check, Demands, Observation, Patience, PullOrRef, State, job_address, runs_of_commit,
};
use crate::domain::forgejo::actions::{Job, Run};
use crate::domain::logs::{self, ErrorFinder, Place};

const MOST_LOGS: usize = 8;
const EXCERPT_BYTES: usize = 1300;
const LEAST_EXCERPT_BYTES: usize = 400;

pub fn tools() -> Vec<Entry> {
    vec![Entry::read::<GetCiFailures>()]
}

/// List the failed checks of a commit or a run, each with the log lines around its errors.
#[derive(Deserialize, JsonSchema)]
struct GetCiFailures {
    #[serde(flatten)]
    repo: Repo,
    #[serde(flatten)]
    about: PullOrRef,
    /// Or a run's id
    run_id: Option<Id>,
}

#[derive(Serialize, JsonSchema)]
struct Failures {
    sha: String,
    failures: Vec<Failed>,
}

#[skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
struct Failed {
    context: String,
    description: Option<String>,
    run_id: Option<u64>,
    job_id: Option<u64>,
    run_number: Option<u64>,
    job_position: Option<usize>,
    target_url: Option<String>,
    first_line: Option<u64>,
    excerpt: Option<String>,
}

impl Failed {
    fn place(&self) -> Option<Place> {
        let link = self
            .run_number
            .zip(self.job_position)
            .map(|(run_number, position)| Place::Link { run_number, position });
        self.job_id.map(Place::Id).or(link)
    }

    fn was_cancelled(&self) -> bool {
        self.description.as_ref().is_some_and(|description| description.contains("cancelled"))
    }
}

/// A run that failed or has a job that did, with its jobs where the server lists them.
struct Listed<'a> {
    run: &'a Run,
    jobs: Vec<Job>,
}

impl ReadTool for GetCiFailures {
    const SPEC: Spec = Spec::new("get_ci_failures", Toolset::Ci, &[READ_REPOSITORY]);
    type Output = Failures;

    fn route(&self) -> Route {
        self.run_id.map_or_else(|| self.about.route(&self.repo), |id| self.repo.run(id))
    }

    fn validate(&self) -> Result<()> {
        let is_one =
            if self.run_id.is_some() { !self.about.is_given() } else { self.about.subject().is_ok() };
        Reason::ValidationFailed.unless(is_one, || "Give exactly one of `index`, `ref` and `run_id`.")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Failures> {
        let Failures { sha, mut failures } = match self.run_id {
            Some(id) => self.of_run(forge, id).await?,
            None => self.of_commit(forge).await?,
        };
        // A job is usually cancelled because another failed.
        failures.sort_by_key(Failed::was_cancelled);
        let budget = forge.config().max_result_bytes / 3;
        let with_logs = failures.iter().filter(|failed| failed.place().is_some()).count();
        let shown = with_logs.clamp(1, MOST_LOGS.min(budget / LEAST_EXCERPT_BYTES).max(1));
        if with_logs > shown {
            forge.note(format!("Only the first {shown} logs were read. get_job_log reads the others."));
        }
        let unread = failures.iter_mut().filter(|failed| failed.place().is_some()).take(shown);
        let room = EXCERPT_BYTES.min(budget / shown);
        join_all(unread.map(async |failed| {
            let read =
                forge.sparing(Patience::spare(forge), self.explain(forge, failed, room)).await.flatten();
            if let Err(cause) = read {
                forge.note(format!("The log of {:?} could not be read. {cause}", failed.context));
            }
        }))
        .await;
        Ok(Failures { sha, failures })
    }
}

impl GetCiFailures {
    /// A SHA is looked up too, beside its checks: an unknown commit looks like one that has none.
    async fn find_commit(&self, forge: Reader<'_>) -> Result<(String, Observation)> {
        let subject = self.about.subject()?;
        let given = Some(subject.to_string().to_ascii_lowercase()).filter(|name| is_sha(name));
        let early = OptionFuture::from(given.as_ref().map(|sha| self.observe(forge, sha)));
        // The version is remembered, so the runs need not wait for it.
        let version = when(given.is_none(), forge.server());
        let (sha, early, _) = join3(subject.sha(forge, &self.repo), early, version).await;
        let sha = sha?;
        // An annotated tag's id stands for another commit.
        let observation = match early.filter(|_| is(&given, &sha)) {
            Some(observed) => observed?,
            None => self.observe(forge, &sha).await?,
        };
        Ok((sha, observation))
    }

    async fn observe(&self, forge: Reader<'_>, sha: &str) -> Result<Observation> {
        let (statuses, runs) =
            try_join!(forge.all(self.repo.combined_status(sha)), runs_of_commit(forge, &self.repo, sha))?;
        Ok(Observation { statuses, runs, at: forge.wall_time() })
    }

    async fn of_commit(&self, forge: Reader<'_>) -> Result<Failures> {
        let (sha, observation) = self.find_commit(forge).await?;
        let checks = failed_checks(forge, &observation);
        let runs = observation.runs.iter().flatten();
        let runs = runs
            .filter(|run| checks.iter().any(|check| stands_for(check, run) || self.is_job_of(check, run)));
        let listed = try_join_all(runs.map(|run| self.list(forge, run))).await?;
        let failures = checks.into_iter().flat_map(|check| {
            match listed.iter().find(|listed| stands_for(&check, listed.run)) {
                Some(listed) => failed_jobs(forge, listed),
                None => vec![self.failed_check(check, &listed)],
            }
        });
        Ok(Failures { sha, failures: failures.collect() })
    }

    async fn of_run(&self, forge: Reader<'_>, id: Id) -> Result<Failures> {
        // Both reads would ask for the version.
        forge.server().await?;
        let (run, jobs) = join(read_run(forge, &self.repo, id), self.jobs(forge, id)).await;
        let (run, jobs) = (run?, jobs?);
        let (sha, listed) = (run.commit_sha.clone().unwrap_or_default(), Listed { run: &run, jobs });
        let mut failures = Vec::new();
        if listed.jobs.is_empty() {
            let statuses = forge.all(self.repo.combined_status(&sha)).await?;
            let checks = Observation { statuses, runs: None, at: forge.wall_time() }
                .judge(Demands::default(), <_>::default())
                .checks;
            let own = checks
                .into_iter()
                .filter(|check| check.standing() == State::Failure && self.is_job_of(check, &run));
            failures.extend(own.map(|check| self.failed_check(check, std::slice::from_ref(&listed))));
        }
        if failures.is_empty() {
            failures = failed_jobs(forge, &listed);
        }
        if !run.is_finished() {
            forge.note("The run has not finished, so more may fail.");
        }
        Ok(Failures { sha, failures })
    }

    async fn list<'a>(&self, forge: Reader<'_>, run: &'a Run) -> Result<Listed<'a>> {
        let jobs = OptionFuture::from(run.id.and_then(Id::new).map(|id| self.jobs(forge, id)));
        Ok(Listed { run, jobs: jobs.await.transpose()?.unwrap_or_default() })
    }

    /// None where they would have no ids.
    async fn jobs(&self, forge: Reader<'_>, run_id: Id) -> Result<Vec<Job>> {
        let has_ids = logs::has_job_ids(&forge.server().await?);
        Ok(when(has_ids, read_jobs(forge, &self.repo, run_id)).await?.unwrap_or_default())
    }

    /// Anyone who can post a status can give it any link, so only this repository's own jobs are followed.
    fn job_of(&self, check: &Check) -> Option<(u64, usize)> {
        let (repo, run_number, position) = job_address(check.target_url.as_deref()?)?;
        let is_here =
            repo.starts_with('/') && repo.to_lowercase().ends_with(&format!("/{}", self.repo).to_lowercase());
        is_here.then_some((run_number, position))
    }

    fn is_job_of(&self, check: &Check, run: &Run) -> bool {
        self.job_of(check).is_some_and(|(run_number, _)| Some(run_number) == run.index_in_repo)
    }

    fn failed_check(&self, check: Check, listed: &[Listed<'_>]) -> Failed {
        let listed = listed.iter().find(|listed| self.is_job_of(&check, listed.run));
        let link = self.job_of(&check);
        let job_id =
            listed.zip(link).and_then(|(listed, (_, position))| logs::job_at(&listed.jobs, position).ok());
        let (run_number, job_position) = link.filter(|_| job_id.is_none()).unzip();
        let Check { context, description, target_url, .. } = check;
        let run_id = listed.and_then(|listed| listed.run.id);
        Failed {
            context,
            description,
            run_id,
            job_id,
            run_number,
            job_position,
            target_url,
            ..Failed::default()
        }
    }

    async fn explain(&self, forge: Reader<'_>, failed: &mut Failed, room: usize) -> Result<()> {
        let Some(place) = failed.place() else { return Ok(()) };
        let (mut log, mut finder) = (logs::open(forge, &self.repo, place).await?, ErrorFinder::default());
        while let Some(piece) = log.next().await? {
            if piece.starts_line {
                finder.read(log.line, piece.bytes);
            }
        }
        let finding = finder.finish(room).ok_or_else(|| Reason::NotFound.because("It is empty."))?;
        if finding.is_tail {
            forge.note(format!(
                "Nothing in the log of {:?} is clearly an error, so its end is shown.",
                failed.context
            ));
        }
        (failed.first_line, failed.excerpt) = (Some(finding.first_line), Some(finding.excerpt));
        Ok(())
    }
}

/// An empty list must never read as a green, so the reason for one is noted.
fn failed_checks(forge: Reader<'_>, observation: &Observation) -> Vec<Check> {
    let mut checks = observation.judge(Demands::default(), <_>::default()).checks;
    let pending = checks.iter().filter(|check| check.standing() == State::Pending).count();
    if checks.is_empty() {
        forge.note("The commit has no checks at all, so nothing has passed either.");
    } else if pending > 0 {
        forge.note(format!("{pending} of {} checks have not ended, so more may fail.", checks.len()));
    } else if checks.iter().all(|check| check.standing() == State::Success) {
        forge.note("None of the checks so far failed. wait_for_checks says whether they are all there.");
    }
    checks.retain(|check| check.standing() == State::Failure);
    checks
}

/// Whether the check is the verdict's stand-in for a run that no status tells of.
fn stands_for(check: &Check, run: &Run) -> bool {
    check.target_url.is_some() && check.target_url == run.html_url
}

/// The run's failed jobs, or the run itself if it failed and none of them is known.
fn failed_jobs(forge: Reader<'_>, Listed { run, jobs }: &Listed<'_>) -> Vec<Failed> {
    let has_failed = |status: &str| matches!(status, "failure" | "cancelled");
    let entry = |name: &Option<String>, status: &str| Failed {
        context: name.clone().unwrap_or_default(),
        description: Some(status.to_owned()),
        run_id: run.id,
        target_url: run.html_url.clone(),
        ..Failed::default()
    };
    let jobs = jobs.iter().filter(|job| has_failed(&job.status));
    let mut failed: Vec<_> =
        jobs.map(|job| Failed { job_id: job.id, ..entry(&job.name, &job.status) }).collect();
    if failed.is_empty() && has_failed(&run.status) {
        forge.note(
            "A run failed with no failed job that the server names. Its workflow file may be invalid: see its link, \
             or try get_job_log with `run_number` and each `job_position`.",
        );
        failed.push(Failed { run_number: run.index_in_repo, ..entry(&run.workflow_id, &run.status) });
    }
    failed
}
