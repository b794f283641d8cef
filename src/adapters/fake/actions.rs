//! The routes of Forgejo Actions.

use std::collections::BTreeMap;

use super::git::object_id;
use super::prelude::*;
use super::reply::TEXT;
use super::runner::{Job, Progress, Run, Task};
use super::workflows::{Event, workflows};

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/actions/tasks", Scope::Repository, Need::Anyone, list_tasks),
    Route::new("POST ~/actions/workflows/:file/dispatches", Scope::Repository, Need::Writer, dispatch)
        .locks(),
    Route::new("GET ~/actions/runs", Scope::Repository, Need::Anyone, list_runs).since(Version::V15),
    Route::new("GET ~/actions/runs/:run", Scope::Repository, Need::Anyone, get_run).since(Version::V15),
    Route::new("GET ~/actions/runs/:run/jobs", Scope::Repository, Need::Anyone, list_jobs)
        .since(Version::V16),
    Route::new("POST ~/actions/runs/:run/cancel", Scope::Repository, Need::Writer, cancel)
        .since(Version::V16),
    Route::new("GET ~/actions/jobs/:job/logs", Scope::Repository, Need::Anyone, logs).since(Version::V16),
    Route::new("GET ~/actions/jobs/:job", Scope::Repository, Need::Anyone, get_job).since(Version::V17),
    Route::new("POST ~/actions/runs/:run/rerun", Scope::Repository, Need::Writer, rerun_run)
        .since(Version::V17),
    Route::new("POST ~/actions/jobs/:job/rerun", Scope::Repository, Need::Writer, rerun_job)
        .since(Version::V17),
];

impl State {
    fn run_in(&self, call: &Call, id: Id) -> Outcome<&Run> {
        self.runs.find(|run| run.id == id && run.event.repo == call.repo)
    }

    fn job_in(&self, call: &Call, id: Id) -> Outcome<(&Run, &Job)> {
        let job = self.jobs.get(id)?;
        Ok((self.run_in(call, job.run)?, job))
    }

    fn run_url(&self, run: &Run) -> String {
        format!("{}/actions/runs/{}", self.web_url(run.event.repo), run.number)
    }

    fn run_json(&self, call: &Call, run: &Run) -> Value {
        let (event, stopped) = (&run.event, run.progress.is_done().then_some(run.updated));
        // Before 17, a time that hasn't come is a placeholder.
        let time =
            |time: Option<Timestamp>| time.or((self.version < Version::V17).then_some(Timestamp::UNIX_EPOCH));
        let duration =
            run.started.map_or(0, |started| stopped.unwrap_or(self.now).duration_since(started).as_secs());
        let (repository, sender) = (self.repo_json(call, event.repo), self.user_json(event.doer));
        let payload = json!({"ref": event.reference, "inputs": event.inputs, "repository": repository, "sender": sender});
        json!({
            "id": run.id, "title": event.commit.summary(), "repository": repository, "workflow_id": run.file,
            "index_in_repo": run.number, "trigger_user": sender, "ScheduleID": 0, "prettyref": event.pretty_ref(),
            "is_ref_deleted": false, "commit_sha": event.commit.sha, "is_fork_pull_request": false,
            "need_approval": false, "approved_by": 0, "event": event.name, "event_payload": payload.to_string(),
            "trigger_event": event.name, "status": run.progress.name(), "started": time(run.started),
            "stopped": time(stopped), "created": run.created, "updated": run.updated,
            "duration": duration.saturating_mul(1_000_000_000), "html_url": self.run_url(run),
        })
    }

    fn job_json(&self, run: &Run, job: &Job) -> Value {
        let fields = json!({
            "id": job.id, "run_id": run.id, "attempt": job.attempt, "repo_id": run.event.repo,
            "handle": object_id("job", format!("{} {}", job.id, job.attempt).as_bytes()),
            "owner_id": self.repos.get(run.event.repo).map_or(NOBODY, |repo| repo.owner), "name": job.plan.name,
            "needs": Some(&job.plan.needs).filter(|needs| !needs.is_empty()), "runs_on": job.plan.runs_on,
            "task_id": job.task, "status": job.progress.name(),
        });
        joined([
            fields,
            self.since(
                Version::V17,
                || json!({"html_url": format!("{}{}", self.root, self.job_path(run, job))}),
            ),
        ])
    }

    fn task_json(&self, run: &Run, job: &Job, task: &Task) -> Value {
        json!({
            "id": task.id, "name": job.plan.name, "head_branch": run.event.pretty_ref(), "head_sha": run.event.commit.sha,
            "run_number": run.number, "event": run.event.name, "display_title": run.event.commit.summary(),
            "status": task.progress.name(), "workflow_id": run.file, "url": self.run_url(run),
            "created_at": task.started, "updated_at": task.updated, "run_started_at": task.started,
        })
    }
}

/// Both lists come in this wrapper, with no paging headers.
fn wrapped<T>(page: Page<T>, view: impl FnMut(T) -> Value) -> Outcome {
    let rows: Value = page.rows.into_iter().map(view).collect();
    Ok(Reply::ok(json!({"workflow_runs": rows, "total_count": page.total})))
}

fn list_tasks(state: &mut State, call: &Call) -> Outcome {
    let tasks = state
        .tasks
        .iter()
        .rev()
        .filter(|task| state.version == Version::V11 || call.admits("status", task.progress.name()));
    let tasks = tasks.filter_map(|task| Some((state.job_in(call, task.job).ok()?, task))).collect();
    wrapped(Page::if_asked(state, call, tasks), |((run, job), task)| state.task_json(run, job, task))
}

fn list_runs(state: &mut State, call: &Call) -> Outcome {
    let mut runs = state.runs.select(|run| {
        run.event.repo == call.repo
            && call.admits("head_sha", &run.event.commit.sha)
            && call.admits("event", run.event.name)
            && call.admits("status", run.progress.name())
            && call.count("run_number").is_none_or(|number| number == run.number)
            && call.admits("ref", &run.event.reference)
            && call.admits("workflow_id", &run.file)
    });
    runs.reverse();
    wrapped(Page::if_asked(state, call, runs), |run| state.run_json(call, run))
}

fn get_run(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.run_json(call, state.run_in(call, call.id("run"))?)))
}

fn list_jobs(state: &mut State, call: &Call) -> Outcome {
    let run = state.run_in(call, call.id("run"))?;
    Ok(Reply::ok(state.jobs_of(run.id).into_iter().map(|job| state.job_json(run, job)).collect::<Value>()))
}

/// A runner here reports on the job as a whole, so its last step carries the result.
fn get_job(state: &mut State, call: &Call) -> Outcome {
    let (run, job) = state.job_in(call, call.id("job"))?;
    let steps = state.tasks.get(job.task).into_iter().flat_map(|task| {
        job.plan.steps.iter().enumerate().map(|(number, name)| {
            let progress = if number + 1 == job.plan.steps.len() { task.progress } else { Progress::Success };
            let stopped = progress.is_done().then_some(task.updated);
            json!({"number": number, "name": name, "status": progress.name(), "started": task.started, "stopped": stopped})
        })
    });
    Ok(Reply::ok(joined([state.job_json(run, job), json!({"steps": steps.collect::<Value>()})])))
}

fn logs(state: &mut State, call: &Call) -> Outcome {
    let job = state.job_in(call, call.id("job"))?.1;
    let attempt = call.query("attempt").and_then(|attempt| attempt.parse().ok()).unwrap_or(job.attempt);
    let task = state.tasks.find(|task| task.job == job.id && task.attempt == attempt)?;
    Ok(Reply::ranged(call, TEXT, task.log.clone()))
}

fn cancel(state: &mut State, call: &Call) -> Outcome {
    state.cancel_run(state.run_in(call, call.id("run"))?.id);
    Ok(Reply::empty(204))
}

fn rerun(state: &mut State, progress: Progress, run: Id, job: Option<Id>) -> Outcome {
    if !progress.is_done() {
        return Err(Reply::error(400, "cannot rerun what has not completed"));
    }
    state.rerun(run, job);
    Ok(Reply::empty(204))
}

fn rerun_run(state: &mut State, call: &Call) -> Outcome {
    let &Run { id, progress, .. } = state.run_in(call, call.id("run"))?;
    rerun(state, progress, id, None)
}

fn rerun_job(state: &mut State, call: &Call) -> Outcome {
    let &Job { id, run, progress, .. } = state.job_in(call, call.id("job"))?.1;
    rerun(state, progress, run, Some(id))
}

fn dispatch(state: &mut State, call: &Call) -> Outcome {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Form {
        r#ref: String,
        inputs: BTreeMap<String, String>,
        return_run_info: bool,
    }
    let Form { r#ref: name, inputs, return_run_info } = call.form()?;
    if name.is_empty() {
        return Err(Reply::error(400, "ref is empty"));
    }
    let unknown = |what: &str| {
        Reply::error(if state.version >= Version::V17 { 404 } else { 500 }, format!("{what} not found"))
    };
    // A tag beats a branch of the same name.
    let git = state.git(call.repo)?;
    let mut candidates = [format!("refs/tags/{name}"), format!("refs/heads/{name}"), name].into_iter();
    let (commit, reference) =
        candidates.find_map(|name| Some((git.resolve(&name).ok()?, name))).ok_or_else(|| unknown("ref"))?;
    let workflow = workflows(commit).into_iter().find(|workflow| workflow.file == call.param("file"));
    let workflow = workflow.ok_or_else(|| unknown("workflow"))?;
    let event = Event::push(call.repo, reference, commit, call.doer).into_dispatch(workflow.inputs(&inputs)?);
    let id = state.start_run(&workflow, &event);
    if !return_run_info {
        return Ok(Reply::empty(204));
    }
    let jobs: Value = state.jobs_of(id).iter().map(|job| job.plan.key.as_str()).collect();
    Ok(Reply::created(json!({"id": id, "run_number": state.runs.get(id)?.number, "jobs": jobs})))
}
