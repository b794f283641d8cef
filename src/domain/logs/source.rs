//! Finding a job's log: by its id where the server has ids, else by its place, through the web interface.

use super::Log;
use crate::domain::arguments::Repo;
use crate::domain::engine::{Download, Reader};
use crate::domain::failure::{Failure, Reason, Result};
use crate::domain::forgejo::actions::{JOBS_FROM, Job};
use crate::domain::forgejo::{Route, Server, web};

/// From this version on, the web interface keeps a log for each attempt.
const ATTEMPTS_FROM: u32 = 13;

#[derive(Clone, Copy, Debug)]
pub enum Place {
    Id(u64),
    /// As in a job's link. Neither number is an id.
    Link {
        run_number: u64,
        position: usize,
    },
}

pub fn has_job_ids(server: &Server) -> bool {
    server.is_gitea() || server.is_forgejo_from(JOBS_FROM)
}

/// Links count a run's jobs in the order of their ids.
pub fn job_at(jobs: &[Job], position: usize) -> Result<u64> {
    let mut ids: Vec<_> = jobs.iter().filter_map(|job| job.id).collect();
    ids.sort_unstable();
    ids.get(position).copied().ok_or_else(|| no_such_job(position))
}

fn no_such_job(position: usize) -> Failure {
    Reason::NotFound.because(format!("The run has no job at position {position}. Positions count from 0."))
}

pub async fn open<'a>(forge: Reader<'a>, repo: &Repo, place: Place) -> Result<Log<'a>> {
    let server = forge.server().await?;
    let (route, download) = match place {
        Place::Id(_) if !has_job_ids(&server) => {
            return Err(
                server.lacks("read a log by `job_id` (`run_number` with `job_position` works)", JOBS_FROM)
            );
        }
        Place::Id(id) => (repo.job(id).at("logs"), forge.download(repo.job(id).at("logs"), 0).await),
        Place::Link { run_number, position } => {
            let job = |position: usize| repo.run_page(run_number).at("jobs").segment(position);
            let download = match server.is_forgejo_from(ATTEMPTS_FROM) {
                true => newest_attempt(forge, job(position), position).await,
                false => only_attempt(forge, job(position), job(0), position).await,
            };
            (job(position), download)
        }
    };
    let download = download.map_err(|mut failure| {
        if failure.reason == Reason::NotFound && failure.evidence.is_empty() {
            failure.message += " A job also has no log before it starts, and after its log expires.";
        }
        if failure.reason == Reason::UpstreamError && server.is_gitea() {
            failure.message += " Gitea also answers so for a job that does not exist.";
        }
        failure
    })?;
    // A sign-in page in front of the instance must not pass for a log.
    match download.header("content-type").is_some_and(|kind| kind.starts_with("text/html")) {
        true => Err(web::unrecognised(&route)),
        false => Ok(Log { lines: download.lines(), secrets: forge.secrets(), line: 0 }),
    }
}

/// A job's page redirects to its newest attempt, or to job 0's for a position that does not exist.
async fn newest_attempt(forge: Reader<'_>, job: Route, position: usize) -> Result<Download<'_>> {
    let sent_to = forge.redirect(job.clone()).await?.unwrap_or_default();
    let attempt = sent_to
        .rsplit_once("/attempt/")
        .and_then(|(page, attempt)| Some((page, attempt.parse::<u64>().ok()?)));
    let (page, attempt) = attempt.ok_or_else(|| web::unrecognised(&job))?;
    if !page.ends_with(&format!("/jobs/{position}")) {
        return Err(no_such_job(position));
    }
    forge.download(job.at("attempt").segment(attempt).at("logs"), 0).await
}

/// A position that does not exist silently gives job 0's log, which only the file's name gives away.
async fn only_attempt(
    forge: Reader<'_>,
    job: Route,
    first_job: Route,
    position: usize,
) -> Result<Download<'_>> {
    const NAME: &str = "content-disposition";
    let name_of_first = match position {
        0 => None,
        _ => match forge.download(first_job.at("logs"), 0).await {
            Err(failure) if failure.reason == Reason::NotFound => None,
            first => first?.header_bytes(NAME).map(<[u8]>::to_vec),
        },
    };
    let download = forge.download(job.at("logs"), 0).await?;
    match name_of_first {
        Some(name) if download.header_bytes(NAME) == Some(&name) => Err(no_such_job(position)),
        _ => Ok(download),
    }
}
