//! Replies that are too large, too slow or put off, around what the server really did.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};

use super::behind_a_proxy;
use crate::support::*;

behind_a_proxy!(
    a_page_over_the_limit_is_read_with_a_lower_one,
    a_writes_reply_is_200_mb,
    a_reply_trickles_in_time_or_not,
    a_wait_is_asked_for_between_a_write_and_its_read_back,
);

async fn a_page_over_the_limit_is_read_with_a_lower_one(w: World) {
    let pasted_log = format!("```\n{}```", "a line of a log\n".repeat(60_000));
    for _ in 0..9 {
        w.issue_with(json!({"title": "Crash", "body": pasted_log})).await;
    }
    w.failed("list_issues", json!({}), "response_too_large").await.says("limit");
    w.ok("list_issues", json!({"limit": 5})).await.has(json!({"count": 5, "next_page": 2}));
}

async fn a_writes_reply_is_200_mb(w: World) {
    let padded = Fault::Restream(|body| {
        stream::repeat(Bytes::from(vec![b' '; 1 << 20])).take(200).chain(stream::iter([body])).boxed()
    });
    w.tap.inject(move |sent| (sent.method != "GET").then(|| padded.clone()));
    let created = w.call("create_issue", json!({"title": "New"})).await;
    created.is(json!({"outcome": "indeterminate", "evidence": {"found": {"number": 1}}}));
    w.ok("update_issue", json!({"index": 1, "title": "Newer"})).await.notes("reads back");
    w.holds("issues", json!([{"title": "Newer"}])).await;
}

/// A byte at a time, so that every character of several bytes is split.
fn trickle<const MICROS: u64>(body: Bytes) -> stream::BoxStream<'static, Bytes> {
    let bytes = stream::iter(body).then(async |byte| {
        tokio::time::sleep(Duration::from_micros(MICROS)).await;
        Bytes::from(vec![byte])
    });
    bytes.boxed()
}

async fn a_reply_trickles_in_time_or_not(w: World) {
    let index = w.issue("Zündung 🚀").await;
    w.tap.on("GET", "/issues/1", Fault::Restream(trickle::<1>));
    w.ok("get_issue", json!({"index": index})).await.has(json!({"title": "Zündung 🚀"}));

    w.tap.on("POST", "/comments", Fault::Restream(trickle::<2_000_000>));
    let posted =
        w.with("TIMEOUT_MS", 6000).call("create_comment", json!({"index": index, "body": "Slow"})).await;
    posted.is(json!({"outcome": "indeterminate", "http_status": 201}));
    w.holds("issues/1/comments", json!([{"body": "Slow"}])).await;
}

async fn a_wait_is_asked_for_between_a_write_and_its_read_back(w: World) {
    let in_an_hour =
        [("date", "Sat, 02 Jan 2027 10:00:00 GMT"), ("retry-after", "Sat, 02 Jan 2027 11:00:00 GMT")];
    let later = Fault::Answer(429, in_an_hour.map(|(name, date)| (name, date.to_owned())).into(), "".into());
    w.tap.inject(move |sent| (sent.method == "GET").then(|| later.clone()));
    let created = w.call("create_issue", json!({"title": "New"})).await;
    created.is(json!({"outcome": "unverified", "evidence": {"number": 1}})).says("3600 seconds");
    assert_eq!(created.requests.len(), 2, "{created}");
    w.holds("issues", json!([{"title": "New"}])).await;

    // A web page is read again after a short wait, but not after this one.
    let listed = w.by(&w.writer.with_password("")).failed("list_projects", json!({}), "rate_limited").await;
    listed.is(json!({"evidence": {"retry_after": 3600}}));
}
