//! Many users on one server: nobody's request leaves with another's credential.

use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, StatusCode};

use super::*;
use crate::support::collector::Collector;
use crate::support::server::answer;

const USERS: usize = 50;
const CALLS: usize = 10_000;
const CANARY: &str = "canary0123456789abcdef";

/// Every tenth call meets an error page that repeats its `Authorization` header.
fn is_echoed(call: usize) -> bool {
    call % 10 == 3
}

#[tokio::test]
async fn interleaved_calls_each_carry_their_own_token_and_none_is_recorded() {
    let matched = Arc::new(AtomicUsize::new(0));
    let counter = matched.clone();
    let repository = async move |Path((user, call)): Path<(String, usize)>, headers: HeaderMap| {
        let authorization = headers["authorization"].to_str().unwrap();
        counter.fetch_add(usize::from(authorization == format!("token {CANARY}{user}")), Ordering::Relaxed);
        tokio::task::yield_now().await;
        match is_echoed(call) {
            true => (StatusCode::FORBIDDEN, json!({"message": authorization}).to_string()),
            false => (StatusCode::OK, json!({"id": call, "full_name": format!("{user}/{call}")}).to_string()),
        }
    };
    let url = loopback::serve(Router::new().route("/api/v1/repos/{user}/{call}", get(repository))).await;
    let collector = Collector::start().await;
    let mut command =
        collector.receives_from(binary(&["serve"], [("URL", url.as_str()), ("LOG_LEVEL", "debug")]));
    command.envs([
        ("RUST_LOG", "trace"),
        ("OTEL_BSP_SCHEDULE_DELAY", "100"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "20000"),
    ]);
    let server = Server::start(command).await;

    // The connections are shared, so each carries many users' calls in turn.
    let calls = stream::iter(0..CALLS).for_each_concurrent(64, async |call| {
        let user = format!("user{}", call % USERS);
        let request = server.call("get_repository", json!({"owner": user, "repo": call.to_string()}));
        let answer = answer(request.bearer_auth(format!("{CANARY}{user}"))).await;
        match is_echoed(call) {
            true => answer.is(json!({"reason": "permission_denied"})),
            false => answer.has(json!({"full_name": format!("{user}/{call}")})),
        };
        assert!(!answer.text.contains(CANARY) && !answer.envelope.to_string().contains(CANARY));
    });
    calls.await;

    assert_eq!(matched.load(Ordering::Relaxed), CALLS);
    eventually("every span", async || (collector.count("tools/call get_repository") == CALLS).then_some(()))
        .await;
    assert!(collector.count(CANARY) == 0 && !server.process.log().contains(CANARY));
}
