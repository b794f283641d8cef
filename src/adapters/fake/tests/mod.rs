//! The quirks that the instance promises, which contract scenarios on a real server cannot reach.

mod access;
mod code;
mod issues;
mod pulls;
mod runs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;

use super::Fake;
use super::prelude::*;
use crate::ports::credentials::Auth;
use crate::ports::forgejo::Request;

/// `acme/rocket` with a README, owned by alice; bob may write and carol only read.
struct World(Fake);

struct Answer(http::Response<Bytes>);

impl Answer {
    fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.0.headers().get(name).map(|value| value.to_str().unwrap())
    }

    fn text(&self) -> &str {
        std::str::from_utf8(self.0.body()).unwrap()
    }

    #[track_caller]
    fn json(&self) -> Value {
        assert!(self.status() < 300, "{} {}", self.status(), self.text());
        serde_json::from_slice(self.0.body()).unwrap_or_default()
    }

    #[track_caller]
    fn refuses(&self, status: u16, words: &str) {
        assert!(self.status() == status && self.text().contains(words), "{} {}", self.status(), self.text());
    }
}

fn basic(user: &str) -> Auth {
    Auth::Basic { user: user.to_owned(), password: "secret".into() }
}

fn request(line: &str, body: &Value) -> Request {
    let (method, path) = line.split_once(' ').unwrap();
    let target = format!("/api/v1{}", path.replace('~', "/repos/acme/rocket"));
    Request { body: body.to_string().into(), ..Request::new(method.parse().unwrap(), target) }
}

/// One field of every row.
fn column(rows: &Value, pointer: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row.pointer(pointer).cloned().unwrap_or_default()).collect()
}

impl World {
    fn new(version: Version) -> Self {
        let world = Self(Fake::new(version));
        for user in ["alice", "bob", "carol"] {
            world.0.add_user(user, "secret", false);
        }
        world.alice("POST /orgs", json!({"username": "acme"}));
        world.alice("POST /orgs/acme/repos", json!({"name": "rocket", "auto_init": true}));
        world.alice("PUT ~/collaborators/bob", json!({"permission": "write"}));
        world
    }

    fn with(&self, auth: &Auth, line: &str, body: Value) -> Answer {
        Answer(self.0.answer(&request(line, &body), auth))
    }

    fn send(&self, user: &str, line: &str, body: Value) -> Answer {
        self.with(&basic(user), line, body)
    }

    #[track_caller]
    fn alice(&self, line: &str, body: Value) -> Value {
        self.send("alice", line, body).json()
    }

    fn fetch(&self, path: &str) -> Answer {
        self.send("alice", &format!("GET {path}"), json!({}))
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.fetch(path).json()
    }

    /// Creates or replaces a file as bob, starting the branch from `main` if it is new. Gives the commit's id.
    #[track_caller]
    fn write(&self, branch: &str, path: &str, content: &str) -> String {
        self.send("bob", "POST ~/branches", json!({"new_branch_name": branch}));
        let current = self.fetch(&format!("~/contents/{}?ref={branch}", escape(path)));
        let (operation, sha) = if current.status() == 200 {
            ("update", current.json()["sha"].take())
        } else {
            ("create", Value::Null)
        };
        let file =
            json!({"operation": operation, "path": path, "content": STANDARD.encode(content), "sha": sha});
        let made = self.send("bob", "POST ~/contents", json!({"branch": branch, "files": [file]})).json();
        made["commit"]["sha"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn open_pull(&self, head: &str) -> Value {
        self.send("bob", "POST ~/pulls", json!({"head": head, "base": "main", "title": "Change"})).json()
    }
}

#[test]
fn the_demo_tells_its_whole_story() {
    let (fake, credential) = Fake::demo();
    let world = World(fake);
    let get = |path: &str| world.with(&credential.first, &format!("GET {path}"), json!({})).json();
    assert_eq!(
        world.with(credential.fallback.as_ref().unwrap(), "GET /user", json!({})).json()["login"],
        "alice"
    );
    assert_eq!(get("~/issues?type=issues&state=all").as_array().unwrap().len(), 12);
    assert_eq!(column(&get("~/pulls"), "/mergeable"), json!([false, true]));
    assert_eq!(get("~/commits/fix%2Fcountdown/status")["state"], "success");
    assert_eq!(
        column(&get("~/actions/runs")["workflow_runs"], "/status"),
        json!(["failure", "success", "success"])
    );
    let newest: Timestamp = get("~/pulls/14")["updated_at"].as_str().unwrap().parse().unwrap();
    assert!(newest < Timestamp::now());
    assert!(!get("/notifications").as_array().unwrap().is_empty());

    world.with(&credential.first, "POST ~/pulls/13/merge", json!({"Do": "squash"})).json();
    assert_eq!(get("~/issues/1")["state"], "closed");
}

#[test]
fn no_route_panics_on_odd_input() {
    let (fake, credential) = Fake::demo();
    let world = World(fake);
    let query = "?page=18446744073709551615&limit=0&per_page=-1&since=&ref=%FF";
    for route in super::routes::AREAS.iter().flat_map(|area| area.iter()) {
        for (value, query, body) in
            [("13", "", json!({})), ("1", query, json!([])), ("%F0%2F..", "", json!(7))]
        {
            let fill = |part| if str::starts_with(part, [':', '*']) { value } else { part };
            let line = route.pattern.split('/').map(fill).collect::<Vec<_>>().join("/");
            let answer = world.with(&credential.first, &format!("{line}{query}"), body);
            assert!(answer.header("date").unwrap().ends_with(" GMT"), "{line}");
        }
    }
}
