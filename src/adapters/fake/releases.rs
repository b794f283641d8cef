//! Releases.

use super::git::Tag;
use super::prelude::*;
use super::refs::check_ref_name;
use super::state::update;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/releases", Scope::Repository, Need::Anyone, list),
    Route::new("POST ~/releases", Scope::Repository, Need::Writer, create),
    Route::new("GET ~/releases/latest", Scope::Repository, Need::Anyone, latest),
    Route::new("GET ~/releases/tags/:tag", Scope::Repository, Need::Anyone, get),
    Route::new("DELETE ~/releases/tags/:tag", Scope::Repository, Need::Writer, delete),
    Route::new("GET ~/releases/:id", Scope::Repository, Need::Anyone, get),
    Route::new("PATCH ~/releases/:id", Scope::Repository, Need::Writer, edit),
    Route::new("DELETE ~/releases/:id", Scope::Repository, Need::Writer, delete),
];

#[derive(Clone, Default)]
pub struct Release {
    id: Id,
    pub repo: Id,
    author: Id,
    tag: String,
    target: String,
    name: String,
    body: String,
    draft: bool,
    prerelease: bool,
    created: Timestamp,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    tag_name: String,
    target_commitish: String,
    name: String,
    body: String,
    draft: Option<bool>,
    prerelease: Option<bool>,
}

impl Release {
    /// Empty text means "keep", so no text can be erased.
    fn amended(mut self, form: Form) -> Self {
        let given = |text: String| (!text.is_empty()).then_some(text);
        update(&mut self.tag, given(form.tag_name));
        update(&mut self.target, given(form.target_commitish));
        update(&mut self.name, given(form.name));
        update(&mut self.body, given(form.body));
        update(&mut self.draft, form.draft);
        update(&mut self.prerelease, form.prerelease);
        self
    }

    fn has_tag(&self, tag: &str) -> bool {
        self.tag.to_lowercase() == tag.to_lowercase()
    }

    fn is_visible(&self, call: &Call) -> bool {
        self.repo == call.repo && (!self.draft || call.can_write())
    }
}

impl State {
    pub fn release_tagged(&self, repo: Id, tag: &str) -> Outcome<&Release> {
        self.releases.find(|release| release.repo == repo && release.has_tag(tag))
    }

    /// A draft has no tag until it is published; a tag that exists stays where it is.
    fn ensure_tag(&mut self, call: &Call, release: &Release) -> Outcome<()> {
        if release.draft || self.git(call.repo)?.tag(&release.tag).is_ok() {
            return Ok(());
        }
        check_ref_name("TagName", &release.tag)?;
        let unknown = |_| Reply::error(404, format!("target \"{}\" not found", release.target));
        let commit = self.commit_at(call.repo, Some(&release.target)).map_err(unknown)?.clone();
        self.add_tag(call, Tag { name: release.tag.clone(), commit, message: String::new() })
    }

    fn release_json(&self, release: &Release) -> Value {
        let url = format!("{}/releases/{}", self.api_url(release.repo), release.id);
        let fields = json!({
            "id": release.id, "tag_name": release.tag, "target_commitish": release.target, "name": release.name,
            "body": release.body, "url": url, "upload_url": format!("{url}/assets"), "hide_archive_links": false,
            "html_url": format!("{}/releases/tag/{}", self.web_url(release.repo), escape(&release.tag)),
            "draft": release.draft, "prerelease": release.prerelease, "created_at": release.created,
            "published_at": release.created, "author": self.user_json(release.author), "assets": [],
        });
        joined([fields, self.archive_links(release.repo, &release.tag)])
    }
}

fn addressed<'a>(state: &'a State, call: &Call) -> Outcome<&'a Release> {
    state.releases.find(|release| {
        release.is_visible(call) && (release.id == call.id("id") || release.has_tag(call.param("tag")))
    })
}

fn list(state: &mut State, call: &Call) -> Outcome {
    let fits = |filter, value| call.flag(filter).is_none_or(|wanted| wanted == value);
    let mut rows = state.releases.select(|row| {
        row.is_visible(call) && fits("draft", row.draft) && fits("pre-release", row.prerelease)
    });
    rows.reverse();
    Ok(Page::of(state, call, rows).linked(|release| state.release_json(release)))
}

fn latest(state: &mut State, call: &Call) -> Outcome {
    let mut stable =
        state.releases.select(|release| release.repo == call.repo && !release.draft && !release.prerelease);
    Ok(Reply::ok(state.release_json(stable.pop().ok_or_else(Reply::not_found)?)))
}

fn get(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.release_json(addressed(state, call)?)))
}

fn create(state: &mut State, call: &Call) -> Outcome {
    let (mut form, repo) = (call.form::<Form>()?, state.repos.get(call.repo)?);
    required("TagName", &form.tag_name)?;
    if repo.git.is_empty() {
        return Err(Reply::error(422, "repo is empty"));
    }
    if state.release_tagged(call.repo, &form.tag_name).is_ok() {
        return Err(Reply::error(409, "Release has no Tag"));
    }
    // A tag that differs only in letter case gets the release.
    let twin = repo.git.tag_in_any_case(&form.tag_name).map(|tag| tag.name.clone());
    update(&mut form.tag_name, twin);
    let target =
        if repo.git.tag(&form.tag_name).is_ok() { String::new() } else { repo.default_branch.clone() };
    let (name, created) = (form.tag_name.clone(), state.now);
    let release = Release { repo: call.repo, author: call.doer, target, name, created, ..Release::default() }
        .amended(form);
    state.ensure_tag(call, &release)?;
    let id = state.releases.insert(|id| Release { id, ..release });
    Ok(Reply::created(state.release_json(state.releases.get(id)?)))
}

fn edit(state: &mut State, call: &Call) -> Outcome {
    let release = addressed(state, call)?.clone().amended(call.form()?);
    state.ensure_tag(call, &release).map_err(|_| Reply::error(500, "the release's tag cannot be created"))?;
    *state.releases.get_mut(call.id("id"))? = release;
    get(state, call)
}

/// The tag stays.
fn delete(state: &mut State, call: &Call) -> Outcome {
    let id = addressed(state, call)?.id;
    state.releases.delete(|release| release.id == id);
    Ok(Reply::empty(204))
}
