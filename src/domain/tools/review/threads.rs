//! Inline comments, gathered from every review into the conversations that the web page shows.

use std::collections::BTreeMap;

use crate::domain::failure::Failure;
use crate::domain::forgejo::diff::{is_within, last_new_line};
use crate::domain::tools::comments::require_text;
use crate::domain::tools::prelude::*;
use crate::domain::tools::review_posts::{PENDING, PostedComment, Side, require_no_draft};

/// Each comment of the reviews that have any, with its review, oldest first.
async fn comments_of<'a>(
    forge: Reader<'_>,
    route: Route,
    reviews: &'a [Review],
) -> Result<Vec<(&'a Review, PostedComment)>> {
    let reviews: Vec<_> = reviews.iter().filter(|review| review.comments_count != Some(0)).collect();
    let routes = reviews.iter().map(|review| route.clone().segment(review.id).at("comments"));
    let lists = try_join_all(routes.map(|route| forge.list::<PostedComment>(route))).await?;
    let comments =
        reviews.into_iter().zip(lists).flat_map(|(review, list)| std::iter::repeat(review).zip(list));
    let mut comments: Vec<_> = comments.collect();
    comments.sort_by_key(|(_, comment)| comment.id);
    Ok(comments)
}

fn no_such_comment() -> Failure {
    Reason::NotFound.because("No inline comment of this pull request has that id. See list_review_threads.")
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct ThreadComment {
    id: u64,
    user: Option<Person>,
    created_at: Option<String>,
    body: String,
}

impl From<PostedComment> for ThreadComment {
    fn from(PostedComment { id, user, created_at, body, .. }: PostedComment) -> Self {
        Self { id, user, created_at, body }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Thread {
    path: String,
    line: u64,
    side: Side,
    resolved: bool,
    comments: Vec<Partial<ThreadComment>>,
}

/// List a pull request's inline comments as threads, by file and line, across all its reviews.
#[derive(Deserialize, JsonSchema)]
pub struct ListReviewThreads {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
    /// Leave out resolved threads
    #[serde(default)]
    unresolved: bool,
    /// Only this file or folder
    path: Option<FilePath>,
    /// Only its thread, from this comment on
    comment_id: Option<Id>,
    /// body_next_offset of that comment, if cut
    body_offset: Option<usize>,
    #[serde(flatten)]
    window: Windowing,
}

impl ReadTool for ListReviewThreads {
    const SPEC: Spec = Spec::new("list_review_threads", Toolset::Review, &[READ_REPOSITORY]);
    type Output = Window<Thread>;

    fn route(&self) -> Route {
        self.repo.reviews(self.index)
    }

    fn validate(&self) -> Result<()> {
        match self.comment_id {
            None if self.body_offset > Some(0) => Err(invalid("body_offset", "needs `comment_id`")),
            _ => Ok(()),
        }
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Window<Thread>> {
        let mut reviews = forge.all::<Review>(self.route()).await?;
        reviews.retain(|review| review.state != PENDING);
        let mut threads = BTreeMap::new();
        for (review, comment) in comments_of(forge, self.route(), &reviews).await? {
            let (path, line, side) = comment.place();
            // From Forgejo 15, the position is the line's number in the commit that last changed it.
            let hunk = comment
                .diff_hunk
                .as_deref()
                .filter(|_| side == Side::New && comment.commit_id != review.commit_id);
            let line = hunk.and_then(last_new_line).unwrap_or(line);
            // Resolving a thread marks its first comment.
            let resolved = comment.resolver.is_some();
            let first = Thread { path: path.to_owned(), line, side, resolved, comments: Vec::new() };
            let thread = threads.entry((path.to_owned(), line, side)).or_insert(first);
            let is_meant = self.comment_id.is_some_and(|id| id.get() == comment.id);
            // The rest of a body gets all the room.
            let follows = !thread.comments.is_empty() && self.body_offset <= Some(0);
            if self.comment_id.is_none() || is_meant || follows {
                let (comment, offset) = (ThreadComment::from(comment), self.body_offset.filter(|_| is_meant));
                thread.comments.push(Partial::from_offset(
                    forge,
                    comment,
                    |comment| &mut comment.body,
                    offset,
                )?);
            }
        }
        threads.retain(|_, thread| !thread.comments.is_empty());
        if self.comment_id.is_some() && threads.is_empty() {
            return Err(no_such_comment());
        }
        let is_wanted = |thread: &Thread| {
            !(self.unresolved && thread.resolved)
                && self.path.as_ref().is_none_or(|wanted| is_within(&thread.path, wanted))
        };
        Ok(self.window.slice(threads.into_values().filter(is_wanted).collect()))
    }
}

/// Reply in an inline thread of a pull request. For its main conversation, use create_comment.
#[derive(Deserialize, JsonSchema)]
pub struct CreateReviewReply {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
    /// Any comment of the thread, from list_review_threads
    comment_id: Id,
    body: Body,
}

/// On Gitea the new review, and on Forgejo the new comment.
#[derive(Deserialize)]
struct Acknowledged {
    id: u64,
}

impl CreateReviewReply {
    /// Each comment, after whether its review is published.
    async fn comments_in(&self, forge: Reader<'_>, reviews: &[Review]) -> Result<Vec<(bool, PostedComment)>> {
        let comments = comments_of(forge, self.route(), reviews).await?;
        Ok(comments.into_iter().map(|(review, comment)| (review.state != PENDING, comment)).collect())
    }

    async fn comments_in_new_review(&self, forge: Reader<'_>, id: u64) -> Result<Vec<(bool, PostedComment)>> {
        let route = self.route().segment(id);
        let (review, comments) =
            try_join!(forge.get::<Review>(route.clone()), forge.list(route.at("comments")))?;
        Ok(comments.into_iter().map(|comment| (review.state != PENDING, comment)).collect())
    }
}

impl WriteTool for CreateReviewReply {
    const SPEC: Spec = Spec::new("create_review_reply", Toolset::Review, &[WRITE_REPOSITORY]);
    type Output = ThreadComment;

    fn route(&self) -> Route {
        self.repo.reviews(self.index).post()
    }

    fn validate(&self) -> Result<()> {
        require_text("body", &self.body)
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<ThreadComment>> {
        let (reviews, server) = try_join!(forge.all::<Review>(self.route()), forge.server())?;
        let earlier = comments_of(*forge, self.route(), &reviews).await?;
        let is_meant = |(review, comment): &&(&Review, PostedComment)| {
            comment.id == self.comment_id.get() && review.state != PENDING
        };
        let (review, parent) = earlier.iter().find(is_meant).ok_or_else(no_such_comment)?;

        let (new, old) = (parent.position, parent.original_position);
        let reply = json!({"path": parent.path, "body": self.body, "new_position": new, "old_position": old});
        let mutation = if server.is_gitea() {
            require_no_draft(*forge, &reviews).await?;
            let body =
                json!({"event": "COMMENT", "body": "", "commit_id": review.commit_id, "comments": [reply]});
            Mutation::create(self.route()).json(body).half_applies()
        } else {
            Mutation::create(self.route().segment(review.id).at("comments")).json(reply)
        };
        let read_back = async |ack: Option<Acknowledged>| {
            let mut added = match (server.is_gitea(), &ack) {
                (false, _) => self.comments_in(*forge, std::slice::from_ref(*review)).await?,
                (true, Some(Acknowledged { id })) => self.comments_in_new_review(*forge, *id).await?,
                (true, None) => {
                    let mut now = forge.all::<Review>(self.route()).await?;
                    now.retain(|other| !reviews.iter().any(|known| known.id == other.id));
                    self.comments_in(*forge, &now).await?
                }
            };
            added.retain(|(_, comment)| !earlier.iter().any(|(_, known)| known.id == comment.id));
            let at = added.iter().position(|(_, comment)| comment.body == *self.body);
            let found =
                at.or((ack.is_some() && !added.is_empty()).then_some(0)).map(|at| added.swap_remove(at));
            found.iter().for_each(|(_, comment)| forge.identify("id", comment.id));
            Ok(Verdict::found(found)
                .check("comment_id", |(is_published, seen)| *is_published && seen.place() == parent.place())
                .check("body", |(_, seen)| seen.body == *self.body)
                .touched(|_| true)
                .map(|(_, comment)| comment.into()))
        };
        forge.apply(mutation, read_back).await
    }
}
