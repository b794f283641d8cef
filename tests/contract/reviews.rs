use crate::support::*;

scenarios!(
    reviews_with_inline_comments,
    lists_and_filters_reviews,
    a_comment_outside_the_diff_leaves_no_review,
    a_pending_draft_is_not_published,
    a_review_of_a_moved_head_is_a_conflict,
    an_author_cannot_approve,
);

fn review(pull: &Pull, event: &str, comments: Value) -> Value {
    json!({"index": pull.number, "expected_head_sha": pull.sha, "event": event, "body": "Verdict", "comments": comments})
}

async fn reviews_with_inline_comments(w: World) {
    let pull = w.pull_with("topic", &[("README.md", "# Shuttle\n"), ("new.txt", "a\nb\n")]).await;
    let comments = json!([
        {"path": "new.txt", "line": 2, "body": "Why b?"},
        {"path": "README.md", "line": 1, "side": "old", "body": "I liked it"},
    ]);
    let created = w.ok("create_review", review(&pull, "REQUEST_CHANGES", comments)).await;
    let stored = json!({"state": "REQUEST_CHANGES", "body": "Verdict", "commit_id": pull.sha, "user": {"login": w.writer.login}});
    let id = &created.has(stored.clone())["id"];
    w.ok("get_review", json!({"index": pull.number, "id": id})).await.has(stored);

    let inline = w.get(&format!("pulls/1/reviews/{id}/comments")).await;
    let on = |path: &str| inline.as_array().unwrap().iter().find(|comment| comment["path"] == path).unwrap();
    assert!(fits(on("new.txt"), &json!({"position": 2, "body": "Why b?"})), "{inline}");
    assert!(fits(on("README.md"), &json!({"original_position": 1, "body": "I liked it"})), "{inline}");

    w.ok("create_review", review(&pull, "APPROVED", json!([]))).await.has(json!({"state": "APPROVED"}));
    w.refused("create_review", review(&pull, "PENDING", json!([])), "validation_failed")
        .await
        .says("APPROVED");
    w.failed("get_review", json!({"index": pull.number, "id": 987_654}), "not_found").await;
}

async fn lists_and_filters_reviews(w: World) {
    let (pull, long) = (w.pull("topic").await, "é".repeat(2500));
    let first = json!({"event": "COMMENT", "body": long, "commit_id": pull.sha});
    let id = w.by(&w.reader).post("pulls/1/reviews", first).await["id"].take();
    let head = w.push_to(&pull, &[("more.txt", "more")]).await;
    w.by(&w.writer)
        .post("pulls/1/reviews", json!({"event": "APPROVED", "body": "Fine", "commit_id": head}))
        .await;
    let list = async |mut filter: Value| {
        filter["index"] = json!(pull.number);
        w.ok("list_reviews", filter).await
    };

    list(json!({}))
        .await
        .has(json!({"items": [{"body": "é".repeat(2000), "body_truncated": true}, {"body": "Fine"}]}));
    list(json!({"body_max_chars": 4})).await.lists("body", json!(["éééé", "Fine"]));
    list(json!({"state": "APPROVED"})).await.lists("commit_id", json!([head]));
    list(json!({"commit_id": pull.sha.get(..7)})).await.lists("id", json!([id]));
    w.refused("list_reviews", json!({"index": 1, "commit_id": "abc"}), "validation_failed").await;
    w.ok("get_review", json!({"index": pull.number, "id": id})).await.has(json!({"body": long}));
}

async fn a_comment_outside_the_diff_leaves_no_review(w: World) {
    let pull = w.pull_with("topic", &[("short.txt", "line\n".repeat(20))]).await;
    for (path, line, hint) in [("short.txt", 900, "20"), ("shrot.txt", 1, "short.txt")] {
        let comments = json!([{"path": "short.txt", "line": 1, "body": "Fine"}, {"path": path, "line": line, "body": "Here"}]);
        let answer = w.call("create_review", review(&pull, "COMMENT", comments)).await;
        answer.is(json!({"outcome": "failed"})).says(hint).wrote_nothing();
    }
    w.holds("pulls/1/reviews", json!([])).await;
}

async fn a_pending_draft_is_not_published(w: World) {
    let (pull, writer) = (w.pull("topic").await, w.by(&w.writer));
    writer.post("pulls/1/reviews", json!({"event": "PENDING", "body": "Private notes"})).await;
    w.failed("create_review", review(&pull, "APPROVED", json!([])), "conflict").await.wrote_nothing();
    writer.holds("pulls/1/reviews", json!([{"state": "PENDING", "body": "Private notes"}])).await;
    w.by(&w.reader).ok("create_review", review(&pull, "COMMENT", json!([]))).await;
}

async fn a_review_of_a_moved_head_is_a_conflict(w: World) {
    let pull = w.pull("topic").await;
    w.push_to(&pull, &[("more.txt", "more")]).await;
    w.failed("create_review", review(&pull, "APPROVED", json!([])), "conflict").await.wrote_nothing();
}

async fn an_author_cannot_approve(w: World) {
    let (pull, author) = (w.pull("topic").await, w.by(&w.admin));
    let comments = json!([{"path": "topic.txt", "line": 1, "body": "Mine"}]);
    author
        .call("create_review", review(&pull, "APPROVED", comments))
        .await
        .is(json!({"outcome": "failed"}))
        .says("own");
    w.holds("pulls/1/reviews", json!([])).await;
    author.ok("create_review", review(&pull, "COMMENT", json!([]))).await;
}
