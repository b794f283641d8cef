//! The signed webhook. Polls are ten minutes apart here, so only a delivery can bring an event.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::{bare_commit, on_both_stores, store_of};
use crate::support::host::write_private;
use crate::support::server::{self, Server};
use crate::support::*;

scenarios!([stdio, real]: only_a_signed_delivery_wakes_a_watch);
on_both_stores!(a_delivery_to_one_replica_wakes_a_waiter_on_another);

const SECRET: &str = "a secret of some length";

fn hooked(w: &World) -> World {
    let secret = write_private(w.scratch(), format!("{SECRET}\n"));
    w.with("POLL_MS", 600_000)
        .with("SETTLE_MS", 0)
        .with("WEBHOOK_SECRET_FILE", secret)
        .with("WEBHOOK_PORT", 0)
}

async fn deliver(url: &str, secret: Option<&str>, payload: &Value) -> u16 {
    let mut request = server::client(&[]).post(url).body(payload.to_string());
    if let Some(secret) = secret {
        let mac =
            Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(payload.to_string());
        request = request.header("x-forgejo-signature", hex::encode(mac.finalize().into_bytes()));
    }
    request.send().await.unwrap().status().as_u16()
}

/// Whether the writer's one watch is open, and put off.
async fn sleeps(w: &World) -> bool {
    let user = w.by(&w.writer).get("/user").await["id"].as_i64().unwrap();
    let next_due = store_of(w).tally(user).await.unwrap().next_due;
    next_due.is_some_and(|due| due > jiff::Timestamp::now().as_millisecond())
}

async fn only_a_signed_delivery_wakes_a_watch(w: World) {
    let w = hooked(&w);
    let sha = w.workflow("main", &["test"]).await;
    let mut host = w.host().await;
    let url = eventually("the listener", async || {
        Some(host.log().split_once("listening on ")?.1.split_once('\n')?.0.to_owned())
    })
    .await;
    host.call("watch_start", json!({"owner": w.org, "repo": w.repo, "ref": "main"}))
        .await
        .has(json!({"sha": sha}));
    eventually("the first look", async || sleeps(&w).await.then_some(())).await;

    let payload = json!({"action": "success", "run": {"commit_sha": sha, "status": "success"}});
    for secret in [None, Some(""), Some("another secret")] {
        assert_eq!(deliver(&url, secret, &payload).await, 401);
    }
    assert!(sleeps(&w).await);

    if w.forgejo.is_none() {
        let config = json!({"url": url, "content_type": "json", "secret": SECRET});
        w.post("hooks", json!({"type": "gitea", "active": true, "events": ["status"], "config": config}))
            .await;
        w.run_job("failure", "boom").await;
    } else {
        w.run_job("failure", "boom").await;
        assert_eq!(deliver(&url, Some(SECRET), &payload).await, 204);
    }
    // The payload's own word counts for nothing.
    host.call("cicd_events", json!({"wait_seconds": 25}))
        .await
        .has(json!({"events": [{"kind": "ci_run_failed"}]}));
    assert!(!host.log().contains(SECRET));
}

async fn a_delivery_to_one_replica_wakes_a_waiter_on_another(w: World) {
    let w = hooked(&w);
    let sha = bare_commit(&w, "one").await;
    let (one, other) =
        tokio::join!(Server::start(w.command(&["serve"])), Server::start(w.command(&["serve"])));
    let call = |replica: &Server, tool, arguments| {
        server::answer(replica.call(tool, arguments).bearer_auth(&w.writer.token))
    };
    call(&one, "watch_start", json!({"owner": w.org, "repo": w.repo, "ref": sha}))
        .await
        .has(json!({"sha": sha}));

    let (answer, ()) = tokio::join!(call(&other, "cicd_events", json!({"wait_seconds": 25})), async {
        super::after_looks(&w, 1).await;
        w.status(&sha, "test", "success").await;
        assert_eq!(deliver(&format!("{}/webhook", one.base), Some(SECRET), &json!({"sha": sha})).await, 204);
    });
    answer.has(json!({"events": [{"kind": "ci_run_succeeded"}]}));
    call(&one, "cicd_events", json!({})).await.has(json!({"events": [], "cursor": answer["cursor"]}));
}

#[tokio::test]
async fn serve_has_no_webhook_without_a_secret_and_does_not_start_with_a_bad_one() {
    let w = World::on_loopback().await;
    let server = Server::start(w.command(&["serve"])).await;
    assert_eq!(deliver(&format!("{}/webhook", server.base), Some(""), &json!({})).await, 404);

    let blank = w.with("WEBHOOK_SECRET_FILE", write_private(w.scratch(), " \n")).with("HTTP_PORT", 0);
    let mut stopped = host::Host::start(blank.command(&["serve"]));
    assert_eq!(stopped.exit().await.code(), Some(1));
    assert!(stopped.log().contains("WEBHOOK_SECRET_FILE names an empty file"), "{}", stopped.log());
}
