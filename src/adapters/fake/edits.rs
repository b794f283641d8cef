//! Committing changes to files.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::commits::unsigned;
use super::git::{Blob, Commit, Mode, Tree, under};
use super::prelude::*;
use super::refs::{are_nested, check_ref_name};

pub const ROUTES: &[Route] = &[
    Route::new("POST ~/contents", Scope::Repository, Need::Writer, change_files).locks(),
    Route::new("POST ~/contents/*path", Scope::Repository, Need::Writer, change_file).locks(),
    Route::new("PUT ~/contents/*path", Scope::Repository, Need::Writer, change_file).locks(),
    Route::new("DELETE ~/contents/*path", Scope::Repository, Need::Writer, change_file).locks(),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    branch: String,
    new_branch: String,
    message: String,
    files: Vec<Edit>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Edit {
    operation: String,
    path: String,
    content: String,
    sha: String,
    from_path: String,
}

impl Edit {
    fn source(&self) -> &str {
        if self.from_path.is_empty() { &self.path } else { &self.from_path }
    }

    fn apply(&self, tree: &mut Tree, version: Version, needs_sha: bool) -> Outcome<()> {
        let path = &self.path;
        let malformed = |part: &str| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git");
        if path.split('/').any(malformed) {
            return Err(Reply::error(
                422,
                format!("path contains a malformed path component [path: {path}]"),
            ));
        }
        match self.operation.as_str() {
            "create" => {}
            "update" | "delete" => self.take_source(tree, version, needs_sha)?,
            other => return Err(Reply::error(500, format!("invalid file operation: {other} {path}"))),
        }
        if self.operation == "delete" {
            return Ok(());
        }
        if tree.contains_key(path) {
            return Err(Reply::error(422, format!("repository file already exists [path: {path}]")));
        }
        let mut parents = path.match_indices('/').filter_map(|(at, _)| path.get(..at));
        if parents.any(|parent| tree.contains_key(parent)) || under(tree, path).next().is_some() {
            return Err(Reply::error(422, format!("path is invalid [path: {path}]")));
        }
        if version == Version::V11 && path.starts_with('-') {
            return Err(Reply::error(500, "git command is broken"));
        }
        // A rename that brings no content leaves an empty file.
        let content = STANDARD.decode(&self.content).map_err(|_| Reply::error(422, "illegal base64 data"))?;
        tree.insert(path.clone(), Blob::file(content.into()));
        Ok(())
    }

    fn take_source(&self, tree: &mut Tree, version: Version, needs_sha: bool) -> Outcome<()> {
        let missing =
            || Reply::error(500, format!("repository file does not exist [path: {}]", self.source()));
        let current = tree.remove(self.source()).ok_or_else(missing)?.sha;
        match self.sha.as_str() {
            "" if needs_sha => {
                Err(Reply::error(422, "a SHA or commit ID must be provided when updating a file"))
            }
            given if given.is_empty() || *given == *current => Ok(()),
            given => Err(Reply::error(
                if version == Version::V11 { 422 } else { 409 },
                format!("sha does not match [given: {given}, expected: {current}]"),
            )),
        }
    }
}

impl State {
    /// Makes one commit or none, and gives its branch.
    fn commit_edits(&mut self, call: &Call, form: &Form) -> Outcome<(String, Arc<Commit>)> {
        let repo = self.repos.get(call.repo)?;
        let source = if form.branch.is_empty() { &repo.default_branch } else { &form.branch };
        let target = if form.new_branch.is_empty() { source } else { &form.new_branch }.clone();
        check_ref_name("BranchName", &target)?;
        let parent = if repo.git.is_empty() { None } else { Some(repo.git.branch(source)?.clone()) };
        if target != *source && repo.git.branches.contains_key(&target) {
            return Err(Reply::error(422, format!("branch already exists [name: {target}]")));
        }
        let is_nested = repo.git.branches.keys().any(|other| are_nested(other, &target));
        if is_nested || source.starts_with('-') || form.message.contains('\0') {
            return Err(Reply::error(500, "git failed"));
        }
        let paths: Vec<_> = form.files.iter().map(|edit| edit.path.as_str()).collect();
        // A new branch's rule is first met by the push, whose rejection only 17 tells from a fault.
        let is_untold = target != *source && self.version < Version::V17;
        self.check_commit(call, &target, &paths)
            .map_err(|refusal| if is_untold { Reply::error(500, "push rejected") } else { refusal })?;
        let mut tree = parent.as_ref().map(|parent| parent.tree.clone()).unwrap_or_default();
        for edit in &form.files {
            edit.apply(&mut tree, self.version, self.version > Version::V11 && target == *source)?;
        }
        let message =
            if form.message.is_empty() { &format!("Update {}", paths.join(", ")) } else { &form.message };
        let commit = Commit::new(parent.into_iter().collect(), tree, message, call.doer, self.now);
        self.push(call.repo, &target, &commit, call.doer)?;
        Ok((target, commit))
    }

    /// The reply's commit, and each file as it now is: null once deleted.
    fn edit_files(&mut self, call: &Call, form: &Form) -> Outcome<(Value, Vec<Value>)> {
        let (branch, commit) = self.commit_edits(call, form)?;
        let view = |edit: &Edit| match commit.tree.get(&edit.path) {
            Some(_) => self.entry_json(call.repo, &branch, &commit, &edit.path, true),
            None => Value::Null,
        };
        let made =
            joined([self.commit_place_json(call.repo, &commit), self.commit_record_json(call.repo, &commit)]);
        Ok((json!({"commit": made, "verification": unsigned()}), form.files.iter().map(view).collect()))
    }

    pub fn commit_link(&mut self, repo: &str, path: &str, mode: Mode, target: &str) -> Outcome<()> {
        let repo = self.repo_named(repo)?;
        let (id, branch) = (repo.id, repo.default_branch.clone());
        let parent = repo.git.branch(&branch)?.clone();
        let (author, mut tree) = (parent.author, parent.tree.clone());
        tree.insert(path.to_owned(), Blob { mode, ..Blob::file(target.to_owned().into()) });
        self.push(
            id,
            &branch,
            &Commit::new(vec![parent], tree, &format!("Add {path}"), author, self.now),
            author,
        )
    }
}

fn change_files(state: &mut State, call: &Call) -> Outcome {
    let form: Form = call.form()?;
    if form.files.is_empty() {
        return Err(Reply::error(422, "[Files]: Required"));
    }
    let (commit, files) = state.edit_files(call, &form)?;
    Ok(Reply::created(joined([json!({"files": files}), commit])))
}

fn change_file(state: &mut State, call: &Call) -> Outcome {
    let (operation, status) = match call.request.method.as_str() {
        "POST" => ("create", 201),
        "PUT" => ("update", 200),
        _ => ("delete", 200),
    };
    let edit = Edit { operation: operation.to_owned(), path: call.param("path").to_owned(), ..call.form()? };
    if operation != "create" {
        required("SHA", &edit.sha)?;
    }
    let (commit, mut files) = state.edit_files(call, &Form { files: vec![edit], ..call.form()? })?;
    Ok(Reply::json(status, joined([json!({"content": files.pop()}), commit])))
}
