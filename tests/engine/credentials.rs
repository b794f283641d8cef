//! Which part of a credential each request leaves with.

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
