//! The limits on the toolsets' pages.

use std::io::Write;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::future::join_all;
use vbcdx_forgejo::ports::forgejo::Request;

use super::{CAP_KIB, MIB, capped, capped_host, in_rocket};
use crate::ci::store_of;
use crate::support::git_host::GitFault;
use crate::support::host::write_private;
use crate::support::server::{self, Server};
use crate::support::workbench::Workbench;
use crate::support::*;

async fn patient_world() -> World {
    World::on_loopback().await.with("TIMEOUT_MS", 120_000)
}

fn page_number(sent: &Request) -> usize {
    sent.target.split(['?', '&']).find_map(|pair| pair.strip_prefix("page=")).unwrap().parse().unwrap()
}

#[tokio::test]
async fn arguments() {
    let w = World::on_loopback().await;
    let mut host = capped_host(&w).await;
    let (long, ids) = ("x".repeat(MIB), (1..=1000).collect::<Vec<_>>());
    let moves = vec![json!({"index": 1, "column_id": 1}); 1000];
    for (tool, arguments, limit) in [
        ("get_project", in_rocket(json!({"project_id": 1, "limit": 201})), "200"),
        ("create_project", in_rocket(json!({"title": long})), "100"),
        ("add_cards", in_rocket(json!({"project_id": 1, "indexes": ids})), "100 "),
        ("remove_cards", in_rocket(json!({"project_id": 1, "indexes": ids})), "100 "),
        ("move_cards", in_rocket(json!({"project_id": 1, "moves": moves})), "100 "),
        ("get_issues", in_rocket(json!({"indexes": ids})), "50"),
        ("watch_start", in_rocket(json!({"ref": "main", "expect": vec!["test"; 1000]})), "50"),
        ("watch_start", in_rocket(json!({"ref": "main", "deadline_minutes": 1441})), "1440"),
        ("get_job_log", in_rocket(json!({"job_id": 1, "tail_lines": 2001})), "2000"),
        ("list_tree", in_rocket(json!({"limit": 1001})), "1000"),
        ("search_code", in_rocket(json!({"query": long})), "1000 bytes"),
        ("search_code", in_rocket(json!({"query": "a", "context": 11})), "10"),
        ("search_code", in_rocket(json!({"query": "a", "limit": 201})), "200"),
        ("search_code", in_rocket(json!({"query": r"(\w{1000}){1000}", "regex": true})), "limit"),
        ("list_my_work", json!({"limit": 201}), "200"),
        ("mark_notifications", json!({"ids": ids}), "50"),
        ("git_status", json!({"dir": long}), "dir"),
    ] {
        host.call(tool, arguments).await.is(json!({"reason": "validation_failed"})).says(limit);
    }
    assert_eq!(w.tap.count(), 0);
}

#[tokio::test]
async fn a_21st_column() {
    let w = World::on_loopback().await;
    let (board, mut host) = (w.board(&[]).await, capped_host(&w).await);
    let column = in_rocket(board.with(json!({"title": "More"})));
    for _ in board.columns.len()..20 {
        host.call("create_column", column.clone()).await.is(json!({"outcome": "ok"}));
    }
    host.call("create_column", column).await.says("20 columns").wrote_nothing();
}

#[tokio::test]
async fn a_257th_web_session_ends_the_idlest() {
    let w = patient_world().await;
    let server = Server::start(capped(&w.command(&["serve"]))).await;
    let signs_in = async |user: usize| {
        let (before, call) = (w.tap.count(), server.call("list_projects", in_rocket(json!({}))));
        server::answer(call.basic_auth(format!("user{user}"), Some("secret")))
            .await
            .is(json!({"outcome": "ok"}));
        w.tap.since(before).iter().any(|sent| sent.target.starts_with("/user/login"))
    };
    (0..=256).for_each(|user| w.fake().add_user(&format!("user{user}"), "secret", false));
    for user in 0..=1 {
        assert!(signs_in(user).await);
    }
    for users in Vec::from_iter(2..=256).chunks(8) {
        join_all(users.iter().copied().map(&signs_in)).await;
    }
    assert!(!signs_in(1).await && signs_in(0).await);
}

#[tokio::test]
async fn more_failed_logs_than_are_read() {
    let w = patient_world().await;
    let jobs = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];
    w.workflow("main", &jobs).await;
    for _ in jobs {
        w.run_job("failure", "").await;
    }
    let mut log = vec![Bytes::from("x".repeat(MIB / 8) + "\n"); 80];
    log.push("error: the tank is empty\n".repeat(1000).into());
    w.tap.on("GET", "/logs", Fault::Chunks(200, log));
    let answer = capped_host(&w).await.call("get_ci_failures", in_rocket(json!({"ref": "main"}))).await;
    answer.notes("first 8 logs").says("the tank is empty");
    let excerpts =
        answer["failures"].as_array().unwrap().iter().filter_map(|failed| failed["excerpt"].as_str());
    assert_eq!(excerpts.filter(|excerpt| excerpt.len() <= 1300).count(), 8, "{answer}");
}

#[tokio::test]
async fn a_2001st_watch() {
    let w = patient_world().await;
    w.commit("main", &[("a.txt", "a")]).await;
    let (mut host, start) = (capped_host(&w).await, in_rocket(json!({"ref": "main"})));
    host.call("watch_start", start.clone()).await.is(json!({"outcome": "accepted"}));
    let (store, user) = (store_of(&w), w.by(&w.writer).get("/user").await["id"].as_i64().unwrap());
    let watch = store.open(user, None).await.unwrap().remove(0);
    for _ in 2..2000 {
        store.add(&watch, 0).await.unwrap();
    }
    host.call("watch_start", start.clone()).await.is(json!({"outcome": "accepted"}));
    host.call("watch_start", start).await.is(json!({"reason": "conflict"})).says("2000 open");
}

#[tokio::test]
async fn a_webhook_delivery_over_2_mib() {
    let w = World::on_loopback().await;
    let w = w.with("WEBHOOK_SECRET_FILE", write_private(w.scratch(), "a secret"));
    let server = Server::start(capped(&w.command(&["serve"]))).await;
    for (length, status) in [(2 * MIB, 401), (2 * MIB + 1, 413)] {
        let delivery = server.client.post(format!("{}/webhook", server.base)).body(" ".repeat(length));
        assert_eq!(
            delivery.header("x-forgejo-signature", "0".repeat(64)).send().await.unwrap().status(),
            status
        );
    }
}

#[tokio::test]
async fn a_clone_that_outlasts_the_deadline() {
    let b = Workbench::empty(World::on_fake().await).await;
    b.host().inject(|_| Some(GitFault::ThenHang));
    let mut host = capped_host(&b.with("TIMEOUT_MS", 1000)).await;
    let answer = host.call("git_clone", in_rocket(json!({"dir": "rocket"}))).await;
    answer.is(json!({"outcome": "failed", "reason": "timeout"}));
    eventually("an empty workspace", async || b.workspace.read_dir().unwrap().next().is_none().then_some(()))
        .await;
}

#[tokio::test]
async fn a_move_of_a_gigabyte() {
    let w = World::on_loopback().await;
    w.commit("main", &[("a.txt", "a")]).await;
    let grown = Fault::Rewrite(|page| page["tree"][0]["size"] = json!(1 << 30));
    w.tap.inject(move |sent| sent.path().contains("/git/trees/").then(|| grown.clone()));
    let commit =
        json!({"branch": "main", "message": "Move", "files": [{"path": "b.txt", "from_path": "a.txt"}]});
    capped_host(&w).await.call("commit_files", in_rocket(commit)).await.says("16 MiB").wrote_nothing();
}

/// A `.tar.gz` with a text file that is larger than the cap, and then a small one.
fn archive() -> Bytes {
    let mut archive = GzEncoder::new(Vec::new(), Compression::none());
    for (path, size) in [("rocket/dump.sql", CAP_KIB * 1024 + MIB), ("rocket/a.txt", 512)] {
        let mut header = tar::Header::new_ustar();
        header.set_path(path).unwrap();
        header.set_size(size as u64);
        header.set_cksum();
        archive.write_all(&[header.as_bytes(), "ignite!\n".repeat(size / 8).as_bytes()].concat()).unwrap();
    }
    archive.write_all(&[0; 1024]).unwrap();
    archive.finish().unwrap().into()
}

#[tokio::test]
async fn a_search_through_a_file_over_8_mib() {
    let w = patient_world().await;
    w.commit("main", &[("dump.sql", "a"), ("a.txt", "a")]).await;
    w.tap.on("GET", ".tar.gz", Fault::Answer(200, Vec::new(), archive()));
    let search = in_rocket(json!({"query": "ignite", "limit": 100}));
    capped_host(&w).await.call("search_code", search).await.has(json!({
        "complete": false,
        "files_searched": 1,
        "not_searched": [{"reason": "too_large", "first_paths": ["dump.sql"]}],
    }));
}

#[tokio::test]
async fn a_tree_of_millions() {
    let w = patient_world().await;
    w.commit("main", &[("a.txt", "ignite")]).await;
    w.tap.inject(|sent| {
        sent.path().contains("/git/trees/").then(|| {
            let (page, sha) = (page_number(sent), "b".repeat(40));
            let entries =
                (0..1000).map(|at| format!(r#"{{"path":"{page}/{at}.rs","mode":"100644","sha":"{sha}"}}"#));
            let body = format!(
                r#"{{"sha":"{sha}","total_count":9000000,"tree":[{}]}}"#,
                Vec::from_iter(entries).join(",")
            );
            Fault::Answer(200, Vec::new(), body.into())
        })
    });
    let mut host = capped_host(&w).await;
    let listed = host.call("list_tree", in_rocket(json!({"depth": 2}))).await;
    listed.is(json!({"reason": "response_too_large"})).says("50000 entries");
    let found = host.call("search_code", in_rocket(json!({"query": "ignite"}))).await;
    found.has(json!({"complete": false, "matches": [{"path": "a.txt"}]})).notes("first 50000");
}

#[tokio::test]
async fn release_notes_of_a_million_commits() {
    let w = patient_world().await;
    w.commit("main", &[("a.txt", "a")]).await;
    w.tap.inject(|sent| {
        sent.path().ends_with("/rocket/commits").then(|| {
            let commit = |at| json!({"sha": format!("{:020}{at:020}", page_number(sent)), "commit": {"message": "Fix"}});
            let total = vec![("x-total-count", "1000000".to_owned())];
            Fault::Answer(200, total, Value::from_iter((0..50).map(commit)).to_string().into())
        })
    });
    let answer = capped_host(&w).await.call("generate_release_notes", in_rocket(json!({}))).await;
    answer.is(json!({"reason": "response_too_large"})).says("5000 commits");
}
