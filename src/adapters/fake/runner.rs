//! The life of runs and jobs, and the statuses that they post.

use std::fmt::Write;

use bytes::Bytes;

use super::prelude::*;
use super::statuses::Report;
use super::workflows::{Event, Plan, Workflow, workflows};

/// In the order in which a job's state decides its run's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Progress {
    Running,
    Waiting,
    Blocked,
    Cancelled,
    Failure,
    Success,
    Skipped,
}

impl Progress {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_done(self) -> bool {
        self >= Self::Cancelled
    }
}

pub struct Run {
    pub id: Id,
    pub number: usize,
    pub file: String,
    pub event: Event,
    pub progress: Progress,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub started: Option<Timestamp>,
    workflow_name: String,
}

pub struct Job {
    pub id: Id,
    pub run: Id,
    /// From 0 within the run, as in web addresses.
    pub position: usize,
    pub plan: Plan,
    pub progress: Progress,
    pub attempt: u32,
    /// 0 until a runner picks this attempt up.
    pub task: Id,
}

/// One attempt at a job.
pub struct Task {
    pub id: Id,
    pub job: Id,
    pub attempt: u32,
    pub progress: Progress,
    pub started: Timestamp,
    pub updated: Timestamp,
    pub log: Bytes,
}

impl State {
    pub fn jobs_of(&self, run: Id) -> Vec<&Job> {
        self.jobs.select(|job| job.run == run)
    }

    /// Starts the workflows that answer the event, cancelling their earlier runs on the same ref.
    pub fn trigger(&mut self, event: &Event) {
        let skipped =
            ["[skip ci]", "[ci skip]", "[no ci]"].iter().any(|mark| event.commit.message.contains(mark));
        if skipped || !self.repos.get(event.repo).is_ok_and(|repo| repo.is_on("has_actions")) {
            return;
        }
        for workflow in workflows(&event.commit).iter().filter(|workflow| workflow.answers(event)) {
            let superseded = self.runs.select(|run| {
                let Event { repo, name, reference, .. } = &run.event;
                run.file == workflow.file
                    && (repo, name, reference) == (&event.repo, &event.name, &event.reference)
            });
            superseded
                .iter()
                .map(|run| run.id)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|run| self.cancel_run(run));
            self.start_run(workflow, event);
        }
    }

    pub fn start_run(&mut self, workflow: &Workflow, event: &Event) -> Id {
        let (number, now) = (self.runs.select(|run| run.event.repo == event.repo).len() + 1, self.now);
        let run = self.runs.insert(|id| Run {
            id,
            number,
            file: workflow.file.clone(),
            workflow_name: workflow.name(),
            event: event.clone(),
            progress: Progress::Waiting,
            created: now,
            updated: now,
            started: None,
        });
        for (position, plan) in workflow.plan().into_iter().enumerate() {
            let progress = if plan.needs.is_empty() { Progress::Waiting } else { Progress::Blocked };
            let job = self.jobs.insert(|id| Job { id, run, position, plan, progress, attempt: 1, task: 0 });
            self.move_job(job, progress);
        }
        run
    }

    pub fn start_next_job(&mut self, repo: &str) -> Option<Id> {
        let (repo, now) = (self.repo_named(repo).ok()?.id, self.now);
        let ready = |job: &&mut Job| {
            job.progress == Progress::Waiting
                && self.runs.get(job.run).is_ok_and(|run| run.event.repo == repo)
        };
        let job = self.jobs.iter_mut().find(ready)?;
        let (id, attempt, progress) = (job.id, job.attempt, Progress::Running);
        job.task = self.tasks.insert(|task| Task {
            id: task,
            job: id,
            attempt,
            progress,
            started: now,
            updated: now,
            log: Bytes::new(),
        });
        self.move_job(id, progress);
        Some(id)
    }

    /// A job that has already ended, as by a cancellation, stays as it is.
    pub fn finish_job(&mut self, id: Id, result: &str, log: &str) -> Option<()> {
        let &Job { run, task, .. } = self.jobs.get(id).ok().filter(|job| !job.progress.is_done())?;
        let stamp = self.now.strftime("%Y-%m-%dT%H:%M:%S.0000000Z").to_string();
        let mut stamped = String::new();
        log.lines().try_for_each(|line| writeln!(stamped, "{stamp} {line}")).ok()?;
        if let Ok(task) = self.tasks.get_mut(task) {
            task.log = stamped.into();
        }
        let result = result.parse().ok().filter(|result: &Progress| result.is_done());
        self.move_job(id, result.unwrap_or(Progress::Failure));
        self.unblock(run);
        Some(())
    }

    pub fn cancel_run(&mut self, run: Id) {
        let unfinished: Vec<_> =
            self.jobs_of(run).iter().filter(|job| !job.progress.is_done()).map(|job| job.id).collect();
        for job in unfinished {
            self.move_job(job, Progress::Cancelled);
        }
    }

    /// Queues a new attempt at one job and all that need it, or at every job.
    pub fn rerun(&mut self, run: Id, only: Option<Id>) {
        let jobs = self.jobs_of(run);
        let (mut again, mut rest): (Vec<&Job>, Vec<&Job>) =
            jobs.iter().partition(|job| only.is_none_or(|id| job.id == id));
        while let Some(at) =
            rest.iter().position(|job| again.iter().any(|needed| job.plan.needs.contains(&needed.plan.key)))
        {
            again.push(rest.remove(at));
        }
        let again: Vec<_> = again.iter().map(|job| job.id).collect();
        for job in self.jobs.iter_mut().filter(|job| again.contains(&job.id)) {
            (job.attempt, job.task) = (job.attempt + 1, 0);
        }
        for job in again {
            self.move_job(job, Progress::Blocked);
        }
        self.unblock(run);
    }

    /// Releases or skips each blocked job whose needs have all ended.
    fn unblock(&mut self, run: Id) {
        let next = |state: &Self| {
            let jobs = state.jobs_of(run);
            jobs.iter().filter(|job| job.progress == Progress::Blocked).find_map(|job| {
                let needed = || {
                    jobs.iter()
                        .filter(|other| job.plan.needs.contains(&other.plan.key))
                        .map(|other| other.progress)
                };
                let runs = job.plan.always || needed().all(|progress| progress == Progress::Success);
                needed()
                    .all(Progress::is_done)
                    .then_some((job.id, if runs { Progress::Waiting } else { Progress::Skipped }))
            })
        };
        while let Some((job, progress)) = next(self) {
            self.move_job(job, progress);
        }
    }

    /// Carries a job's new state to its task, its run and its commit status.
    fn move_job(&mut self, id: Id, progress: Progress) -> Option<()> {
        let (job, now) = (self.jobs.get_mut(id).ok()?, self.now);
        job.progress = progress;
        if let Ok(task) = self.tasks.get_mut(job.task) {
            (task.progress, task.updated) = (progress, now);
        }
        let run = job.run;
        let overall = self.jobs_of(run).iter().map(|job| job.progress).min()?;
        let run = self.runs.get_mut(run).ok()?;
        (run.progress, run.updated) = (overall, now);
        run.started = run.started.or((progress == Progress::Running).then_some(now));
        self.post_status(id).ok()
    }

    /// The path of a job's page. Neither number in it is an id.
    pub fn job_path(&self, run: &Run, job: &Job) -> String {
        format!("/{}/actions/runs/{}/jobs/{}", self.full_name(run.event.repo), run.number, job.position)
    }

    fn post_status(&mut self, id: Id) -> Outcome<()> {
        let job = self.jobs.get(id)?;
        let run = self.runs.get(job.run)?;
        if run.event.name == "workflow_dispatch" {
            return Ok(());
        }
        let seconds =
            self.tasks.get(job.task).map_or(0, |task| self.now.duration_since(task.started).as_secs());
        let (state, description) = match job.progress {
            Progress::Waiting => ("pending", "Waiting to run".to_owned()),
            Progress::Blocked => ("pending", "Blocked by required conditions".to_owned()),
            Progress::Running => ("pending", "Has started running".to_owned()),
            Progress::Success => ("success", format!("Successful in {seconds}s")),
            Progress::Failure => ("failure", format!("Failing after {seconds}s")),
            Progress::Cancelled => ("failure", "Has been cancelled".to_owned()),
            Progress::Skipped => (
                if self.version >= Version::V16 { "skipped" } else { "success" },
                "Has been skipped".to_owned(),
            ),
        };
        let context = format!("{} / {} ({})", run.workflow_name, job.plan.name, run.event.name);
        let report =
            Report { state: state.to_owned(), context, description, target_url: self.job_path(run, job) };
        self.add_status(run.event.repo, &run.event.commit.sha.clone(), NOBODY, report)
    }
}
