//! Reading files and directories.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::git::{Commit, Mode, tree_id, under};
use super::prelude::*;
use super::reply::TEXT;
use super::trees::entries;

/// Larger files are listed with their size and no content.
pub const MAX_BLOB_SIZE: usize = 10 * 1024 * 1024;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/contents/*path", Scope::Repository, Need::Anyone, get),
    Route::new("GET ~/raw/*path", Scope::Repository, Need::Anyone, raw),
    Route::new("GET ~/media/*path", Scope::Repository, Need::Anyone, raw),
];

impl State {
    /// A file or a directory at `commit`, which `name` refers to.
    pub fn entry_json(
        &self,
        repo: Id,
        name: &str,
        commit: &Arc<Commit>,
        path: &str,
        with_content: bool,
    ) -> Value {
        let blob = commit.tree.get(path);
        let sha = blob.map_or_else(|| tree_id(&commit.tree, path), |blob| blob.sha.to_string());
        let last = commit.history().into_iter().find(|commit| commit.touches(path)).unwrap_or(commit);
        let is_branch = self.git(repo).is_ok_and(|git| git.branches.contains_key(name));
        let place =
            if is_branch { format!("branch/{}", escape(name)) } else { format!("commit/{}", commit.sha) };
        let (api, web, link) = (self.api_url(repo), self.web_url(repo), escape(path));
        let url = format!("{api}/contents/{link}?ref={}", escape(name));
        let (html_url, git_url) = (format!("{web}/src/{place}/{link}"), format!("{api}/git/blobs/{sha}"));
        let held = |mode| blob.filter(|blob| blob.mode == mode).map(|blob| &blob.content);
        let text = |mode| held(mode).map(|content| String::from_utf8_lossy(content));
        let content = held(Mode::File).filter(|_| with_content).map(|content| {
            if content.len() > MAX_BLOB_SIZE { String::new() } else { STANDARD.encode(content) }
        });
        let fields = json!({
            "name": path.rsplit('/').next(), "path": path, "sha": sha, "last_commit_sha": last.sha,
            "type": blob.map_or("dir", |blob| blob.mode.into()),
            "size": held(Mode::File).or(held(Mode::Symlink)).map_or(0, |content| content.len()),
            "encoding": content.as_ref().map(|_| "base64"), "content": content, "target": text(Mode::Symlink),
            "url": url, "html_url": html_url, "git_url": git_url,
            "download_url": blob.map(|_| format!("{web}/raw/{place}/{link}")),
            "submodule_git_url": text(Mode::Submodule), "_links": {"self": url, "git": git_url, "html": html_url},
        });
        joined([fields, self.since(Version::V15, || json!({"last_commit_when": last.time}))])
    }
}

fn get(state: &mut State, call: &Call) -> Outcome {
    let repo = state.repos.get(call.repo)?;
    if repo.git.is_empty() {
        return Ok(Reply::ok(json!([])));
    }
    let (name, path) = (call.query("ref").unwrap_or(&repo.default_branch), call.param("path"));
    let commit = state.commit_at(call.repo, Some(name))?;
    if commit.tree.contains_key(path) {
        return Ok(Reply::ok(state.entry_json(call.repo, name, commit, path, true)));
    }
    if !path.is_empty() && under(&commit.tree, path).next().is_none() {
        return Err(Reply::not_found());
    }
    let view = |(child, _)| {
        let child = format!("{path}/{child}");
        state.entry_json(call.repo, name, commit, child.trim_start_matches('/'), false)
    };
    Ok(Reply::ok(entries(&commit.tree, path, false).into_iter().map(view).collect::<Value>()))
}

fn raw(state: &mut State, call: &Call) -> Outcome {
    let (git, whole) = (state.git(call.repo)?, call.param("path"));
    // Without `ref`, a path that starts with the name of a ref is read at that ref.
    let leading_ref = whole.match_indices('/').filter(|_| call.query("ref").is_none()).find_map(|(at, _)| {
        let (name, path) = whole.split_at_checked(at)?;
        Some((git.resolve(name).ok()?, path.trim_start_matches('/')))
    });
    let (commit, path) = match leading_ref {
        Some(found) => found,
        None => (state.commit_at(call.repo, call.query("ref"))?, whole),
    };
    let blob =
        commit.tree.get(path).filter(|blob| blob.mode != Mode::Submodule).ok_or_else(Reply::not_found)?;
    let content_type = if blob.is_binary() { "application/octet-stream" } else { TEXT };
    let kind: &str = blob.mode.into();
    Ok(Reply::ranged(call, content_type, blob.content.clone())
        .with("etag", format!("\"{}\"", blob.sha))
        .with("x-gitea-object-type", kind)
        .with("x-forgejo-object-type", kind))
}
