//! Replies that no healthy server gives.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep};
use vbcdx_forgejo::ports::forgejo::Response;

use crate::support::fault::reply;
use crate::support::*;

scenarios!([v17, stdio, http]: a_redirect_is_never_followed, an_error_body_is_never_relayed, an_odd_page_keeps_every_row);

async fn a_redirect_is_never_followed(w: World) {
    for (status, outcome) in
        [(301, "failed"), (307, "failed"), (308, "failed"), (302, "indeterminate"), (303, "indeterminate")]
    {
        let location = vec![("location", "/api/v1/repos/acme/shuttle/issues".to_owned())];
        w.tap.on("POST", "/issues", Fault::Answer(status, location, "".into()));
        let answer = w.call("create_issue", json!({"title": "New"})).await;
        answer.is(json!({"outcome": outcome, "http_status": status}));
        assert!(answer.requests.iter().all(|sent| !sent.target.contains("shuttle")), "{answer}");
    }
}

/// Every call is also searched for the credential: its result, and on stdio its log.
async fn an_error_body_is_never_relayed(w: World) {
    let echo =
        json!({"message": format!("upstream words; Authorization: token {}", w.writer.token)}).to_string();
    for status in [200, 400, 401, 403, 404, 405, 409, 422, 429, 500] {
        let body = if status == 200 { format!("[{echo}") } else { echo.clone() };
        w.tap.inject(move |_| Some(Fault::Answer(status, Vec::new(), body.clone().into())));
        for (tool, arguments) in [("list_issues", json!({})), ("create_issue", json!({"title": "New"}))] {
            let answer = w.call(tool, arguments).await;
            answer.is(json!({"data": null, "http_status": status}));
            assert!(!answer.to_string().contains("upstream words"), "{answer}");
        }
    }
}

async fn an_odd_page_keeps_every_row(w: World) {
    for title in ["a", "b", "c", "d"] {
        w.issue(title).await;
    }
    w.tap.on(
        "GET",
        "/issues",
        Fault::Rewrite(|page| {
            page[0]["state"] = json!("snoozed");
            (page[1]["labels"], page[1]["assignees"]) = (Value::Null, Value::Null);
            page[2]["user"] = Value::Null;
            page[3]["from_the_future"] = json!({"a": [1]});
        }),
    );
    w.ok("list_issues", json!({})).await.lists("title", json!(["a", "b", "c", "d"])).says("snoozed");
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_gives_its_reason_and_is_not_retried() {
    let w = World::on_fake().await;
    for (fault, reason) in [
        (Fault::NotSent, "network_error"),
        (Fault::Reset, "network_error"),
        (Fault::BrokenBody, "network_error"),
        (Fault::Hang, "timeout"),
        (Fault::BadGateway, "upstream_error"),
        (Fault::Html, "unexpected_response"),
        (Fault::HalfJson, "unexpected_response"),
        (Fault::Answer(200, Vec::new(), "{}".into()), "unexpected_response"),
        (Fault::status(403), "permission_denied"),
        (Fault::status(404), "not_found"),
    ] {
        w.tap.on("GET", "/issues", fault);
        assert_eq!(w.failed("list_issues", json!({}), reason).await.requests.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_200_mb_reply_is_refused_after_little_of_it() {
    static MEGABYTES_READ: AtomicUsize = AtomicUsize::new(0);
    let w = World::on_fake().await;
    w.tap.on(
        "GET",
        "/issues",
        Fault::Custom(|| {
            let chunks = stream::repeat(Bytes::from(vec![b' '; 1 << 20])).take(200);
            let counted = chunks.inspect(|_| _ = MEGABYTES_READ.fetch_add(1, Ordering::Relaxed));
            Response { body: counted.map(Ok).boxed(), ..reply(200, &[], Bytes::new()) }
        }),
    );
    w.failed("list_issues", json!({}), "response_too_large").await;
    assert!(MEGABYTES_READ.load(Ordering::Relaxed) <= 9);
}

#[tokio::test(start_paused = true)]
async fn a_trickle_times_out_on_time() {
    let w = World::on_fake().await.with("TIMEOUT_MS", 7000);
    w.tap.on(
        "GET",
        "/issues",
        Fault::Custom(|| {
            let trickle = stream::repeat(Bytes::from(" ")).then(async |byte| {
                sleep(Duration::from_secs(2)).await;
                Ok(byte)
            });
            Response { body: trickle.boxed(), ..reply(200, &[], Bytes::new()) }
        }),
    );
    let started = Instant::now();
    w.failed("list_issues", json!({}), "timeout").await;
    assert_eq!(started.elapsed().as_secs_f32().round(), 7.0, "on the paused clock");
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_is_reported_at_once() {
    let w = World::on_fake().await;
    w.tap.inject(|_| Some(Fault::Answer(429, vec![("retry-after", "3600".to_owned())], "".into())));
    let started = Instant::now();
    for (tool, arguments) in [("list_issues", json!({})), ("create_issue", json!({"title": "New"}))] {
        w.failed(tool, arguments, "rate_limited")
            .await
            .is(json!({"evidence": {"retry_after": 3600}}))
            .says("3600");
    }
    assert_eq!(started.elapsed(), Duration::ZERO, "on the paused clock");
}
