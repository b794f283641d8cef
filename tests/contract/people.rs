//! Who can be assigned or asked for a review, and who is still awaited.

use http::Method;

use crate::support::*;

scenarios!([v11, v17, real]: anyone_who_can_read_can_be_assigned, only_those_yet_to_answer_are_requested);

async fn anyone_who_can_read_can_be_assigned(w: World) {
    let (reader, other_org) = (&w.reader.login, format!("{}-labs", w.org));
    w.post("/orgs", json!({"username": other_org})).await;
    let private = w.repository("lander", json!({"private": true})).await;
    let (assign, assigned) = (
        json!({"index": 1, "title": "New", "assignees": [reader]}),
        json!({"assignees": [{"login": reader}]}),
    );
    private.ok("create_issue", json!({"title": "Legs", "assignees": [reader]})).await.has(assigned.clone());

    for place in [&w, &private] {
        place.rest(Method::DELETE, &format!("collaborators/{reader}"), Value::Null).await;
    }
    private.patch("issues/1", json!({"assignees": []})).await;
    private
        .failed("update_issue", assign.clone(), "not_found")
        .await
        .says("possible assignee")
        .wrote_nothing();
    let pull = w.pull("topic").await;
    w.ok("update_issue", assign).await.has(assigned);
    w.ok("update_pull_request", json!({"index": 1, "expected_head_sha": pull.sha, "reviewers": [reader]}))
        .await;
    for organisation in [&w.org, &other_org] {
        w.failed("update_issue", json!({"index": 1, "assignees": [organisation]}), "not_found")
            .await
            .wrote_nothing();
    }
}

async fn only_those_yet_to_answer_are_requested(w: World) {
    let (pull, writer, reader) = (w.pull("topic").await, &w.writer.login, &w.reader.login);
    let update = |field: &str, value: Value| json!({"index": 1, "expected_head_sha": pull.sha, field: value});
    w.ok("update_pull_request", update("reviewers", json!([writer, reader]))).await;
    w.by(&w.reader).post("pulls/1/reviews", json!({"event": "APPROVED"})).await;
    w.holds("pulls/1", json!({"requested_reviewers": [{}, {}]})).await;

    let awaited = json!({"requested_reviewers": [{"login": writer}]});
    w.ok("get_pull_request", json!({"index": 1})).await.has(awaited.clone());
    w.ok("update_pull_request", update("title", json!("New"))).await.has(awaited);
    w.ok("update_pull_request", update("reviewers", json!([reader]))).await;
    w.ok("get_pull_request", json!({"index": 1})).await.has(json!({"requested_reviewers": [{}, {}]}));
}
