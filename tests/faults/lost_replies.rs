//! The sweep proves that no outcome is false. These pin the most useful true one.

use crate::support::*;

const SPOILT: [Fault; 6] =
    [Fault::Reset, Fault::Hang, Fault::BadGateway, Fault::Html, Fault::HalfJson, Fault::BrokenBody];

#[tokio::test(start_paused = true)]
async fn a_create_stays_indeterminate_and_names_what_was_found() {
    for fault in SPOILT {
        let w = World::on_fake().await;
        w.issue("Other").await;
        w.tap.on("POST", "/issues", fault);
        let answer = w.call("create_issue", json!({"title": "New", "body": "Why"})).await;
        answer.is(json!({
            "outcome": "indeterminate", "reason": "indeterminate_write", "request": {"attempted": true},
            "evidence": {"found": {"number": 2}},
        }));
        w.holds("issues", json!([{"title": "New"}, {"title": "Other"}])).await;
    }
}

scenarios!([v17, real]: a_lost_comment_is_sought_among_the_new_ones);

async fn a_lost_comment_is_sought_among_the_new_ones(w: World) {
    let index = w.issue("Long").await;
    w.tap.on("POST", "/comments", Fault::Reset);
    let answer = w.call("create_comment", json!({"index": index, "body": "New"})).await;
    let posted = w.get("issues/1/comments").await;
    answer.is(json!({"outcome": "indeterminate", "evidence": {"found": {"id": posted[0]["id"]}}}));
    assert!(answer.requests.last().unwrap().target.contains("/comments?since="), "{answer}");
}

#[tokio::test(start_paused = true)]
async fn finding_nothing_proves_nothing() {
    let w = World::on_fake().await;
    let index = w.issue("Old").await;
    w.tap.inject(|sent| (sent.method != "GET").then_some(Fault::Lost));
    let unknown = json!({"outcome": "indeterminate", "http_status": null});
    for (tool, arguments) in
        [("create_issue", json!({"title": "New"})), ("update_issue", json!({"index": index, "title": "New"}))]
    {
        let answer = w.call(tool, arguments).await;
        assert!(answer.is(unknown.clone()).envelope["evidence"]["found"].is_null(), "{answer}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_delete_or_merge_that_reads_back_is_ok_with_a_note() {
    for fault in [Fault::Reset, Fault::Hang, Fault::BadGateway] {
        let w = World::on_fake().await;
        let (pull, index) = (w.pull("topic").await, w.issue("Old").await);
        let id = w.comment(index, "Oops").await;
        w.tap.inject(move |sent| (sent.method != "GET").then(|| fault.clone()));

        let delete = format!("delete comment acme/rocket#{id}");
        let merge = format!("merge pull request acme/rocket#1 at {}", pull.sha);
        for (tool, arguments) in [
            ("update_issue", json!({"index": index, "title": "New"})),
            ("delete_comment", json!({"id": id, "expected_body_sha256": sha256("Oops"), "confirm": delete})),
            (
                "merge_pull_request",
                json!({"index": 1, "expected_head_sha": pull.sha, "method": "merge", "confirm": merge}),
            ),
        ] {
            let started = tokio::time::Instant::now();
            w.ok(tool, arguments).await.notes("reply");
            assert!(started.elapsed().as_secs() <= 30, "{tool} overran its deadline");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_back_is_unverified_and_names_the_item() {
    let w = World::on_fake().await;
    w.tap.on("GET", "/issues/1", Fault::BadGateway);
    let answer = w.call("create_issue", json!({"title": "New"})).await;
    answer.is(json!({"outcome": "unverified", "verification": "unavailable", "http_status": 201, "evidence": {"number": 1}}));
}

#[tokio::test(start_paused = true)]
async fn a_rejected_edit_that_left_its_title_is_unverified() {
    let w = World::on_fake().await;
    let index = w.issue("Old").await;
    w.tap.on("PATCH", "/issues/1", Fault::RejectAfter("title"));
    let answer = w.call("update_issue", json!({"index": index, "title": "New", "state": "closed"})).await;
    answer.is(
        json!({"outcome": "unverified", "verification": "mismatch", "evidence": {"not_applied": ["state"]}}),
    );
}

#[tokio::test(start_paused = true)]
async fn a_write_that_certainly_did_nothing_is_failed() {
    let w = World::on_fake().await;
    let index = w.issue("Old").await;
    for (fault, reason) in [
        (Fault::NotSent, "network_error"),
        (Fault::status(403), "permission_denied"),
        (Fault::status(409), "conflict"),
    ] {
        w.tap.inject(move |sent| (sent.method != "GET").then(|| fault.clone()));
        w.failed("create_issue", json!({"title": "New"}), reason).await;
        w.failed("update_issue", json!({"index": index, "title": "New"}), reason).await;
    }
}
