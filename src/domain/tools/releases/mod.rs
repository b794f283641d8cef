//! The `releases` toolset: releases, tags and release notes.

mod notes;
mod publishing;
mod tags;

use super::prelude::*;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::read::<ListReleases>(),
        Entry::read::<GetRelease>(),
        Entry::read::<notes::GenerateReleaseNotes>(),
        Entry::write::<publishing::CreateRelease>(),
        Entry::write::<publishing::UpdateRelease>(),
        Entry::write::<publishing::DeleteRelease>(),
        Entry::read::<tags::ListTags>(),
        Entry::write::<tags::CreateTag>(),
    ]
}

#[skip_serializing_none]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Release {
    id: Id,
    #[serde(rename(deserialize = "tag_name"))]
    tag: String,
    name: Option<String>,
    #[serde(rename(deserialize = "target_commitish"))]
    target: Option<String>,
    draft: Option<bool>,
    prerelease: Option<bool>,
    published_at: Option<String>,
    author: Option<Person>,
    html_url: Option<String>,
    assets: Option<Vec<Asset>>,
    body: Option<String>,
}

#[skip_serializing_none]
#[derive(Deserialize, Serialize, JsonSchema)]
struct Asset {
    name: Option<String>,
    size: Option<u64>,
    browser_download_url: Option<String>,
}

/// With no tag, the newest release that is neither a draft nor a prerelease.
fn release_at(repo: &Repo, tag: Option<&str>) -> Route {
    tag.map_or_else(|| repo.at("releases/latest"), |tag| repo.at("releases/tags").segment(tag))
}

async fn read_release(forge: Reader<'_>, repo: &Repo, tag: Option<&str>) -> Result<Release> {
    let which = tag.map_or("published release".into(), |tag| format!("release with the tag {tag:?}"));
    let message = format!("{repo} has no {which}, or this credential cannot see it. See list_releases.");
    let found = forge.get::<Release>(release_at(repo, tag)).await;
    let release = found.map_err(|failure| failure.reworded(Reason::NotFound, message))?;
    // The server ignores letter case here, and git does not.
    Reason::NotFound.unless(tag.is_none_or(|tag| tag == release.tag), || {
        format!("{repo} has no {which}, but has one with the tag {:?}.", release.tag)
    })?;
    Ok(release)
}

/// List releases, newest first, without their notes. Writers see drafts too.
#[derive(Deserialize, JsonSchema)]
struct ListReleases {
    #[serde(flatten)]
    repo: Repo,
    #[serde(flatten)]
    paging: Paging,
}

impl ReadTool for ListReleases {
    const SPEC: Spec = Spec::new("list_releases", Toolset::Releases, &[READ_REPOSITORY]);
    type Output = Page<Release>;

    fn route(&self) -> Route {
        self.repo.at("releases")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<Release>> {
        let page = forge.page(self.route(), self.paging).await?;
        Ok(page.map(|release: Release| Release { assets: None, body: None, ..release }))
    }
}

/// Get a release with its notes and assets.
#[derive(Deserialize, JsonSchema)]
struct GetRelease {
    #[serde(flatten)]
    repo: Repo,
    /// Default the latest release
    tag: Option<RefName>,
    /// body_next_offset of a cut body
    body_offset: Option<usize>,
}

impl ReadTool for GetRelease {
    const SPEC: Spec = Spec::new("get_release", Toolset::Releases, &[READ_REPOSITORY]);
    type Output = Partial<Release>;

    fn route(&self) -> Route {
        release_at(&self.repo, self.tag.as_deref())
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Partial<Release>> {
        let release = read_release(forge, &self.repo, self.tag.as_deref()).await?;
        Partial::from_offset(forge, release, |release| release.body.get_or_insert_default(), self.body_offset)
    }
}
