//! Branches and tags, and what moving one sets off.

use std::cmp::Reverse;
use std::sync::Arc;

use super::commits::unsigned;
use super::git::{Commit, Tag, object_id};
use super::prelude::*;
use super::workflows::Event;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/branches", Scope::Repository, Need::Anyone, list_branches),
    Route::new("POST ~/branches", Scope::Repository, Need::Writer, create_branch).locks(),
    Route::new("GET ~/branches/*name", Scope::Repository, Need::Anyone, get_branch),
    Route::new("DELETE ~/branches/*name", Scope::Repository, Need::Writer, delete_branch).locks(),
    Route::new("GET ~/git/refs/*start", Scope::Repository, Need::Anyone, list_refs),
    Route::new("GET ~/tags", Scope::Repository, Need::Anyone, list_tags),
    Route::new("POST ~/tags", Scope::Repository, Need::Writer, create_tag).locks(),
    Route::new("GET ~/tags/*name", Scope::Repository, Need::Anyone, get_tag),
    Route::new("DELETE ~/tags/*name", Scope::Repository, Need::Writer, delete_tag).locks(),
];

impl State {
    /// Moves or creates a branch; pull requests follow, and workflows start.
    pub fn push(&mut self, repo: Id, branch: &str, commit: &Arc<Commit>, doer: Id) -> Outcome<()> {
        let row = self.repos.get_mut(repo)?;
        if row.git.is_empty() {
            branch.clone_into(&mut row.default_branch);
        }
        row.git.set_branch(branch, commit);
        row.updated = self.now;
        self.trigger(&Event::push(repo, format!("refs/heads/{branch}"), commit, doer));
        self.open_pulls_on(repo, branch).into_iter().try_for_each(|pull| self.refresh_pull(pull, doer))
    }

    pub fn add_tag(&mut self, call: &Call, tag: Tag) -> Outcome<()> {
        let nested = self.git(call.repo)?.tags.iter().any(|other| are_nested(&other.name, &tag.name));
        if nested || tag.name.split('/').any(|part| part.len() > 250) {
            return Err(Reply::error(500, format!("cannot lock ref 'refs/tags/{}'", tag.name)));
        }
        if tag.message.starts_with('-') || tag.message.contains('\0') {
            return Err(Reply::error(500, "git command is broken"));
        }
        let event = Event::push(call.repo, format!("refs/tags/{}", tag.name), &tag.commit, call.doer);
        self.repos.get_mut(call.repo)?.git.tags.push(tag);
        self.trigger(&event);
        Ok(())
    }

    /// The commit that a ref names, or without one the default branch's.
    pub fn commit_at(&self, repo: Id, name: Option<&str>) -> Outcome<&Arc<Commit>> {
        let repo = self.repos.get(repo)?;
        repo.git.resolve(name.filter(|name| !matches!(*name, "" | "HEAD")).unwrap_or(&repo.default_branch))
    }

    pub fn remove_branch(&mut self, repo: Id, name: &str, doer: Id) -> Outcome<()> {
        let row = self.repos.get(repo)?;
        row.git.branch(name)?;
        if row.default_branch == name {
            return Err(Reply::error(403, "can not delete default branch"));
        }
        if self.rule_for(repo, name).is_some() {
            return Err(Reply::error(403, "branch protected"));
        }
        self.repos.get_mut(repo)?.git.branches.remove(name);
        self.open_pulls_on(repo, name).into_iter().try_for_each(|pull| self.mark_closed(pull, doer, true))
    }

    fn branch_json(&self, call: &Call, name: &str, commit: &Commit) -> Value {
        let rule = self.rule_for(call.repo, name);
        let person = json!({"name": self.login(commit.author), "email": self.email(commit.author), "username": self.login(commit.author)});
        json!({
            "name": name,
            "commit": {
                "id": commit.sha, "message": commit.message, "author": person, "committer": person,
                "url": format!("{}/commit/{}", self.web_url(call.repo), commit.sha), "verification": unsigned(),
                "timestamp": commit.time, "added": null, "removed": null, "modified": null,
            },
            "protected": rule.is_some(),
            "required_approvals": rule.map_or(0, |rule| rule.required_approvals),
            "enable_status_check": rule.is_some_and(|rule| rule.is_on("enable_status_check")),
            "status_check_contexts": rule.map_or(json!([]), |rule| json!(rule.contexts)),
            "user_can_push": self.may_push(call.doer, call.repo, name),
            "user_can_merge": self.may_merge(call.doer, call.repo, name),
            "effective_branch_protection_name": rule.filter(|_| call.access >= Access::Admin).map_or("", |rule| &rule.name),
        })
    }

    fn tag_json(&self, repo: Id, tag: &Tag) -> Value {
        let (id, message) = match tag.message.as_str() {
            "" => (tag.commit.sha.clone(), tag.commit.message.trim()),
            message => {
                (object_id("tag", format!("{} {}", tag.name, tag.commit.sha).as_bytes()), message.trim())
            }
        };
        let fields = json!({"name": tag.name, "message": message, "id": id, "commit": self.commit_link_json(repo, &tag.commit)});
        joined([fields, self.archive_links(repo, &tag.name)])
    }

    pub fn archive_links(&self, repo: Id, tag: &str) -> Value {
        let archive = format!("{}/archive/{}", self.web_url(repo), escape(tag));
        json!({
            "zipball_url": format!("{archive}.zip"), "tarball_url": format!("{archive}.tar.gz"),
            "archive_download_count": {"zip": 0, "tar_gz": 0},
        })
    }
}

/// The rules of `git check-ref-format`.
pub fn check_ref_name(field: &str, name: &str) -> Outcome<()> {
    required(field, name)?;
    let bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    let invalid = name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        || name.contains("..")
        || name.contains("@{")
        || name.ends_with('.')
        || name == "@"
        || name.split('/').any(bad_part);
    if invalid { Err(Reply::error(422, format!("[{field}]: GitRefName"))) } else { Ok(()) }
}

/// Git cannot keep a ref whose name is a folder of another's.
pub fn are_nested(one: &str, other: &str) -> bool {
    let nests =
        |outer: &str, inner: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
    nests(one, other) || nests(other, one)
}

/// All refs that start so, with no pages. None is a 404.
fn list_refs(state: &mut State, call: &Call) -> Outcome {
    let (git, api) = (state.git(call.repo)?, state.api_url(call.repo));
    let branches = git.branches.iter().map(|(name, commit)| (format!("heads/{name}"), commit));
    let refs = branches.chain(git.tags.iter().map(|tag| (format!("tags/{}", tag.name), &tag.commit)));
    let view = |(name, commit): (String, &Arc<Commit>)| {
        let object =
            json!({"type": "commit", "sha": commit.sha, "url": format!("{api}/git/commits/{}", commit.sha)});
        json!({"ref": format!("refs/{name}"), "url": format!("{api}/git/refs/{}", escape(&name)), "object": object})
    };
    let found: Vec<_> = refs.filter(|(name, _)| name.starts_with(call.param("start"))).map(view).collect();
    if found.is_empty() { Err(Reply::not_found()) } else { Ok(Reply::ok(found)) }
}

fn list_branches(state: &mut State, call: &Call) -> Outcome {
    let mut branches: Vec<_> = state.git(call.repo)?.branches.iter().collect();
    if branches.is_empty() {
        return Ok(Reply::ok(Value::Null).with("x-total-count", 0));
    }
    branches.sort_by_key(|(_, commit)| Reverse(commit.time));
    Ok(Page::of(state, call, branches).linked(|(name, commit)| state.branch_json(call, name, commit)))
}

fn get_branch(state: &mut State, call: &Call) -> Outcome {
    let name = call.param("name");
    Ok(Reply::ok(state.branch_json(call, name, state.git(call.repo)?.branch(name)?)))
}

fn create_branch(state: &mut State, call: &Call) -> Outcome {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Form {
        new_branch_name: String,
        old_branch_name: String,
        old_ref_name: String,
    }
    let Form { new_branch_name: name, old_branch_name, old_ref_name } = call.form()?;
    check_ref_name("BranchName", &name)?;
    let git = state.git(call.repo)?;
    if git.is_empty() {
        return Err(Reply::error(404, "Git Repository is empty."));
    }
    let start = match (old_ref_name.as_str(), old_branch_name.as_str()) {
        ("", "") => state.commit_at(call.repo, None)?,
        ("", branch) => git.branch(branch).map_err(|_| Reply::error(404, "The old branch does not exist"))?,
        (other, _) => git
            .resolve(other)
            .map_err(|_| Reply::error(500, format!("object does not exist [id: {other}]")))?,
    }
    .clone();
    if git.branches.contains_key(&name) {
        return Err(Reply::error(409, "The branch already exists."));
    }
    if git.branches.keys().any(|other| are_nested(other, &name)) {
        return Err(Reply::error(409, "The branch with the same name already exists."));
    }
    if git.tag(&name).is_ok() {
        return Err(Reply::error(409, "The branch with the same tag already exists."));
    }
    if !state.may_push(call.doer, call.repo, &name) {
        return Err(Reply::error(500, format!("Not allowed to push to protected branch {name}")));
    }
    state.push(call.repo, &name, &start, call.doer)?;
    Ok(Reply::created(state.branch_json(call, &name, &start)))
}

fn delete_branch(state: &mut State, call: &Call) -> Outcome {
    state.remove_branch(call.repo, call.param("name"), call.doer)?;
    Ok(Reply::empty(204))
}

fn list_tags(state: &mut State, call: &Call) -> Outcome {
    let tags = state.git(call.repo)?.tags.iter().rev().collect();
    Ok(Page::of(state, call, tags).linked(|tag| state.tag_json(call.repo, tag)))
}

fn get_tag(state: &mut State, call: &Call) -> Outcome {
    Ok(Reply::ok(state.tag_json(call.repo, state.git(call.repo)?.tag(call.param("name"))?)))
}

fn create_tag(state: &mut State, call: &Call) -> Outcome {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Form {
        tag_name: String,
        message: String,
        target: String,
    }
    let Form { tag_name: name, message, target } = call.form()?;
    check_ref_name("TagName", &name)?;
    let commit =
        state.commit_at(call.repo, Some(&target)).map_err(|_| Reply::error(404, "target not found"))?.clone();
    if state.git(call.repo)?.tag_in_any_case(&name).is_some() {
        return Err(Reply::error(409, format!("tag already exists [name: {name}]")));
    }
    let tag = Tag { name, commit, message };
    let reply = Reply::created(state.tag_json(call.repo, &tag));
    state.add_tag(call, tag)?;
    Ok(reply)
}

fn delete_tag(state: &mut State, call: &Call) -> Outcome {
    let name = call.param("name");
    state.git(call.repo)?.tag(name)?;
    if state.release_tagged(call.repo, name).is_ok() {
        return Err(Reply::error(409, "a tag attached to a release cannot be deleted directly"));
    }
    state.repos.get_mut(call.repo)?.git.tags.retain(|tag| tag.name != name);
    Ok(Reply::empty(204))
}
