//! Spoilt replies as the built binary meets them: on a real socket, with a real clock.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use vbcdx_forgejo::ports::forgejo::Response;

use crate::support::fault::reply;
use crate::support::*;

scenarios!([stdio, http]: an_applied_write_is_sent_once_and_never_failed, a_trickle_times_out, a_long_wait_is_not_sat_out);

async fn an_applied_write_is_sent_once_and_never_failed(w: World) {
    let faults =
        [Fault::Reset, Fault::BadGateway, Fault::Html, Fault::HalfJson, Fault::BrokenBody, Fault::Hang];
    for (fault, number) in faults.into_iter().zip(1..) {
        let timeout = if matches!(fault, Fault::Hang) { 4000 } else { 60_000 };
        w.tap.on("POST", "/issues", fault);
        let answer = w.with("TIMEOUT_MS", timeout).call("create_issue", json!({"title": "New"})).await;
        answer.is(json!({"outcome": "indeterminate", "request": {"attempted": true}}));
        assert_eq!(answer.writes().len(), 1, "{answer}");
        assert_eq!(w.get("issues").await.as_array().unwrap().len(), number);
    }
}

/// The body never ends, so only the deadline can end the call.
async fn a_trickle_times_out(w: World) {
    let trickle = || {
        let bytes = stream::repeat(Bytes::from(" ")).then(async |byte| {
            tokio::time::sleep(Duration::from_secs(2)).await;
            Ok(byte)
        });
        Response { body: bytes.boxed(), ..reply(200, &[], Bytes::new()) }
    };
    w.tap.on("GET", "/issues", Fault::Custom(trickle));
    w.with("TIMEOUT_MS", 3000).failed("list_issues", json!({}), "timeout").await;
}

async fn a_long_wait_is_not_sat_out(w: World) {
    w.tap.inject(|_| Some(Fault::Answer(429, vec![("retry-after", "3600".to_owned())], "".into())));
    let answer = w.failed("create_issue", json!({"title": "New"}), "rate_limited").await;
    assert_eq!(answer.is(json!({"evidence": {"retry_after": 3600}})).requests.len(), 1);
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
async fn a_200_mb_reply_is_refused_in_bounded_memory() {
    let w = World::on_loopback().await;
    let flood = || {
        let chunks = stream::repeat(Bytes::from(vec![b' '; 1 << 20])).take(200);
        Response { body: chunks.map(Ok).boxed(), ..reply(200, &[], Bytes::new()) }
    };
    let (mut host, repo) = (w.host().await, json!({"owner": w.org, "repo": w.repo}));
    host.call("list_issues", repo.clone()).await.is(json!({"outcome": "ok"}));
    let before = host.peak_memory();
    w.tap.on("GET", "/issues", Fault::Custom(flood));
    host.call("list_issues", repo).await.is(json!({"outcome": "failed", "reason": "response_too_large"}));
    let grown = host.peak_memory() - before;
    assert!(grown < 40 << 20, "grew by {grown} bytes");
}

#[tokio::test]
async fn a_call_with_no_arguments_is_one_with_none() {
    let w = World::on_loopback().await;
    let mut host = w.host().await;
    let reply = host.request("tools/call", json!({"name": "whoami"})).await;
    Answer::from_mcp("whoami", &reply["result"]).has(json!({"login": w.writer.login}));
    let reply = host.request("tools/call", json!({"name": "get_issue"})).await;
    Answer::from_mcp("get_issue", &reply["result"]).is(json!({"outcome": "refused"})).says("index");
}

/// As a proxy does that drops its route when the server's container stops.
#[tokio::test]
async fn a_proxys_404_is_no_proof_of_a_deletion() {
    let w = World::on_loopback().await;
    let id = w.comment(w.issue("Old").await, "Oops").await;
    let mut is_down = false;
    w.tap.inject(move |sent| {
        let no_route =
            Fault::Answer(404, vec![("content-type", "text/plain".into())], "404 page not found".into());
        is_down |= sent.method == "DELETE";
        is_down.then(|| if sent.method == "DELETE" { Fault::status(502) } else { no_route })
    });
    let confirm = format!("delete comment {}#{id}", w.slug());
    w.call("delete_comment", json!({"id": id, "expected_body_sha256": sha256("Oops"), "confirm": confirm}))
        .await
        .is(json!({"outcome": "indeterminate"}));
    w.holds("issues/1/comments", json!([{"id": id}])).await;
}

#[tokio::test]
async fn a_token_sent_as_the_user_name_is_masked_too() {
    let w = World::new(Backend::Fake(Version::V17), Via::Http).await;
    let (token, server) = (&w.writer.token, server::Server::start(w.command(&["serve"])).await);
    let issue = json!({"id": 1, "number": 1, "title": format!("before {token}")});
    w.tap.on("GET", "/issues/1", Fault::Answer(200, Vec::new(), issue.to_string().into()));
    for password in ["", "x-oauth-basic"] {
        let call = server.call("get_issue", json!({"owner": w.org, "repo": w.repo, "index": 1}));
        let answer = server::answer(call.basic_auth(token, Some(password))).await;
        assert!(!answer.says("before").to_string().contains(token));
    }
}
