//! The pages of Actions jobs: logs and reruns.

use super::super::prelude::*;
use super::super::reply::TEXT;
use super::super::runner::{Job, Run};
use super::not_found;

pub const ROUTES: &[Route] = &[
    Route::new("GET /:owner/:repo/actions/runs/:run/jobs/:job/logs", Scope::None, Need::Anyone, only_log),
    Route::new("GET /:owner/:repo/actions/runs/:run/jobs/:job", Scope::None, Need::Anyone, newest_attempt)
        .since(Version::V15),
    Route::new(
        "GET /:owner/:repo/actions/runs/:run/jobs/:job/attempt/:attempt/logs",
        Scope::None,
        Need::Anyone,
        log,
    )
    .since(Version::V15),
    Route::new("POST /:owner/:repo/actions/runs/:run/rerun", Scope::None, Need::Writer, rerun),
    Route::new("POST /:owner/:repo/actions/runs/:run/jobs/:job/rerun", Scope::None, Need::Writer, rerun),
];

/// A position that does not exist silently means job 0.
fn job_of<'a>(state: &'a State, call: &Call) -> Outcome<(&'a Run, &'a Job)> {
    let run =
        state.runs.find(|run| run.event.repo == call.repo && call.param("run").parse() == Ok(run.number))?;
    let jobs = state.jobs_of(run.id);
    let job = jobs.get(call.param("job").parse().unwrap_or(0)).or(jobs.first()).ok_or_else(not_found)?;
    Ok((run, job))
}

/// Later versions have this route only under an attempt.
fn only_log(state: &mut State, call: &Call) -> Outcome {
    if state.version == Version::V11 { log(state, call) } else { Err(not_found()) }
}

fn newest_attempt(state: &mut State, call: &Call) -> Outcome {
    let (run, job) = job_of(state, call)?;
    let location = format!("{}{}/attempt/{}", state.root, state.job_path(run, job), job.attempt);
    Ok(Reply::empty(307).with("location", location))
}

fn log(state: &mut State, call: &Call) -> Outcome {
    let (run, job) = job_of(state, call)?;
    let attempt = call.param("attempt").parse().unwrap_or(job.attempt);
    let task = state.tasks.find(|task| task.job == job.id && task.attempt == attempt)?;
    let workflow = run.file.split('.').next().unwrap_or_default();
    let name = format!("attachment; filename=\"{workflow}-{}-{}.log\"", job.plan.name, task.id);
    Ok(Reply::ranged(call, TEXT, task.log.clone()).with("content-disposition", name))
}

/// Acknowledged even when the work has not finished, and so is left alone.
fn rerun(state: &mut State, call: &Call) -> Outcome {
    let (run, job) = job_of(state, call)?;
    let only = (!call.param("job").is_empty()).then_some(job.id);
    if only.map_or(run.progress, |_| job.progress).is_done() {
        state.rerun(run.id, only);
    }
    Ok(Reply::ok(json!({})))
}
