//! What a read takes from a reply, and how much.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use vbcdx_forgejo::ports::forgejo::Response;

use super::requests_to;
use crate::support::fault::reply;
use crate::support::*;

const KIB: usize = 1024;

/// A reply that says how long it is, and then sends nothing.
fn announcing(length: usize) -> Fault {
    Fault::Answer(200, vec![("content-length", length.to_string())], Bytes::new())
}

#[tokio::test]
async fn a_reply_that_announces_too_much_is_refused_with_its_limit() {
    let w = World::on_fake().await;
    let w = w.by(&w.writer.with_password(""));
    for (path, tool, arguments, most) in [
        ("/issues", "list_issues", json!({}), 8 * KIB),
        ("/projects/1", "get_project", json!({"project_id": 1}), 16 * KIB),
    ] {
        w.tap.on("GET", path, announcing(most * KIB + 1));
        w.failed(tool, arguments, "response_too_large").await.says(&format!("over {most} KiB"));
    }
}

#[tokio::test]
async fn an_error_is_read_up_to_64_kib_and_beyond_that_only_its_status() {
    let w = World::on_fake().await;
    let cause = r#"{"message":"repo is archived"}"#;
    for (length, reason) in [(64 * KIB, "conflict"), (64 * KIB + 1, "permission_denied")] {
        let body = Bytes::from(cause.to_owned() + &" ".repeat(length - cause.len()));
        for headers in [vec![("content-length", length.to_string())], Vec::new()] {
            w.tap.on("GET", "/issues", Fault::Answer(403, headers, body.clone()));
            w.failed("list_issues", json!({}), reason).await;
        }
    }
}

#[tokio::test]
async fn a_reply_that_comes_byte_by_byte_is_whole_and_holds_few_buffers() {
    static MOST_HELD: AtomicUsize = AtomicUsize::new(0);
    let w = World::on_fake().await;
    let body = "The tank is empty. ".repeat(100);
    w.issue_with(json!({"title": "Stalls", "body": body})).await;
    let byte_by_byte = |whole: Bytes| {
        let buffer: Arc<[u8]> = whole.to_vec().into();
        let bytes = (0..whole.len()).map(move |at| {
            MOST_HELD.fetch_max(Arc::strong_count(&buffer), Ordering::Relaxed);
            Bytes::from_owner(Arc::clone(&buffer)).slice(at..=at)
        });
        stream::iter(bytes).boxed()
    };
    w.tap.on("GET", "/issues/1", Fault::Restream(byte_by_byte));
    w.ok("get_issue", json!({"index": 1})).await.has(json!({"body": body}));
    assert!((1..100).contains(&MOST_HELD.load(Ordering::Relaxed)), "{MOST_HELD:?}");
}

#[tokio::test(start_paused = true)]
async fn the_servers_version_is_remembered_for_ten_minutes() {
    let w = World::on_fake().await;
    for (seconds_later, asked) in [(0, 1), (599, 0), (1, 1)] {
        tokio::time::advance(Duration::from_secs(seconds_later)).await;
        assert_eq!(requests_to(&w.ok("list_workflow_runs", json!({})).await, "/version"), asked);
    }
}

#[tokio::test]
async fn only_a_denial_makes_an_optional_read_a_note() {
    let w = World::on_fake().await;
    w.label("bug").await;
    let new = json!({"title": "New", "add_labels": ["bug"]});
    w.tap.on("GET", "/orgs/acme/labels", Fault::status(403));
    w.ok("create_issue", new.clone()).await.notes("Could not read the organisation's labels");
    w.tap.on("GET", "/orgs/acme/labels", Fault::status(500));
    w.failed("create_issue", new, "upstream_error").await;
}

/// Has the raw route serve `a.txt`, and gives the `Range` of each request for it.
fn too_large_to_come_inline(w: &World, raw: Option<Fault>) -> mpsc::Receiver<Option<String>> {
    let (ranges, received) = mpsc::channel();
    w.tap.inject(move |sent| {
        if sent.path().contains("/contents/") {
            return Some(announcing(100 * KIB * KIB));
        }
        let _ = ranges.send(sent.headers.get("range").map(|range| range.to_str().unwrap().to_owned()));
        raw.clone()
    });
    received
}

#[tokio::test]
async fn a_download_asks_only_for_what_it_needs_and_knows_the_whole() {
    let w = World::on_fake().await;
    let text: String = (0..300).map(|line| format!("{line}\n")).collect();
    w.commit("main", &[("a.txt", &text)]).await;
    let sha = w.get("contents/a.txt").await["sha"].take();
    let ranges = too_large_to_come_inline(&w, None);
    for offset in [0, 1000] {
        let part = w.ok("get_file", json!({"path": "a.txt", "ref": "main", "offset": offset})).await;
        part.has(json!({"content": text.get(offset..), "size": text.len(), "sha": sha}));
        assert_eq!(ranges.recv().unwrap().is_some(), offset > 0);
    }
}

#[tokio::test]
async fn a_tool_sees_the_operators_settings() {
    let w = World::on_fake().await.with("WRITES", "write");
    w.ok("whoami", json!({})).await.has(json!({"writes": "write"}));
}

#[tokio::test]
async fn a_line_with_no_end_is_not_read_to_its_end() {
    static KIB_READ: AtomicUsize = AtomicUsize::new(0);
    let w = World::on_fake().await;
    let long_line = || {
        let chunks = stream::repeat(Bytes::from("x".repeat(KIB))).take(KIB);
        let counted = chunks.inspect(|_| _ = KIB_READ.fetch_add(1, Ordering::Relaxed));
        Response { body: counted.map(Ok).boxed(), ..reply(200, &[], Bytes::new()) }
    };
    too_large_to_come_inline(&w, Some(Fault::Custom(long_line)));
    w.ok("get_file", json!({"path": "a.txt", "ref": "main"})).await.has(json!({"truncated": true}));
    assert!(KIB_READ.load(Ordering::Relaxed) < 200);
}

#[tokio::test]
async fn text_is_found_anywhere_in_a_long_line() {
    let w = World::on_fake().await;
    let needle = "the tank is empty ".repeat(10);
    let log: String = (0..30).map(|line| format!("{}{needle}.\n", "x".repeat(line * 100))).collect();
    w.tap.on("GET", "/logs", Fault::Answer(200, Vec::new(), log.into()));
    let found = w.ok("get_job_log", json!({"job_id": 1, "q": needle})).await;
    assert_eq!(string(&found["text"]).lines().count(), 30, "{found}");
}

#[tokio::test]
async fn a_page_in_place_of_a_redirect_is_not_a_server_error() {
    let w = World::new(Backend::Fake(Version::V15), Via::Library).await;
    w.tap.on("GET", "/jobs/0", Fault::Answer(200, Vec::new(), "<h1>Welcome</h1>".into()));
    w.failed("get_job_log", json!({"run_number": 1}), "unexpected_response").await.says("markup");
}
