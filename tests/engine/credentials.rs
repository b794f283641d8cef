//! Which part of a credential each request leaves with, and that none is kept.

use vbcdx_forgejo::ports::watch_store::EventFilter;

use crate::ci::{quick, store_of};
use crate::support::*;

fn schemes(answer: &Answer) -> Vec<&str> {
    answer.requests.iter().map(|sent| sent.authorization.split(' ').next().unwrap()).collect()
}

#[tokio::test]
async fn a_rejected_token_is_tried_once_in_a_call() {
    let w = World::on_fake().await;
    let w = w.by(&w.writer.with_token("a-token-that-was-revoked"));
    for _ in 0..2 {
        assert_eq!(
            schemes(&w.ok("create_issue", json!({"title": "New"})).await),
            ["token", "Basic", "Basic"]
        );
    }
}

#[tokio::test]
async fn a_token_alone_does_for_all_but_a_web_form() {
    let w = World::on_fake().await;
    let w = w.by(&w.writer.with_password(""));
    assert_eq!(schemes(&w.ok("create_issue", json!({"title": "New"})).await), ["token", "token"]);
    w.ok("list_projects", json!({})).await;
    w.refused("create_project", json!({"title": "Plan"}), "credential_missing").await;
}

#[tokio::test]
async fn a_poll_in_the_background_masks_the_token_in_what_it_stores() {
    let w = quick(&World::on_loopback().await);
    let sha = w.commit("main", &[("a.txt", "a")]).await;
    w.accepted("watch_start", json!({"ref": "main"})).await;
    w.status(&sha, &format!("deploy with {}", w.writer.token), "failure").await;
    let (store, user) = (store_of(&w), w.by(&w.writer).get("/user").await["id"].as_i64().unwrap());
    let stored =
        eventually("the event", async || store.events(user, EventFilter::default(), 1).await.unwrap().pop())
            .await;
    assert!(
        stored.event.contains("deploy with ***") && !stored.event.contains(&w.writer.token),
        "{}",
        stored.event
    );
}
