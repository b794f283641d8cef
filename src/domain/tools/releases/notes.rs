//! Release notes, from the pull requests that were merged between two commits.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::{SignedDuration, Timestamp};

use super::{Release, release_at};
use crate::domain::text::Excerpter;
use crate::domain::tools::code::history::{RawCommit, range, resolve};
use crate::domain::tools::prelude::*;

const MAX_COMMITS: usize = 5000;
/// A commit's date comes from its author's clock.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_hours(24);
/// For `from`, which may be a long name, and the notes.
const BYTES_BESIDE: usize = 1500;
const UNLABELLED: &str = "Other changes";

/// Draft release notes from the pull requests merged between two refs, grouped by label. Saves nothing.
#[derive(Deserialize, JsonSchema)]
pub struct GenerateReleaseNotes {
    #[serde(flatten)]
    repo: Repo,
    /// Default the latest release's tag
    from: Option<RefName>,
    /// Default branch if absent
    to: Option<RefName>,
    /// next_offset of the previous part
    offset: Option<u64>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Notes {
    from: Option<String>,
    target_sha: String,
    pulls: usize,
    markdown: String,
    next_offset: Option<u64>,
}

impl ReadTool for GenerateReleaseNotes {
    const SPEC: Spec = Spec::new("generate_release_notes", Toolset::Releases, &[READ_REPOSITORY]);
    type Output = Notes;

    fn route(&self) -> Route {
        self.repo.at("pulls").query("state", StateFilter::Closed).query("sort", "recentupdate")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Notes> {
        let (range, newest) = futures_util::join!(
            self.commits(forge),
            forge.page::<Pull>(self.route(), Paging::new(1, MAX_LIMIT))
        );
        let Range { from, head, commits } = range?;
        let commits: HashMap<_, _> = commits.iter().map(|commit| (&*commit.sha, commit)).collect();
        let pulls =
            if commits.is_empty() { Vec::new() } else { self.merged_as(forge, &commits, newest?).await? };

        let first_parent = |commit: &&&RawCommit| commits.get(&*commit.parents.first()?.sha);
        let main_line = std::iter::successors(commits.get(&*head), first_parent).take(commits.len());
        let merges: HashSet<_> = pulls.iter().filter_map(|pull| pull.merge_commit_sha.as_ref()).collect();
        let others = main_line.filter(|commit| !merges.contains(&commit.sha)).count();
        if others > 0 {
            forge.note(format!(
                "Not listed, as commits that are no pull request's merge: {others}. See list_commits."
            ));
        }
        let (count, mut whole) = (pulls.len(), markdown(pulls));
        forge.secrets().mask(&mut whole);
        let mut excerpter = Excerpter::new(forge, self.offset, BYTES_BESIDE);
        excerpter.push(whole.as_bytes());
        let part = excerpter.lossy()?;
        if part.next_offset.is_some() {
            forge.note("The notes go on: pass `next_offset` as `offset`, and `target_sha` as `to`.");
        }
        Ok(Notes { from, target_sha: head, pulls: count, markdown: part.text, next_offset: part.next_offset })
    }
}

struct Range {
    from: Option<String>,
    head: String,
    commits: Vec<RawCommit>,
}

impl GenerateReleaseNotes {
    async fn commits(&self, forge: Reader<'_>) -> Result<Range> {
        let (head, start) = try_join!(resolve(forge, &self.repo, self.to.as_deref()), self.start(forge))?;
        let (from, base) = start.unzip();
        let route = range(&self.repo, Some(&head), base.as_deref());
        let (commits, whole) = forge.scan(route, |_| true, |read| read.len() > MAX_COMMITS).await?;
        Reason::ResponseTooLarge
            .unless(whole, || format!("That is over {MAX_COMMITS} commits. Give a later `from`."))?;
        Ok(Range { from, head, commits })
    }

    /// The name and the SHA of where the notes begin. Before the first release, they cover all history.
    async fn start(&self, forge: Reader<'_>) -> Result<Option<(String, String)>> {
        let name = match &self.from {
            Some(from) => Some(from.to_string()),
            None => forge.find::<Release>(release_at(&self.repo, None)).await?.map(|release| release.tag),
        };
        let sha = when(name.is_some(), resolve(forge, &self.repo, name.as_deref())).await?;
        Ok(name.zip(sha))
    }

    /// A merge updates its pull request, so none that was last updated before all the commits can be one of them.
    async fn merged_as(
        &self,
        forge: Reader<'_>,
        commits: &HashMap<&str, &RawCommit>,
        newest: Page<Pull>,
    ) -> Result<Vec<Pull>> {
        let time = |text: &Option<String>| text.as_ref()?.parse::<Timestamp>().ok();
        let earliest =
            commits.values().map(|commit| time(&commit.commit.committer.as_ref()?.date)).min().flatten();
        let earliest = earliest.and_then(|earliest| earliest.checked_sub(CLOCK_SLACK).ok());
        let is_past = AtomicBool::new(false);
        let keep = |pull: &Pull| {
            is_past
                .store(time(&pull.updated_at).is_some_and(|time| Some(time) < earliest), Ordering::Relaxed);
            pull.is_merged() && pull.merge_commit_sha.as_deref().is_some_and(|sha| commits.contains_key(sha))
        };
        let mut pulls: Vec<_> = newest.items.into_iter().filter(keep).collect();
        if newest.has_more != Some(false) && !is_past.load(Ordering::Relaxed) {
            (pulls, _) = forge.scan(self.route(), keep, |_| is_past.load(Ordering::Relaxed)).await?;
        }
        pulls.sort_by_key(|pull| pull.number);
        pulls.dedup_by_key(|pull| pull.number);
        Ok(pulls)
    }
}

/// Each pull request once, under the first of its labels in the alphabet.
fn markdown(pulls: Vec<Pull>) -> String {
    let mut sections = BTreeMap::<_, String>::new();
    for Pull { title, number, user, labels, .. } in pulls {
        let label = labels.into_iter().flatten().map(|label| label.name).min();
        let section = sections.entry((label.is_none(), label)).or_default();
        let author = user.map(|user| format!(" by @{}", user.login)).unwrap_or_default();
        let _ = writeln!(section, "- {} (#{number}){author}", plain(&title));
    }
    let sections = sections
        .iter()
        .map(|((_, label), rows)| format!("## {}\n\n{rows}", plain(label.as_deref().unwrap_or(UNLABELLED))));
    sections.collect::<Vec<_>>().join("\n")
}

/// Text that Markdown shows as it is, on one line.
fn plain(text: &str) -> String {
    let escape = |(at, c): (usize, char)| {
        let is_markup = "\\`*_[]<&~$".contains(c) || (at == 0 && "#>+-".contains(c));
        is_markup.then_some('\\').into_iter().chain([if c.is_control() { ' ' } else { c }])
    };
    text.char_indices().flat_map(escape).collect()
}
