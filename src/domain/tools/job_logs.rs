//! Reading one job's log.

use std::collections::VecDeque;

use super::prelude::*;
use super::runs::read_jobs;
use crate::domain::forgejo::actions::Run;
use crate::domain::logs::{self, Log, Place, shorten};
use crate::domain::text::Excerpter;

const NOTE_BYTES: usize = 200;
/// In a search or a tail, which are for looking around. `start_line` reads a longer line whole.
const LINE_BYTES: usize = 1000;

pub fn tools() -> Vec<Entry> {
    vec![Entry::read::<GetJobLog>()]
}

text_argument!(Words, |words| (words.len() <= 200).then_some(words).ok_or("must be at most 200 bytes"));

/// Read a job's log, without colours or timestamps. Try get_ci_failures first.
#[derive(Deserialize, JsonSchema)]
struct GetJobLog {
    #[serde(flatten)]
    repo: Repo,
    job_id: Option<Id>,
    /// Or N of a link .../runs/N/jobs/P
    run_number: Option<Id>,
    /// P of that link, default 0
    #[schemars(extend("x-keep-empty" = true))]
    job_position: Option<usize>,
    /// Only lines with this text, in any case, numbered
    q: Option<Words>,
    /// Only the last 1-2000 lines
    #[schemars(range(max = 2000))]
    tail_lines: Option<std::num::NonZeroUsize>,
    /// From 1
    start_line: Option<Id>,
    /// next_offset of the previous part
    offset: Option<u64>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct LogPart {
    text: String,
    next_offset: Option<u64>,
}

impl ReadTool for GetJobLog {
    const SPEC: Spec = Spec::new("get_job_log", Toolset::Ci, &[READ_REPOSITORY]);
    type Output = LogPart;

    fn route(&self) -> Route {
        self.repo.job(self.job_id.map_or(0, Id::get)).at("logs")
    }

    fn validate(&self) -> Result<()> {
        self.given_place().map(drop)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<LogPart> {
        let log = logs::open(forge, &self.repo, self.place(forge).await?).await?;
        let mut excerpter = Excerpter::new(forge, self.offset, NOTE_BYTES);
        let lines = self.select(log, &mut excerpter).await?;
        let part = excerpter.lossy()?;
        if part.next_offset.is_some() {
            forge.note("The log goes on: call again with the same arguments, and `next_offset` as `offset`.");
        } else if part.text.is_empty() {
            forge.note(format!("None of the log's {lines} lines is among those asked for."));
        }
        Ok(LogPart { text: part.text, next_offset: part.next_offset })
    }
}

impl GetJobLog {
    fn given_place(&self) -> Result<Place> {
        match (self.job_id, self.run_number) {
            (Some(id), None) => Ok(Place::Id(id.get())),
            (None, Some(number)) => {
                Ok(Place::Link { run_number: number.get(), position: self.job_position.unwrap_or(0) })
            }
            _ => Err(invalid("job_id", "or `run_number` must be given, but not both")),
        }
    }

    /// An id is better where one can be had, since REST takes a token.
    async fn place(&self, forge: Reader<'_>) -> Result<Place> {
        let place = self.given_place()?;
        let Place::Link { run_number, position } = place else { return Ok(place) };
        let server = forge.server().await?;
        if !logs::has_job_ids(&server) {
            return Ok(place);
        }
        // Gitea has no such filter, and lists runs only to a repository's owners.
        let runs = self
            .repo
            .at("actions/runs")
            .query_given("run_number", (!server.is_gitea()).then_some(run_number));
        let runs = match forge
            .scan(runs, |run: &Run| run.index_in_repo == Some(run_number), |found| !found.is_empty())
            .await
        {
            Err(failure) if server.is_gitea() && failure.reason == Reason::PermissionDenied => {
                return Ok(place);
            }
            scanned => scanned?.0,
        };
        let run_id = runs.first().and_then(|run| Id::new(run.id?));
        let run_id = run_id
            .ok_or_else(|| Reason::NotFound.because(format!("{} has no run {run_number}.", self.repo)))?;
        logs::job_at(&read_jobs(forge, &self.repo, run_id).await?, position).map(Place::Id)
    }

    /// Gives how many lines it read.
    async fn select(&self, mut log: Log<'_>, excerpter: &mut Excerpter) -> Result<u64> {
        let search = self.q.as_deref().map(|words| {
            regex::bytes::RegexBuilder::new(&regex::escape(words)).case_insensitive(true).build()
        });
        let search = search.transpose().map_err(|_| invalid("q", "is too long"))?;
        let (mut tail, mut last_shown) = (VecDeque::new(), 0);
        while !excerpter.is_full()
            && let Some(piece) = log.next().await?
        {
            let line = match (&search, self.tail_lines) {
                _ if self.start_line.is_some_and(|start| log.line < start.get()) => continue,
                (None, None) => {
                    excerpter.push(&piece.bytes);
                    continue;
                }
                _ if log.line == last_shown => continue,
                (None, Some(_)) => shorten(&piece.bytes, 0, LINE_BYTES) + "\n",
                (Some(search), _) => {
                    let Some(found) = search.find(&piece.bytes) else { continue };
                    let from = if found.end() > LINE_BYTES {
                        found.start().saturating_sub(LINE_BYTES / 4)
                    } else {
                        0
                    };
                    format!("{}: {}\n", log.line, shorten(&piece.bytes, from, LINE_BYTES))
                }
            };
            last_shown = log.line;
            match self.tail_lines {
                None => excerpter.push(line.as_bytes()),
                Some(most) => {
                    tail.push_back(line);
                    tail.drain(..tail.len().saturating_sub(most.get()));
                }
            }
        }
        tail.iter().for_each(|line| excerpter.push(line.as_bytes()));
        Ok(log.line)
    }
}
