//! Submitting a review, with inline comments.

use std::collections::HashMap;

use super::comments::require_text;
use super::diffs::Sections;
use super::lookup::unknown;
use super::prelude::*;
use crate::domain::forgejo::diff::{Hunk, hunk_header};
use crate::domain::forgejo::or_default;

pub const PENDING: &str = "PENDING";
const RANGES_LISTED: usize = 20;

pub fn tools() -> Vec<Entry> {
    vec![Entry::write::<CreateReview>()]
}

/// Approve, request changes on or comment on a pull request, optionally with inline comments.
#[derive(Deserialize, JsonSchema)]
struct CreateReview {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
    /// The whole head.sha that was reviewed
    expected_head_sha: Sha,
    event: Event,
    body: Body,
    #[serde(default)]
    #[schemars(length(max = 100))]
    comments: Vec<InlineComment>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
enum Event {
    Comment,
    Approved,
    RequestChanges,
}

#[derive(Deserialize, JsonSchema)]
struct InlineComment {
    path: FilePath,
    /// A line of the file that the diff shows
    line: Id,
    /// Default new
    #[serde(default)]
    side: Side,
    body: Body,
}

#[derive(
    Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Side {
    #[default]
    New,
    Old,
}

/// An inline comment as it reads back. The position on the other side is 0.
#[derive(Deserialize)]
pub struct PostedComment {
    pub id: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub path: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    #[serde(default, deserialize_with = "or_default")]
    pub position: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub original_position: u64,
    pub commit_id: Option<String>,
    /// The diff as it was reviewed, up to the comment's line.
    pub diff_hunk: Option<String>,
    pub user: Option<Person>,
    pub resolver: Option<Person>,
    pub created_at: Option<String>,
}

impl PostedComment {
    /// What the comments of one thread share.
    pub fn place(&self) -> (&str, u64, Side) {
        match self.original_position {
            0 => (&self.path, self.position, Side::New),
            line => (&self.path, line, Side::Old),
        }
    }
}

impl InlineComment {
    fn line_on(&self, side: Side) -> u64 {
        if self.side == side { self.line.get() } else { 0 }
    }

    fn to_json(&self) -> serde_json::Value {
        let (new, old) = (self.line_on(Side::New), self.line_on(Side::Old));
        json!({"path": self.path, "body": self.body, "new_position": new, "old_position": old})
    }

    /// Forgejo 15 and later number a line as it was in the commit that last changed it, and name that commit.
    fn is(&self, posted: &PostedComment, head: &str) -> bool {
        let (path, line, side) = posted.place();
        let is_renumbered = posted.commit_id.as_ref().is_some_and(|commit| is_sha(commit) && commit != head);
        (path, side, &*posted.body) == (&*self.path, self.side, &*self.body)
            && (line == self.line.get() || is_renumbered)
    }
}

impl WriteTool for CreateReview {
    const SPEC: Spec = Spec::new("create_review", Toolset::Core, &[WRITE_REPOSITORY]);
    type Output = Review;

    fn route(&self) -> Route {
        self.repo.reviews(self.index).post()
    }

    fn validate(&self) -> Result<()> {
        if self.event == Event::RequestChanges || (self.event == Event::Comment && self.comments.is_empty()) {
            require_text("body", &self.body)?;
        }
        let mut comments = self.comments.iter().enumerate();
        comments.try_for_each(|(at, comment)| require_text(&format!("comments[{at}].body"), &comment.body))
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Review>> {
        let (pull, earlier, placed) = futures_util::join!(
            forge.get::<Pull>(self.repo.pull(self.index)),
            forge.all::<Review>(self.route()),
            when(!self.comments.is_empty(), self.require_lines_in_diff(*forge)),
        );
        let (pull, earlier) = (pull?, earlier?);
        pull.require_head(&self.expected_head_sha)?;
        Reason::Conflict.unless(
            pull.is_open() || self.event == Event::Comment,
            || "The pull request is closed, so it can only be commented on.",
        )?;
        placed?;
        require_no_draft(*forge, &earlier).await?;

        let event: &str = self.event.into();
        let comments: Vec<_> = self.comments.iter().map(InlineComment::to_json).collect();
        let body = json!({"event": event, "body": self.body, "commit_id": self.expected_head_sha, "comments": comments});
        let read_back = async |ack: Option<Review>| {
            let Some(posted) = ack else { return self.look_for_review(*forge, &earlier).await };
            let route = self.route().segment(posted.id);
            let inline =
                when(!self.comments.is_empty(), forge.list::<PostedComment>(route.clone().at("comments")));
            let (review, inline) = try_join!(forge.get::<Review>(route), inline)?;
            Ok(self.verdict(Some(review)).check_given("comments", inline, |_, posted| {
                self.comments
                    .iter()
                    .all(|comment| posted.iter().any(|posted| comment.is(posted, &self.expected_head_sha)))
            }))
        };
        // The comments are stored in a draft first, which stays if submitting it is refused.
        forge.apply(Mutation::create(self.route()).json(body).half_applies(), read_back).await
    }
}

impl CreateReview {
    fn verdict(&self, review: Option<Review>) -> Verdict<Review> {
        Verdict::found(review)
            .check("event", |seen| seen.state == <&str>::from(self.event))
            .check("body", |seen| seen.body.trim() == self.body.trim())
            .check("expected_head_sha", |seen| is(&seen.commit_id, &self.expected_head_sha))
    }

    async fn look_for_review(&self, forge: Reader<'_>, earlier: &[Review]) -> Result<Verdict<Review>> {
        let is_ours = |review: &Review| {
            let alike = review.state == <&str>::from(self.event) && review.body.trim() == self.body.trim();
            (alike || review.state == PENDING) && !earlier.iter().any(|known| known.id == review.id)
        };
        Ok(self
            .verdict(forge.all::<Review>(self.route()).await?.into_iter().rfind(is_ours))
            .touched(|_| true))
    }

    /// Forgejo accepts a comment on any line of any path, and then shows it nowhere.
    async fn require_lines_in_diff(&self, forge: Reader<'_>) -> Result<()> {
        let mut sections = Sections::of(forge.download(self.repo.pull_diff(self.index), 0).await?.lines());
        let (mut files, mut current) = (HashMap::<String, Vec<Hunk>>::new(), None);
        while let Some((piece, file)) = sections.next().await? {
            if let Some(file) = file {
                let commented = self.comments.iter().any(|comment| *comment.path == file.new);
                current = commented.then(|| file.new.clone());
                files.entry(file.new).or_default();
            } else if let Some(hunks) =
                current.as_ref().filter(|_| piece.starts_line).and_then(|path| files.get_mut(path))
            {
                hunks.extend(hunk_header(&piece.bytes));
            }
        }
        for (at, comment) in self.comments.iter().enumerate() {
            let Some(hunks) = files.get(&*comment.path) else {
                let failure = unknown("changed file", &comment.path, files.keys().map(String::as_str));
                return Err(Reason::ValidationFailed.because(failure.message));
            };
            let shown =
                hunks.iter().map(|hunk| if comment.side == Side::New { &hunk.new } else { &hunk.old });
            if !shown.clone().any(|range| range.contains(&comment.line.get())) {
                let shown = shown.filter(|range| !range.is_empty()).take(RANGES_LISTED);
                let shown: Vec<_> = shown.map(|range| format!("{}-{}", range.start(), range.end())).collect();
                let shown = if shown.is_empty() { "none".to_owned() } else { shown.join(", ") };
                let rule = format!(
                    "is not in the diff. Valid lines of {:?} on the {} side: {shown}",
                    &*comment.path, comment.side
                );
                return Err(invalid(&format!("comments[{at}].line"), &rule));
            }
        }
        Ok(())
    }
}

/// A new review would take over the caller's pending one, and publish its draft comments.
pub async fn require_no_draft(forge: Reader<'_>, reviews: &[Review]) -> Result<()> {
    let drafts: Vec<_> = reviews.iter().filter(|review| review.state == PENDING).collect();
    // Only an administrator is shown other users' drafts. If we cannot tell whose one is, it may be ours.
    let me = when(!drafts.is_empty(), forge.get::<User>(Route::api("user"))).await;
    let me = forge.optional("whose draft review this is", me)?.flatten();
    let is_mine = |draft: &&Review| {
        me.as_ref().zip(draft.user.as_ref()).is_none_or(|(me, user)| me.login == user.login)
    };
    match drafts.into_iter().find(is_mine) {
        Some(draft) => Err(Reason::Conflict
            .because("You have a pending draft review here, which this would publish. Submit or discard it on the web.")
            .with("id", draft.id)),
        None => Ok(()),
    }
}
