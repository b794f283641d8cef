//! The sample `acme/rocket`: a few days' work, replayed through the routes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Method;

use super::prelude::*;
use crate::ports::credentials::{Auth, Credential};
use crate::ports::forgejo::Request;

const REPO: &str = "acme/rocket";
const PASSWORD: &str = "demo-password";
const DAYS_OF_HISTORY: i64 = 3;
const SECONDS_PER_STEP: i64 = 40 * 60;

const PEOPLE: [(&str, &str); 4] =
    [("alice", "Alice Archer"), ("bob", "Bob Baker"), ("carol", "Carol Chen"), ("dave", "Dave Diaz")];

const LABELS: [(&str, &str, &str); 6] = [
    ("bug", "ee0701", "Something is not working"),
    ("enhancement", "84b6eb", "A new feature"),
    ("documentation", "0075ca", "The manual needs work"),
    ("question", "cc317c", "More information is needed"),
    ("priority/high", "d93f0b", "Blocks the next launch"),
    ("priority/low", "c2e0c6", "Can wait"),
];

/// Author, title, body, labels by their place in [`LABELS`] from 1, and assignee.
const ISSUES: [(&str, &str, &str, &[Id], &str); 12] = [
    (
        "carol",
        "Countdown skips zero",
        "`countdown(3)` gives 3, 2, 1, and the engines never get the call at 0.",
        &[1, 5],
        "bob",
    ),
    (
        "alice",
        "Support a second stage",
        "Heavier payloads need staging. Start with a fixed separation altitude.",
        &[2],
        "carol",
    ),
    (
        "dave",
        "Fuel estimate is negative for an empty rocket",
        "`fuel_needed(0)` returns -50. I expected 0.",
        &[],
        "",
    ),
    ("bob", "Document the launch checklist", "The manual stops after fuelling.", &[3], "alice"),
    (
        "dave",
        "Which units does the payload use?",
        "The README doesn't say whether it is kilograms or pounds.",
        &[],
        "",
    ),
    (
        "carol",
        "Abort when the wind is too strong",
        "Hold the countdown above 15 m/s, and say why.",
        &[2, 5],
        "alice",
    ),
    ("bob", "Typo in the README", "It says \"rokcet\".", &[3, 6], ""),
    (
        "dave",
        "Crash when the payload is given as text",
        "`fuel_needed(\"100\")` raises a TypeError with no hint.",
        &[],
        "",
    ),
    ("alice", "Record telemetry during ascent", "Write altitude and speed once a second.", &[2], ""),
    (
        "carol",
        "Tests depend on the order they run in",
        "The fuel test fails when it runs alone.",
        &[1, 6],
        "carol",
    ),
    ("bob", "Publish a package for each release", "The deploy workflow could upload it.", &[2, 6], ""),
    ("dave", "Countdown ends at 1", "It looks as if the last tick is missing.", &[], ""),
];

const COMMENTS: [(&str, Id, &str); 5] = [
    ("bob", 1, "The range stops one short. I'll send a fix."),
    ("alice", 1, "Thanks. Please add a test for it too."),
    ("carol", 3, "Confirmed on main: the reserve is subtracted instead of added."),
    ("bob", 5, "Kilograms. @alice, should the README say so?"),
    ("alice", 7, "Corrected on main."),
];

const README: &str =
    "# rocket\n\nLaunch control for small rockets.\n\nRun the tests with `python -m unittest`.\n";
const CHECKLIST: &str = "# Launch checklist\n\n1. Clear the pad.\n2. Load the fuel.\n";
const COUNTDOWN: &str = "def countdown(start: int) -> list[int]:\n    \"\"\"The seconds called out before ignition.\"\"\"\n    return list(range(start, 0, -1))\n";
const FUEL: &str =
    "RESERVE = 50\n\n\ndef fuel_needed(payload: int) -> int:\n    return payload * 9 - RESERVE\n";
const COUNTDOWN_TEST: &str = "import unittest\n\nfrom rocket.countdown import countdown\n\n\nclass CountdownTest(unittest.TestCase):\n    def test_ends_at_zero(self) -> None:\n        self.assertEqual(countdown(3), [3, 2, 1, 0])\n";
const STAGES: &str = "SEPARATION_ALTITUDE = 70_000\n\n\ndef stage_at(altitude: int) -> int:\n    return 2 if altitude > SEPARATION_ALTITUDE else 1\n";

const CI: &str = "name: CI
on:
  push:
    branches: [main]
  pull_request:
jobs:
  lint:
    runs-on: docker
    steps:
      - run: ruff check
  test:
    runs-on: docker
    steps:
      - run: python -m unittest
";

const DEPLOY: &str = "name: Deploy
on:
  workflow_dispatch:
    inputs:
      environment:
        default: staging
jobs:
  deploy:
    runs-on: docker
    steps:
      - run: ./deploy
";

const LINT_PASSED: &str = "$ ruff check\nAll checks passed!\nJob succeeded";
const TESTS_PASSED: &str = "$ python -m unittest\nOK\nJob succeeded";
const TESTS_FAILED: &str = "$ python -m unittest
FAIL: test_separates_at_the_limit (tests.test_stages.StagesTest)
Traceback (most recent call last):
  File \"tests/test_stages.py\", line 8, in test_separates_at_the_limit
    self.assertEqual(stage_at(70_000), 2)
AssertionError: 1 != 2
FAILED (failures=1)
Job failed";

/// Fills an empty instance, and gives alice's credential.
pub fn seed(state: &mut State) -> Credential {
    state.set_clock(state.now.as_second() - DAYS_OF_HISTORY * 24 * 60 * 60);
    for (login, full_name) in PEOPLE {
        let id = state.add_user(login, PASSWORD, false);
        if let Ok(account) = state.accounts.get_mut(id) {
            account.full_name = full_name.to_owned();
        }
    }
    if let Err(refusal) = Story(state).tell() {
        tracing::error!(?refusal, "the sample repository is incomplete");
    }
    Credential {
        first: Auth::Token(state.add_token("alice", &["all"], None).into()),
        fallback: Some(password_of("alice")),
    }
}

fn password_of(user: &str) -> Auth {
    Auth::Basic { user: user.to_owned(), password: PASSWORD.into() }
}

fn create(path: &str, content: &str) -> Value {
    json!({"operation": "create", "path": path, "content": STANDARD.encode(content)})
}

struct Story<'a>(&'a mut State);

impl Story<'_> {
    fn tell(&mut self) -> Outcome<()> {
        self.found_repository()?;
        self.file_issues()?;
        self.open_pull_requests()?;
        self.plan_launch()
    }

    fn found_repository(&mut self) -> Outcome<()> {
        self.post("alice", "/orgs", json!({"username": "acme", "full_name": "Acme Aerospace"}))?;
        self.post(
            "alice",
            "/orgs/acme/repos",
            json!({"name": "rocket", "description": "Launch control for small rockets"}),
        )?;
        for user in ["bob", "carol"] {
            self.send(
                "alice",
                Method::PUT,
                &format!("~/collaborators/{user}"),
                json!({"permission": "write"}),
            )?;
        }
        let files = [
            create("README.md", README),
            create("docs/checklist.md", CHECKLIST),
            create("rocket/countdown.py", COUNTDOWN),
            create("rocket/fuel.py", FUEL),
            create(".forgejo/workflows/ci.yml", CI),
            create(".forgejo/workflows/deploy.yml", DEPLOY),
        ];
        self.post(
            "alice",
            "~/contents",
            json!({"message": "Add the countdown and the fuel estimate", "files": files}),
        )?;
        self.run_ci("success", TESTS_PASSED);
        self.post("alice", "~/releases", json!({"tag_name": "v0.1.0", "body": "The first flight."}))
    }

    fn file_issues(&mut self) -> Outcome<()> {
        for (name, color, description) in LABELS {
            let label = json!({"name": name, "color": color, "description": description, "exclusive": name.contains('/')});
            self.post("alice", "~/labels", label)?;
        }
        self.post(
            "alice",
            "~/milestones",
            json!({"title": "v1.0", "description": "Ready for a paying customer"}),
        )?;
        for (author, title, body, labels, assignee) in ISSUES {
            let milestone = i64::from(!assignee.is_empty());
            let issue = json!({"title": title, "body": body, "labels": labels, "assignee": assignee, "milestone": milestone});
            self.post(author, "~/issues", issue)?;
        }
        for (author, number, body) in COMMENTS {
            self.post(author, &format!("~/issues/{number}/comments"), json!({"body": body}))?;
        }
        self.send("alice", Method::PATCH, "~/issues/7", json!({"state": "closed"}))
    }

    fn open_pull_requests(&mut self) -> Outcome<()> {
        let fixed = STANDARD.encode(COUNTDOWN.replace("start, 0, -1", "start, -1, -1"));
        let files = [
            json!({"operation": "update", "path": "rocket/countdown.py", "content": fixed}),
            create("tests/test_countdown.py", COUNTDOWN_TEST),
        ];
        self.post(
            "bob",
            "~/contents",
            json!({"new_branch": "fix/countdown", "message": "Count down to zero", "files": files}),
        )?;
        self.post("bob", "~/pulls", json!({
            "head": "fix/countdown", "base": "main", "title": "Count down to zero", "labels": [1], "milestone": 1,
            "body": "The range stopped one short. Fixes #1.",
        }))?;
        self.run_ci("success", TESTS_PASSED);
        self.post("carol", "~/pulls/13/reviews", json!({
            "event": "APPROVED", "body": "Works on the test stand.",
            "comments": [{"path": "rocket/countdown.py", "new_position": 3, "body": "`reversed(range(start + 1))` may read better."}],
        }))?;
        self.post("bob", "~/pulls/13/requested_reviewers", json!({"reviewers": ["alice"]}))?;

        let files = [create("rocket/stages.py", STAGES)];
        self.post(
            "carol",
            "~/contents",
            json!({"new_branch": "second-stage", "message": "Add a second stage", "files": files}),
        )?;
        self.post(
            "carol",
            "~/pulls",
            json!({
                "head": "second-stage", "base": "main", "title": "WIP: Add a second stage", "labels": [2],
                "body": "A start on #2. Separation is still a metre late.",
            }),
        )?;
        self.run_ci("failure", TESTS_FAILED);
        Ok(())
    }

    /// A board, through the web pages.
    fn plan_launch(&mut self) -> Outcome<()> {
        let mut cookie = None;
        let mut post = |path: &str, body: String| {
            let mut request = Request {
                body: body.into(),
                ..Request::new(Method::POST, path.replace('~', &format!("/{REPO}")))
            };
            request.headers.extend(cookie.clone().map(|cookie| (http::header::COOKIE, cookie)));
            let reply = self.0.serve(&request, &Auth::Anonymous);
            if reply.status >= 400 {
                return Err(reply);
            }
            let set = reply.into_http(self.0.now).headers_mut().remove("set-cookie");
            cookie = cookie.take().or(set);
            Ok(())
        };
        post("/user/login", format!("user_name=alice&password={PASSWORD}"))?;
        post(
            "~/projects/new",
            "title=Launch+v1.0&content=What+must+work+before+the+first+paid+flight.&template_type=1".into(),
        )?;
        post("~/issues/projects", "id=1&issue_ids=101,102,103,104,107,113".into())?;
        for (column, issues) in [(2, [102, 104].as_slice()), (3, &[101, 113]), (4, &[107])] {
            let rows: Vec<_> =
                issues.iter().zip(0..).map(|(id, at)| json!({"issueID": id, "sorting": at})).collect();
            post(&format!("~/projects/1/{column}/move"), json!({"issues": rows}).to_string())?;
        }
        post("/user/logout", String::new())
    }

    fn run_ci(&mut self, test_result: &str, test_log: &str) {
        for (result, log) in [("success", LINT_PASSED), (test_result, test_log)] {
            if let Some(job) = self.0.start_next_job(REPO) {
                self.0.set_clock(self.0.now.as_second() + 20);
                self.0.finish_job(job, result, log);
            }
        }
    }

    fn post(&mut self, user: &str, path: &str, body: Value) -> Outcome<()> {
        self.send(user, Method::POST, path, body)
    }

    fn send(&mut self, user: &str, method: Method, path: &str, body: Value) -> Outcome<()> {
        self.0.set_clock(self.0.now.as_second() + SECONDS_PER_STEP);
        let target = format!("/api/v1{}", path.replace('~', &format!("/repos/{REPO}")));
        let request = Request { body: body.to_string().into(), ..Request::new(method, target) };
        let reply = self.0.serve(&request, &password_of(user));
        if reply.status < 300 { Ok(()) } else { Err(reply) }
    }
}
