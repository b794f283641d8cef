//! `serve` under a light, steady load: a real server behind a network that fails, and clients that misbehave.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};

use crate::support::host::binary;
use crate::support::server::{Server, answer};
use crate::support::tap::Tap;
use crate::support::*;

const PAUSE: Duration = Duration::from_millis(400);
const FAULTY_ONE_IN: usize = 11;
const MOST_MEMORY_GROWTH: u64 = 1 << 20;
const MOST_DESCRIPTOR_GROWTH: u64 = 2;
const FILE: &str = "one\ntwo\n";

struct Soak {
    w: World,
    server: Server,
    end: Instant,
    /// The text of each write, with its author and its outcome.
    writes: RefCell<Vec<(String, String, String)>>,
    outcomes: RefCell<BTreeMap<String, usize>>,
}

#[tokio::test]
#[ignore = "takes SOAK_SECONDS, 600 by default, and needs FORGE_BIN: cargo test soak -- --ignored --nocapture"]
async fn serve_stays_right_and_flat() {
    let length = Duration::from_secs(std::env::var("SOAK_SECONDS").map_or(600, |text| text.parse().unwrap()));
    let forge = Arc::new(OwnServer::start());
    let (w, users) = seeded(&forge).await;
    let url = loopback::mount(w.tap.clone()).await;
    let settings = [
        ("URL", url.as_str()),
        ("WRITES", "write"),
        ("TIMEOUT_MS", "6000"),
        ("HTTP_READ_TIMEOUT_MS", "3000"),
    ];
    let server = Server::start(binary(&["serve"], settings)).await;
    break_some_requests(&w.tap);

    let soak =
        Soak { w, server, end: Instant::now() + length, writes: <_>::default(), outcomes: <_>::default() };
    let restart = async {
        sleep(length / 2).await;
        let forge = forge.clone();
        tokio::task::spawn_blocking(move || forge.restart()).await.unwrap();
    };
    let steady = join_all(users.iter().map(|user| soak.steady_client(user)));
    let (samples, ..) = tokio::join!(soak.samples(), steady, soak.unruly_client(&users[0]), restart);

    soak.w.tap.inject(|_| None);
    let last = soak.server.call("whoami", json!({})).bearer_auth(&users[1].token);
    answer(last).await.has(json!({"login": users[1].login}));
    let stored = soak.check_writes().await;
    let (outcomes, log) = (soak.outcomes.borrow(), soak.server.process.log());
    println!("{length:?}: {outcomes:?}; {} writes asked for, {stored} stored", soak.writes.borrow().len());
    assert!(outcomes["ok"] > outcomes.values().sum::<usize>() / 3 && outcomes["indeterminate"] > 0);
    assert!(!log.contains("panicked") && users.iter().all(|user| !log.contains(&user.token)));

    // The first quarter is for warming up.
    let quarters: Vec<_> = samples.chunks(samples.len().div_ceil(4)).collect();
    for (at, name, allowed) in
        [(0, "bytes of memory", MOST_MEMORY_GROWTH), (1, "descriptors", MOST_DESCRIPTOR_GROWTH)]
    {
        let [early, late] =
            [quarters[1], quarters[3]].map(|samples| median(samples.iter().map(|sample| sample[at])));
        println!("{name}: {early} in the second quarter, {late} in the last");
        assert!(late <= early + allowed, "{name} grew");
    }
}

fn median(values: impl Iterator<Item = u64>) -> u64 {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values[values.len() / 2]
}

/// A public repository with a file and one issue, and three users.
async fn seeded(forge: &Arc<OwnServer>) -> (World, Vec<User>) {
    let mut w = World::on_fake().await.by(&site_admin());
    w.tap = Arc::new(Tap::new(forge.clone(), None));
    w.post("/orgs", json!({"username": w.org})).await;
    w.post("/orgs/acme/repos", json!({"name": w.repo, "default_branch": "main"})).await;
    w.commit("main", &[("notes.txt", FILE)]).await;
    w.issue("Diary").await;
    let mut users = Vec::new();
    for user in [&w.admin, &w.writer, &w.reader] {
        let User { login, password, .. } = user;
        let email = format!("{login}@example.com");
        w.post(
            "/admin/users",
            json!({"username": login, "email": email, "password": password, "must_change_password": false}),
        )
        .await;
        let made =
            w.post(&format!("/users/{login}/tokens"), json!({"name": "soak", "scopes": ["all"]})).await;
        users.push(user.with_token(string(&made["sha1"])));
    }
    (w, users)
}

fn break_some_requests(tap: &Tap) {
    use Fault::{BadGateway, BrokenBody, HalfJson, Hang, Html, Lost, Reset};
    let faults =
        [Reset, Lost, BadGateway, Html, HalfJson, BrokenBody, Hang, Fault::status(429), Fault::status(500)];
    let (mut faults, mut counts) = (faults.into_iter().cycle(), [0, 0]);
    tap.inject(move |sent| {
        let count = &mut counts[usize::from(sent.method.is_safe())];
        *count += 1;
        (*count % FAULTY_ONE_IN == 0).then(|| faults.next().unwrap())
    });
}

impl Soak {
    fn rounds(&self) -> impl Iterator<Item = usize> {
        (0..).take_while(|_| Instant::now() < self.end)
    }

    fn count(&self, outcome: &str) {
        *self.outcomes.borrow_mut().entry(outcome.to_owned()).or_default() += 1;
    }

    fn wrote(&self, text: String, user: &User, outcome: &str) {
        self.writes.borrow_mut().push((text, user.login.clone(), outcome.to_owned()));
    }

    async fn steady_client(&self, user: &User) {
        for round in self.rounds() {
            let text = format!("{} {round}", user.login);
            let author = json!({"login": user.login});
            let (tool, mut arguments, right) = match round % 5 {
                0 => ("create_issue", json!({"title": text}), json!({"title": text, "user": author})),
                1 => ("get_issue", json!({"index": 1}), json!({"number": 1, "title": "Diary"})),
                2 => (
                    "create_comment",
                    json!({"index": 1, "body": text}),
                    json!({"body": text, "user": author}),
                ),
                3 => ("get_file", json!({"path": "notes.txt"}), json!({"content": FILE})),
                _ => ("whoami", json!({}), author),
            };
            if tool != "whoami" {
                (arguments["owner"], arguments["repo"]) = (json!(self.w.org), json!(self.w.repo));
            }
            let answer = answer(self.server.call(tool, arguments).bearer_auth(&user.token)).await;
            let outcome = string(&answer.envelope["outcome"]);
            assert_ne!(outcome, "refused", "{answer}");
            if outcome == "ok" {
                answer.has(right);
            }
            if tool.starts_with("create") {
                self.wrote(text, user, &outcome);
            }
            self.count(&outcome);
            sleep(PAUSE).await;
        }
    }

    /// In turn: sends a write slowly, sends one and vanishes, and sends half of one and stalls.
    async fn unruly_client(&self, user: &User) {
        for round in self.rounds() {
            let text = format!("unruly {round}");
            let arguments = json!({"owner": self.w.org, "repo": self.w.repo, "index": 1, "body": text});
            let params = json!({"name": "create_comment", "arguments": arguments});
            let body =
                json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
            let head = format!(
                "POST /mcp HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\nauthorization: Bearer {}\r\n\
                 content-type: application/json\r\naccept: application/json, text/event-stream\r\ncontent-length: {}\r\n\r\n",
                user.token,
                body.len()
            );
            let (start, end) = body.split_at(body.len() / 2);
            let mut socket = TcpStream::connect(self.server.address()).await.unwrap();
            socket.write_all((head + start).as_bytes()).await.unwrap();
            sleep(PAUSE * 2).await;
            if round % 3 != 2 {
                socket.write_all(end.as_bytes()).await.unwrap();
            }
            let outcome = if round % 3 == 1 {
                sleep(Duration::from_millis(round as u64 % 40)).await;
                "vanished".to_owned()
            } else {
                let mut heard = String::new();
                timeout(Duration::from_secs(60), socket.read_to_string(&mut heard)).await.unwrap().unwrap();
                let reply: Value = serde_json::from_str(heard.split_once("\r\n\r\n").unwrap().1).unwrap();
                let is_cut_off = heard.starts_with("HTTP/1.1 408");
                if is_cut_off {
                    "stalled".to_owned()
                } else {
                    string(&reply["result"]["structuredContent"]["outcome"])
                }
            };
            self.count(&outcome);
            self.wrote(text, user, &outcome);
        }
    }

    /// The process's own resident bytes and its descriptors, twice a second. Needs Linux.
    async fn samples(&self) -> Vec<[u64; 2]> {
        let (process, mut samples) = (&self.server.process, Vec::new());
        for _ in self.rounds() {
            let descriptors = std::fs::read_dir(format!("/proc/{}/fd", process.id())).unwrap().count();
            samples.push([process.memory("RssAnon:"), descriptors as u64]);
            sleep(Duration::from_millis(500)).await;
        }
        samples
    }

    /// Holds each reported outcome against what the server has, and gives how many writes that is.
    async fn check_writes(&self) -> usize {
        let mut stored = self.w.get("issues/1/comments").await.as_array().unwrap().clone();
        for page in 1.. {
            let issues = self.w.get(&format!("issues?limit=50&page={page}")).await;
            if issues[0].is_null() {
                break;
            }
            stored.extend(issues.as_array().unwrap().iter().filter(|issue| issue["number"] != 1).cloned());
        }
        let mut explained = 0;
        for (text, login, outcome) in self.writes.borrow().iter() {
            let copies: Vec<_> =
                stored.iter().filter(|item| item["title"] == *text || item["body"] == *text).collect();
            let allowed = match outcome.as_str() {
                "ok" | "unverified" => 1..=1,
                "indeterminate" | "vanished" => 0..=1,
                _ => 0..=0,
            };
            assert!(
                allowed.contains(&copies.len()),
                "{text:?} was {outcome}, and is stored {} times",
                copies.len()
            );
            assert!(copies.iter().all(|item| item["user"]["login"] == *login), "{text:?} has another author");
            explained += copies.len();
        }
        assert_eq!(explained, stored.len(), "the server holds something that nobody wrote");
        explained
    }
}
