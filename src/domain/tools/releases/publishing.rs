//! Making, changing and deleting releases.

use super::tags::{find_tag, require_storable};
use super::{Release, read_release, release_at};
use crate::domain::tools::code::history::resolve;
use crate::domain::tools::code::refs::require_room_for_tag;
use crate::domain::tools::deletion::{Deleted, delete_item};
use crate::domain::tools::issue_fields::nothing_to_change;
use crate::domain::tools::prelude::*;

// For `#[serde(flatten)]`, in the arguments and in the request alike.
#[skip_serializing_none]
#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
struct ReleaseFields {
    /// The title
    name: Option<Title>,
    /// The notes, in Markdown
    body: Option<Body>,
    draft: Option<bool>,
    prerelease: Option<bool>,
}

impl ReleaseFields {
    fn verdict(&self, seen: Option<Release>) -> Verdict<Release> {
        Verdict::found(seen)
            .check_given("name", self.name.as_deref(), |seen, name| is(&seen.name, name))
            .check_given("body", self.body.as_deref(), |seen, body| is(&seen.body, body))
            .check_given("draft", self.draft, |seen, draft| seen.draft == Some(draft))
            .check_given("prerelease", self.prerelease, |seen, early| seen.prerelease == Some(early))
    }
}

/// Publish a release, or save a draft. Publishing makes the tag if it does not exist.
#[derive(Deserialize, JsonSchema)]
pub struct CreateRelease {
    #[serde(flatten)]
    repo: Repo,
    tag: TagName,
    /// Branch or commit for a new tag; default branch if absent
    target: Option<RefName>,
    #[serde(flatten)]
    fields: ReleaseFields,
}

#[derive(Serialize)]
struct NewRelease<'a> {
    tag_name: &'a str,
    target_commitish: &'a str,
    #[serde(flatten)]
    fields: &'a ReleaseFields,
}

impl WriteTool for CreateRelease {
    const SPEC: Spec = Spec::new("create_release", Toolset::Releases, &[WRITE_REPOSITORY]);
    type Output = Release;

    fn route(&self) -> Route {
        self.repo.at("releases").post()
    }

    fn validate(&self) -> Result<()> {
        require_storable(&self.tag)
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Release>> {
        let find = || forge.find::<Release>(release_at(&self.repo, Some(&self.tag)));
        let tagged = async || Ok(find_tag(*forge, &self.repo, &self.tag).await?.map(|tag| tag.commit.sha));
        let (sha, existing, before, ()) = try_join!(
            resolve(*forge, &self.repo, self.target.as_deref()),
            find(),
            tagged(),
            require_room_for_tag(*forge, &self.repo, &self.tag),
        )?;
        if let Some(release) = existing {
            let message = format!("The tag {:?} already has a release. Use update_release.", release.tag);
            return Err(Reason::Conflict.because(message).with("id", release.id.get()));
        }
        // The server would keep the tag where it is, and say nothing.
        if let Some(elsewhere) = before.filter(|before| self.target.is_some() && *before != sha) {
            let message =
                "The tag exists, at another commit than `target`. Leave `target` out, or use a new tag.";
            return Err(Reason::Conflict.because(message).with("commit_sha", elsewhere));
        }

        let is_draft = self.fields.draft == Some(true);
        let read_back = async |_: Option<Release>| {
            let (release, tagged) = try_join!(find(), tagged())?;
            Ok(self
                .fields
                .verdict(release)
                .check("tag", |seen| seen.tag == *self.tag && (is_draft || tagged.is_some()))
                .check_given("target", self.target.as_deref(), |seen, target| match &tagged {
                    Some(tagged) => *tagged == sha,
                    None => is(&seen.target, target),
                }))
        };
        let target_commitish = self.target.as_deref().unwrap_or_default();
        let body = NewRelease { tag_name: &self.tag, target_commitish, fields: &self.fields };
        forge.apply(Mutation::create(self.route()).json(body), read_back).await
    }
}

/// Edit a release, or publish a draft with draft: false. Only what is given changes.
#[derive(Deserialize, JsonSchema)]
pub struct UpdateRelease {
    #[serde(flatten)]
    repo: Repo,
    tag: RefName,
    #[serde(flatten)]
    fields: ReleaseFields,
}

impl WriteTool for UpdateRelease {
    const SPEC: Spec = Spec::new("update_release", Toolset::Releases, &[WRITE_REPOSITORY]);
    type Output = Release;

    // The request's own path has the release's id, which only the preflight learns.
    fn route(&self) -> Route {
        self.repo.at("releases").patch()
    }

    fn validate(&self) -> Result<()> {
        if self.fields == ReleaseFields::default() { Err(nothing_to_change()) } else { Ok(()) }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Release>> {
        let (release, room) = futures_util::join!(
            read_release(*forge, &self.repo, Some(&self.tag)),
            when(self.fields.draft == Some(false), require_room_for_tag(*forge, &self.repo, &self.tag)),
        );
        let Release { id, draft, .. } = release?;
        // Publishing a draft makes its tag.
        if draft == Some(true) {
            room?;
        }
        forge.identify("id", id.get());
        let route = self.route().segment(id);
        let read_back =
            async |_: Option<IgnoredAny>| Ok(self.fields.verdict(Some(forge.get(route.clone()).await?)));
        forge.apply(Mutation::change(route.clone()).json(&self.fields), read_back).await
    }
}

/// Delete a release with its notes and assets. Its tag stays.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteRelease {
    #[serde(flatten)]
    repo: Repo,
    tag: RefName,
}

impl WriteTool for DeleteRelease {
    const SPEC: Spec = Spec::new("delete_release", Toolset::Releases, &[WRITE_REPOSITORY])
        .destructive("delete release {owner}/{repo} {tag}");
    type Output = Deleted;

    fn route(&self) -> Route {
        self.repo.at("releases").delete()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Deleted>> {
        let id = read_release(*forge, &self.repo, Some(&self.tag)).await?.id;
        forge.identify("id", id.get());
        delete_item(forge, self.route().segment(id), id).await
    }
}
