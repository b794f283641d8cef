//! The comments of issues and pull requests.

use super::deletion::{Deleted, delete_item};
use super::prelude::*;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::read::<ListComments>(),
        Entry::read::<GetComment>(),
        Entry::write::<CreateComment>(),
        Entry::write::<UpdateComment>(),
        Entry::write::<DeleteComment>(),
    ]
}

fn with_hash(comment: Comment) -> Comment {
    Comment { body_sha256: Some(BodyHash::of(&comment.body).to_string()), ..comment }
}

pub fn require_text(name: &str, body: &str) -> Result<()> {
    if body.trim().is_empty() { Err(invalid(name, "must not be blank")) } else { Ok(()) }
}

/// For text that git stores.
pub fn require_no_nul(name: &str, text: &str) -> Result<()> {
    if text.contains('\0') {
        Err(invalid(name, "holds a NUL character, which git does not allow"))
    } else {
        Ok(())
    }
}

async fn comments_of(forge: Reader<'_>, repo: &Repo, index: Id) -> Result<Vec<Comment>> {
    match forge.list(repo.issue(index).at("comments")).await {
        // Some servers answer 500 for an issue that does not exist.
        Err(failure) if failure.reason == Reason::UpstreamError => {
            forge.get::<IgnoredAny>(repo.issue(index)).await.and(Err(failure))
        }
        comments => comments,
    }
}

/// The start of a thread, for a tool's `include`.
pub async fn first_comments(forge: Reader<'_>, repo: &Repo, index: Id) -> Result<Window<Comment>> {
    Ok(Windowing::new(0, MAX_LIMIT).slice(comments_of(forge, repo, index).await?))
}

#[derive(Serialize)]
pub struct Posted<T> {
    #[serde(flatten)]
    pub comment: Comment,
    #[serde(skip)]
    pub beside: T,
}

/// Posts a comment, and runs `beside` together with its read-back.
pub async fn post_comment<T>(
    forge: Writer<'_>,
    repo: &Repo,
    index: Id,
    body: &str,
    beside: impl Future<Output = Result<T>>,
) -> Result<Verified<Posted<T>>> {
    let route = repo.issue(index).at("comments");
    let mutation = Mutation::create(route.clone().post()).json(json!({"body": body})).covering(&["comment"]);
    let find = async |ack: Option<Comment>| match ack {
        Some(posted) => forge.get(repo.comment(posted.id)).await.map(Some),
        None => {
            let is_ours =
                |comment: &Comment| comment.body == body && forge.is_new(comment.created_at.as_deref());
            // A thread comes whole, however long, so it is worth a request to learn the server's time.
            when(forge.began().is_none(), forge.get::<IgnoredAny>(repo.issue(index))).await?;
            let route = route.query_given("since", forge.began());
            Ok(forge.list::<Comment>(route).await?.into_iter().rfind(is_ours))
        }
    };
    let read_back = async |ack| {
        let (comment, beside) = try_join!(find(ack), beside)?;
        Ok(Verdict::found(comment)
            .check("body", |seen| seen.body == body)
            .map(|comment| Posted { comment, beside }))
    };
    forge.apply(mutation, read_back).await
}

/// List the comments of an issue or pull request, oldest first.
#[derive(Deserialize, JsonSchema)]
struct ListComments {
    #[serde(flatten)]
    repo: Repo,
    /// Issue or pull request number
    index: Id,
    #[serde(flatten)]
    window: Windowing,
}

impl ReadTool for ListComments {
    const SPEC: Spec = Spec::new("list_comments", Toolset::Core, &[READ_ISSUE]);
    type Output = Window<Comment>;

    fn route(&self) -> Route {
        self.repo.issue(self.index).at("comments")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Window<Comment>> {
        Ok(self.window.slice(comments_of(forge, &self.repo, self.index).await?))
    }
}

/// Get one comment, with the body_sha256 that editing or deleting it needs.
#[derive(Deserialize, JsonSchema)]
struct GetComment {
    #[serde(flatten)]
    repo: Repo,
    id: Id,
    /// body_next_offset of a cut body
    body_offset: Option<usize>,
}

impl ReadTool for GetComment {
    const SPEC: Spec = Spec::new("get_comment", Toolset::Core, &[READ_ISSUE]);
    type Output = Partial<Comment>;

    fn route(&self) -> Route {
        self.repo.comment(self.id)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Partial<Comment>> {
        let comment = with_hash(forge.get(self.route()).await?);
        Partial::from_offset(forge, comment, |comment| &mut comment.body, self.body_offset)
    }
}

/// Comment on an issue or pull request.
#[derive(Deserialize, JsonSchema)]
struct CreateComment {
    #[serde(flatten)]
    repo: Repo,
    /// Issue or pull request number
    index: Id,
    /// Markdown, up to 128 KiB
    body: Body,
}

impl WriteTool for CreateComment {
    const SPEC: Spec = Spec::new("create_comment", Toolset::Core, &[WRITE_ISSUE]);
    type Output = Comment;

    fn route(&self) -> Route {
        self.repo.issue(self.index).at("comments").post()
    }

    fn validate(&self) -> Result<()> {
        require_text("body", &self.body)
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Comment>> {
        // Some servers answer 500 for an issue that does not exist, which would leave the outcome in doubt.
        forge.get::<IgnoredAny>(self.repo.issue(self.index)).await?;
        let posted = post_comment(forge, &self.repo, self.index, &self.body, async { Ok(()) }).await?;
        Ok(posted.map(|posted| with_hash(posted.comment)))
    }
}

/// Replace a comment's body.
#[derive(Deserialize, JsonSchema)]
struct UpdateComment {
    #[serde(flatten)]
    repo: Repo,
    id: Id,
    body: Body,
    /// From get_comment
    expected_body_sha256: BodyHash,
}

impl WriteTool for UpdateComment {
    const SPEC: Spec = Spec::new("update_comment", Toolset::Core, &[WRITE_ISSUE]);
    type Output = Comment;

    fn route(&self) -> Route {
        self.repo.comment(self.id).patch()
    }

    fn validate(&self) -> Result<()> {
        require_text("body", &self.body)
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Comment>> {
        self.expected_body_sha256.require(&forge.get::<Comment>(self.route()).await?.body)?;
        let read_back = async |_: Option<IgnoredAny>| {
            let comment = with_hash(forge.get(self.route()).await?);
            Ok(Verdict::of(comment).check("body", |seen| seen.body == *self.body))
        };
        forge.apply(Mutation::change(self.route()).json(json!({"body": self.body})), read_back).await
    }
}

/// Delete a comment for good.
#[derive(Deserialize, JsonSchema)]
struct DeleteComment {
    #[serde(flatten)]
    repo: Repo,
    id: Id,
    /// From get_comment
    expected_body_sha256: BodyHash,
}

impl WriteTool for DeleteComment {
    const SPEC: Spec = Spec::new("delete_comment", Toolset::Core, &[WRITE_ISSUE])
        .destructive("delete comment {owner}/{repo}#{id}");
    type Output = Deleted;

    fn route(&self) -> Route {
        self.repo.comment(self.id).delete()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Deleted>> {
        self.expected_body_sha256.require(&forge.get::<Comment>(self.route()).await?.body)?;
        delete_item(forge, self.route(), self.id).await
    }
}
