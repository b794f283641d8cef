//! Git tags.

use crate::domain::tools::code::history::{CommitRef, resolve};
use crate::domain::tools::code::refs::require_room_for_tag;
use crate::domain::tools::comments::require_no_nul;
use crate::domain::tools::prelude::*;

/// A file's name has 255 bytes, and git adds `.lock`.
const MAX_TAG_BYTES: usize = 250;
/// The server gives git the message as one argument, of 128 KiB with our newline and a final NUL.
const MAX_MESSAGE_BYTES: usize = 128 * 1024 - 2;

#[derive(Deserialize)]
pub struct RawTag {
    name: String,
    /// A lightweight tag shows its commit's message.
    message: Option<String>,
    pub commit: CommitRef,
}

#[derive(Serialize, JsonSchema)]
pub struct Tag {
    name: String,
    commit_sha: String,
}

impl From<RawTag> for Tag {
    fn from(raw: RawTag) -> Self {
        Self { name: raw.name, commit_sha: raw.commit.sha }
    }
}

pub async fn find_tag(forge: Reader<'_>, repo: &Repo, name: &str) -> Result<Option<RawTag>> {
    forge.find(repo.at("tags").segments(name)).await
}

pub fn require_storable(tag: &str) -> Result<()> {
    if tag.len() > MAX_TAG_BYTES { Err(invalid("tag", "must be at most 250 bytes")) } else { Ok(()) }
}

/// List git tags, newest first, each with its commit.
#[derive(Deserialize, JsonSchema)]
pub struct ListTags {
    #[serde(flatten)]
    repo: Repo,
    #[serde(flatten)]
    paging: Paging,
}

impl ReadTool for ListTags {
    const SPEC: Spec = Spec::new("list_tags", Toolset::Releases, &[READ_REPOSITORY]);
    type Output = Page<Tag>;

    fn route(&self) -> Route {
        self.repo.at("tags")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<Tag>> {
        Ok(forge.page::<RawTag>(self.route(), self.paging).await?.map(Tag::from))
    }
}

/// Create a git tag with no release. create_release makes its own tag.
#[derive(Deserialize, JsonSchema)]
pub struct CreateTag {
    #[serde(flatten)]
    repo: Repo,
    tag: TagName,
    /// Branch, tag or commit; default branch if absent
    target: Option<RefName>,
    /// Makes it an annotated tag
    message: Option<Body>,
}

/// Git tidies the blank space in a tag's message.
fn has_same_words(a: &str, b: &str) -> bool {
    a.split_whitespace().eq(b.split_whitespace())
}

impl WriteTool for CreateTag {
    const SPEC: Spec = Spec::new("create_tag", Toolset::Releases, &[WRITE_REPOSITORY]);
    type Output = Tag;

    fn route(&self) -> Route {
        self.repo.at("tags").post()
    }

    fn validate(&self) -> Result<()> {
        require_storable(&self.tag)?;
        let message = self.message.as_deref().unwrap_or_default();
        if message.lines().any(|line| line.starts_with('#')) {
            Err(invalid("message", "has a line that starts with #, which git would drop. Indent it"))
        } else if message.len() > MAX_MESSAGE_BYTES {
            Err(invalid("message", "must be under 128 KiB; shorten it"))
        } else {
            require_no_nul("message", message)
        }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Tag>> {
        let find = || find_tag(*forge, &self.repo, &self.tag);
        let (sha, existing, ()) = try_join!(
            resolve(*forge, &self.repo, self.target.as_deref()),
            find(),
            require_room_for_tag(*forge, &self.repo, &self.tag),
        )?;
        if let Some(tag) = existing {
            return Err(Reason::Conflict
                .because("That tag already exists.")
                .with("commit_sha", tag.commit.sha));
        }
        let read_back = async |_: Option<IgnoredAny>| {
            Ok(Verdict::found(find().await?)
                .check("target", |seen| seen.commit.sha == sha)
                .check_given("message", self.message.as_deref(), |seen, message| {
                    has_same_words(seen.message.as_deref().unwrap_or_default(), message)
                })
                .map(Tag::from))
        };
        let message = self.message.as_deref().unwrap_or_default();
        // The server refuses, with a 500, an argument that looks like an option. Git drops a blank first line.
        let message = [if message.starts_with('-') { "\n" } else { "" }, message].concat();
        let body = json!({"tag_name": self.tag, "target": sha, "message": message});
        forge.apply(Mutation::create(self.route()).json(body), read_back).await
    }
}
