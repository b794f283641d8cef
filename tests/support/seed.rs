//! Seeding and looking through plain REST, the same on every backend and never through the tools.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{Method, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use vbcdx_forgejo::domain::forgejo::ascii_json;
use vbcdx_forgejo::ports::forgejo::Request;

use super::answer::{brief, fits};
use super::{World, eventually, number, string};

pub struct Pull {
    pub number: u64,
    /// The head's commit.
    pub sha: String,
}

/// A path is relative to the repository (`issues/1`), or with a leading slash to `/api/v1`.
impl World {
    pub async fn get(&self, path: &str) -> Value {
        self.must(Method::GET, path, Value::Null).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        self.must(Method::POST, path, body).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Value {
        self.must(Method::PATCH, path, body).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Value {
        self.must(Method::PUT, path, body).await
    }

    /// What the server holds at a path; null where it has nothing.
    pub async fn look(&self, path: &str) -> Value {
        // REST has no route for them.
        if path == "boards" {
            return self.fake().boards();
        }
        match self.rest(Method::GET, path, Value::Null).await {
            (StatusCode::NOT_FOUND, _) => Value::Null,
            (status, found) if status.is_success() => found,
            (status, error) => panic!("GET {path} gave {status}: {error}"),
        }
    }

    /// Asserts that what the server holds at a path [`fits`] the pattern.
    pub async fn holds(&self, path: &str, pattern: Value) {
        let found = self.look(path).await;
        assert!(
            fits(&found, &pattern),
            "expected {path} to hold {pattern}, not {}",
            brief(&found.to_string())
        );
    }

    async fn must(&self, method: Method, path: &str, body: Value) -> Value {
        let (status, reply) = self.rest(method.clone(), path, body).await;
        assert!(status.is_success(), "{method} {path} gave {status}: {reply}");
        reply
    }

    /// Any request. A reply that is not JSON comes back as a string.
    pub async fn rest(&self, method: Method, path: &str, body: Value) -> (StatusCode, Value) {
        let target = match path.chars().next() {
            Some('/') => format!("/api/v1{path}"),
            Some(_) => format!("/api/v1/repos/{}/{path}", self.slug()),
            None => format!("/api/v1/repos/{}", self.slug()),
        };
        let request = json_request(method, &target, &body);
        let (response, bytes) = self.tap.pass(request, &self.seeder.credential().first).await.unwrap();
        self.tap.assert_conforms();
        let reply = serde_json::from_slice(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        (response.status, reply)
    }

    /// Makes a repository that `writer` may write and `reader` may read, and gives the world around it.
    pub async fn repository(&self, name: &str, mut options: Value) -> World {
        (options["name"], options["default_branch"]) = (json!(name), json!("main"));
        self.post(&format!("/orgs/{}/repos", self.org), options).await;
        let mut there = self.clone();
        there.repo = name.to_owned();
        for (user, permission) in [(&self.writer, "write"), (&self.reader, "read")] {
            there.put(&format!("collaborators/{}", user.login), json!({"permission": permission})).await;
        }
        there
    }

    /// Opens an issue, and gives its number.
    pub async fn issue(&self, title: &str) -> u64 {
        self.issue_with(json!({"title": title})).await
    }

    pub async fn issue_with(&self, fields: Value) -> u64 {
        number(&self.post("issues", fields).await["number"])
    }

    /// Comments on an issue or a pull request, and gives the comment's id.
    pub async fn comment(&self, index: u64, body: &str) -> u64 {
        number(&self.post(&format!("issues/{index}/comments"), json!({"body": body})).await["id"])
    }

    pub async fn label(&self, name: &str) -> u64 {
        number(&self.post("labels", json!({"name": name, "color": "#cc0000"})).await["id"])
    }

    pub async fn org_label(&self, name: &str) -> u64 {
        let path = format!("/orgs/{}/labels", self.org);
        number(&self.post(&path, json!({"name": name, "color": "#0000cc"})).await["id"])
    }

    pub async fn milestone(&self, title: &str) -> u64 {
        number(&self.post("milestones", json!({"title": title})).await["id"])
    }

    /// Creates or replaces files in one commit, and gives its SHA. A new branch starts from `main`,
    /// which gets a README first if it has no commit yet.
    pub async fn commit(&self, branch: &str, files: &[(&str, impl AsRef<[u8]>)]) -> String {
        let exists = async |branch: &str| !self.look(&format!("branches/{}", encode(branch))).await.is_null();
        let mut commit = json!({"branch": branch, "message": format!("Change {}", files[0].0)});
        if branch != "main" && !exists(branch).await {
            if !exists("main").await {
                Box::pin(self.commit("main", &[("README.md", "# Rocket\n")])).await;
            }
            (commit["branch"], commit["new_branch"]) = (json!("main"), json!(branch));
        }
        let mut changes = Vec::new();
        for (path, content) in files {
            let at = format!("contents/{}?ref={}", encode(path), encode(&string(&commit["branch"])));
            let sha = self.look(&at).await["sha"].clone();
            let operation = if sha.is_null() { "create" } else { "update" };
            changes.push(json!({"operation": operation, "path": path, "content": STANDARD.encode(content), "sha": sha}));
        }
        commit["files"] = changes.into();
        string(&self.post("contents", commit).await["commit"]["sha"])
    }

    /// Opens a pull request into `main` from a new branch, which adds `<branch>.txt` with three lines.
    pub async fn pull(&self, branch: &str) -> Pull {
        self.pull_with(branch, &[(&format!("{branch}.txt"), "one\ntwo\nthree\n")]).await
    }

    pub async fn pull_with(&self, branch: &str, files: &[(&str, impl AsRef<[u8]>)]) -> Pull {
        let sha = self.commit(branch, files).await;
        let fields = json!({"head": branch, "base": "main", "title": format!("Merge {branch}")});
        Pull { number: number(&self.post("pulls", fields).await["number"]), sha }
    }

    /// Adds a commit to a pull request's branch, waits until the pull request shows it, and gives its SHA.
    pub async fn push_to(&self, pull: &Pull, files: &[(&str, impl AsRef<[u8]>)]) -> String {
        let path = format!("pulls/{}", pull.number);
        let sha = self.commit(&string(&self.get(&path).await["head"]["ref"]), files).await;
        eventually("the new head", async || (self.get(&path).await["head"]["sha"] == sha).then_some(()))
            .await;
        sha
    }

    /// Waits out the conflict check that a push or a new protection starts, so that it never refuses a merge.
    pub async fn mergeable(&self, index: u64) {
        let path = format!("pulls/{index}");
        eventually("the conflict check", async || (self.get(&path).await["mergeable"] == true).then_some(()))
            .await;
    }

    /// Merges a pull request, once no conflict check is in the way.
    pub async fn land(&self, index: u64, method: &str) {
        let path = format!("pulls/{index}/merge");
        let merge = async || self.rest(Method::POST, &path, json!({"Do": method})).await.0;
        eventually("the merge", async || merge().await.is_success().then_some(())).await;
    }

    pub async fn status(&self, sha: &str, context: &str, state: &str) {
        self.post(&format!("statuses/{sha}"), json!({"context": context, "state": state})).await;
    }
}

pub fn json_request(method: Method, target: &str, body: &Value) -> Request {
    let mut request = Request::new(method, target);
    if !body.is_null() {
        request.headers.insert("content-type", "application/json".parse().unwrap());
        request.body = ascii_json(body).unwrap().into();
    }
    request
}

/// Percent-encodes all but slashes.
fn encode(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');
    utf8_percent_encode(path, ESCAPED).to_string()
}
