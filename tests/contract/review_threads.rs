use crate::support::*;

scenarios!(
    threads_span_reviews_and_take_replies,
    a_reply_never_publishes_a_draft,
    a_long_comment_can_be_read_to_its_end,
    brings_a_branch_up_to_date,
    an_update_goes_by_the_base_and_not_the_default_branch,
    an_update_of_a_fork_needs_leave_to_write_there,
    a_conflicting_update_changes_nothing,
    dismisses_a_review,
);
scenarios!([v17]: resolved_threads_can_be_left_out, a_line_renumbered_by_blame_reads_back);

async fn comment(w: &World, user: &User, event: &str, comments: Value) -> Value {
    w.by(user).post("pulls/1/reviews", json!({"event": event, "body": "Read", "comments": comments})).await
}

async fn seed(w: &World) {
    w.commit("main", &[("src/a.txt", "old\nsame\n")]).await;
    w.pull_with("topic", &[("src/a.txt", "new\nsame\n"), ("b.txt", "b\n")]).await;
    let comments = json!([
        {"path": "src/a.txt", "new_position": 1, "body": "Why?"},
        {"path": "src/a.txt", "old_position": 1, "body": "Keep this"},
        {"path": "b.txt", "new_position": 1, "body": "Needed?"},
    ]);
    comment(w, &w.reader, "COMMENT", comments).await;
}

async fn threads_span_reviews_and_take_replies(w: World) {
    seed(&w).await;
    comment(&w, &w.admin, "COMMENT", json!([{"path": "src/a.txt", "new_position": 1, "body": "Speed"}]))
        .await;
    let threads = w.ok("list_review_threads", json!({"index": 1})).await;
    threads.has(json!({"total": 3, "items": [
        {"path": "b.txt"},
        {"path": "src/a.txt", "line": 1, "side": "new", "resolved": false, "comments": [
            {"body": "Why?", "user": {"login": w.reader.login}}, {"body": "Speed"},
        ]},
        {"path": "src/a.txt", "line": 1, "side": "old"},
    ]}));

    let reply =
        json!({"index": 1, "comment_id": threads["items"][2]["comments"][0]["id"], "body": "It is gone"});
    let made = w.ok("create_review_reply", reply).await;
    w.ok("list_review_threads", json!({"index": 1, "path": "src", "offset": 1})).await.has(json!({"items": [
        {"side": "old", "comments": [{"body": "Keep this"}, {"id": made["id"], "user": {"login": w.writer.login}}]},
    ]}));
    let elsewhere = json!({"index": 1, "comment_id": w.comment(1, "Not inline").await, "body": "Hm"});
    w.failed("create_review_reply", elsewhere, "not_found").await.wrote_nothing();
}

async fn a_reply_never_publishes_a_draft(w: World) {
    seed(&w).await;
    let draft =
        comment(&w, &w.writer, "PENDING", json!([{"path": "b.txt", "new_position": 1, "body": "Unsent"}]))
            .await;
    let threads = w.ok("list_review_threads", json!({"index": 1})).await;
    assert!(!threads.text.contains("Unsent"), "{threads}");
    let reply = json!({"index": 1, "comment_id": threads["items"][0]["comments"][0]["id"], "body": "Yes"});
    match w.forgejo {
        Some(_) => w.ok("create_review_reply", reply).await,
        None => w.failed("create_review_reply", reply, "conflict").await,
    };
    w.by(&w.writer).holds(&format!("pulls/1/reviews/{}", draft["id"]), json!({"state": "PENDING"})).await;
}

async fn a_long_comment_can_be_read_to_its_end(w: World) {
    seed(&w).await;
    let long: String = (0..12_000).map(|at| format!("é{at} ")).collect();
    for body in [&*long, "Last"] {
        comment(&w, &w.admin, "COMMENT", json!([{"path": "b.txt", "new_position": 1, "body": body}])).await;
    }
    let mut part = w.ok("list_review_threads", json!({"index": 1})).await["items"][0]["comments"][1].clone();
    let from_it = json!({"index": 1, "comment_id": part["id"]});
    let rest =
        json!({"items": [{"path": "b.txt", "comments": [{"body_truncated": true}, {"body": "Last"}]}]});
    w.ok("list_review_threads", from_it).await.has(rest);

    let mut whole = string(&part["body"]);
    while !part["body_next_offset"].is_null() {
        let next = json!({"index": 1, "comment_id": part["id"], "body_offset": part["body_next_offset"]});
        part = w.ok("list_review_threads", next).await["items"][0]["comments"][0].clone();
        whole += &string(&part["body"]);
    }
    assert!(whole == long, "the parts are not the comment");
    w.refused("list_review_threads", json!({"index": 1, "body_offset": 5}), "validation_failed").await;
    w.failed("list_review_threads", json!({"index": 1, "comment_id": 987_654}), "not_found").await;
}

async fn resolved_threads_can_be_left_out(w: World) {
    seed(&w).await;
    // No REST route resolves a thread.
    let resolve = Fault::Rewrite(|comments| {
        let is_b = |comment: &&mut Value| comment["path"] == "b.txt";
        comments.as_array_mut().unwrap().iter_mut().find(is_b).unwrap()["resolver"] =
            json!({"login": "alice"});
    });
    w.tap.inject(move |sent| sent.path().ends_with("/comments").then(|| resolve.clone()));
    w.ok("list_review_threads", json!({"index": 1})).await.lists("resolved", json!([true, false, false]));
    let open = w.ok("list_review_threads", json!({"index": 1, "unresolved": true})).await;
    open.lists("path", json!(["src/a.txt", "src/a.txt"]));
}

async fn a_line_renumbered_by_blame_reads_back(w: World) {
    let pull = w.pull("topic").await;
    let comments = json!([{"path": "topic.txt", "line": 3, "body": "Why?"}]);
    let review = json!({"index": 1, "expected_head_sha": pull.sha, "event": "COMMENT", "body": "Read", "comments": comments});
    w.tap.on("GET", "/comments", Fault::Rewrite(|comments| comments[0]["position"] = json!(1)));
    w.call("create_review", review.clone()).await.is(json!({"outcome": "unverified"}));
    let blamed = Fault::Rewrite(|comments| {
        (comments[0]["position"], comments[0]["commit_id"]) = (json!(1), json!("a".repeat(40)));
    });
    w.tap.on("GET", "/comments", blamed);
    w.ok("create_review", review).await;
}

async fn brings_a_branch_up_to_date(w: World) {
    let pull = w.pull("topic").await;
    let update = |sha: &str| json!({"index": 1, "expected_head_sha": sha});
    w.ok("update_pull_request_branch", update(&pull.sha))
        .await
        .has(json!({"head_sha": pull.sha}))
        .wrote_nothing();
    let main = w.commit("main", &[("other.txt", "x")]).await;
    w.failed("update_pull_request_branch", update(&main), "conflict").await.wrote_nothing();
    w.by(&w.reader).failed("update_pull_request_branch", update(&pull.sha), "permission_denied").await;
    let head = string(&w.ok("update_pull_request_branch", update(&pull.sha)).await["head_sha"]);
    w.holds("git/commits/topic", json!({"sha": head, "parents": [{"sha": pull.sha}, {"sha": main}]})).await;
}

async fn an_update_goes_by_the_base_and_not_the_default_branch(w: World) {
    let sha = w.commit("topic", &[("a.txt", "a\n")]).await;
    w.commit("next", &[("b.txt", "b\n")]).await;
    w.post("pulls", json!({"head": "topic", "base": "next", "title": "Stacked"})).await;
    let update = |sha: &str| json!({"index": 1, "expected_head_sha": sha});
    let head = string(&w.ok("update_pull_request_branch", update(&sha)).await["head_sha"]);
    assert_ne!(head, sha);
    w.commit("main", &[("c.txt", "c\n")]).await;
    w.ok("update_pull_request_branch", update(&head)).await.wrote_nothing();
}

async fn an_update_of_a_fork_needs_leave_to_write_there(w: World) {
    w.commit("main", &[("a.txt", "a\n")]).await;
    let mut fork = w.by(&w.writer);
    fork.post("forks", json!({})).await;
    fork.org = w.writer.login.clone();
    let sha = fork.commit("topic", &[("b.txt", "b\n")]).await;
    w.commit("main", &[("c.txt", "c\n")]).await;
    let head = format!("{}:topic", fork.org);
    w.by(&w.writer).post("pulls", json!({"head": head, "base": "main", "title": "From afar"})).await;

    let update = json!({"index": 1, "expected_head_sha": sha});
    w.with("WRITE_REPOS", w.slug())
        .failed("update_pull_request_branch", update.clone(), "write_gate_disabled")
        .await;
    let updated = w.ok("update_pull_request_branch", update).await;
    fork.holds("branches/topic", json!({"commit": {"id": updated["head_sha"]}})).await;
}

async fn a_conflicting_update_changes_nothing(w: World) {
    let pull = w.pull("topic").await;
    w.commit("main", &[("topic.txt", "other\n")]).await;
    let update = json!({"index": 1, "expected_head_sha": pull.sha});
    w.failed("update_pull_request_branch", update, "conflict").await.says("conflicts");
    w.holds("branches/topic", json!({"commit": {"id": pull.sha}})).await;
}

async fn dismisses_a_review(w: World) {
    w.pull("topic").await;
    let remark = comment(&w, &w.reader, "COMMENT", json!([])).await;
    let veto = comment(&w, &w.writer, "REQUEST_CHANGES", json!([])).await;
    let dismiss = |review: &Value| {
        let confirm = format!("dismiss review {}#{}", w.slug(), review["id"]);
        json!({"index": 1, "id": review["id"], "message": "Fixed since", "confirm": confirm})
    };
    w.failed("dismiss_review", dismiss(&veto), "permission_denied").await.says("administrator");
    let admin = w.by(&w.admin);
    admin.failed("dismiss_review", dismiss(&remark), "conflict").await.wrote_nothing();
    admin.ok("dismiss_review", dismiss(&veto)).await.has(json!({"id": veto["id"], "dismissed": true}));
    admin.failed("dismiss_review", dismiss(&veto), "conflict").await.says("already dismissed");
}
