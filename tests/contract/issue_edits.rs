use crate::support::*;

scenarios!(
    triages_an_issue_in_one_call,
    filled_in_optionals_erase_nothing,
    erases_only_what_is_named,
    an_update_needs_a_change,
    a_stale_timestamp_is_a_conflict,
    a_reader_cannot_edit_anothers_issue,
    sets_and_clears_labels,
    stale_labels_are_a_conflict,
    two_exclusive_labels_are_never_ok,
    a_label_goes_though_another_of_its_scope_is_already_on,
    a_label_named_as_anothers_id_stays,
    many_labels_change_at_once,
);
scenarios!(fake: a_failed_later_step_reports_the_steps_done, a_refusal_among_labels_is_what_is_reported);

/// An issue with every field set, and the id of its label `bug`.
async fn full_issue(w: &World) -> (u64, u64) {
    let (bug, v1) = (w.label("bug").await, w.milestone("v1").await);
    let fields = json!({"title": "Old", "body": "Keep", "labels": [bug], "milestone": v1, "assignees": [w.admin.login]});
    (w.issue_with(fields).await, bug)
}

async fn triages_an_issue_in_one_call(w: World) {
    let (index, _) = full_issue(&w).await;
    let v2 = w.milestone("v2").await;
    w.label("duplicate").await;
    let updated = w.ok("update_issue", json!({
        "index": index, "title": "New", "body": "Changed", "state": "closed", "milestone": v2,
        "assignees": [w.writer.login], "add_labels": ["duplicate"], "remove_labels": ["bug"], "comment": "See #7",
    })).await;

    let stored = json!({
        "title": "New", "body": "Changed", "state": "closed", "milestone": {"id": v2},
        "assignees": [{"login": w.writer.login}], "labels": [{"name": "duplicate"}],
    });
    updated.has(stored.clone());
    w.holds("issues/1", stored).await;
    w.holds("issues/1/comments", json!([{"body": "See #7"}])).await;
    w.ok("update_issue", json!({"index": index, "state": "open"})).await.has(json!({"state": "open"}));
}

async fn filled_in_optionals_erase_nothing(w: World) {
    let (index, bug) = full_issue(&w).await;
    let filled = json!({"index": index, "title": "New", "body": "", "assignees": [], "milestone": null});
    w.ok("update_issue", filled).await.notes("body").notes("assignees");
    let kept = json!({"title": "New", "body": "Keep", "labels": [{"id": bug}], "milestone": {"title": "v1"}, "assignees": [{}]});
    w.holds("issues/1", kept).await;
}

async fn erases_only_what_is_named(w: World) {
    let (index, _) = full_issue(&w).await;
    w.ok("update_issue", json!({"index": index, "assignees": []})).await;
    w.holds("issues/1", json!({"assignees": [], "milestone": {"title": "v1"}})).await;
    w.ok("update_issue", json!({"index": index, "milestone": null})).await;
    w.holds("issues/1", json!({"milestone": null, "body": "Keep"})).await;

    w.refused("update_issue", json!({"index": index, "body": ""}), "validation_failed").await.says("clear");
    w.refused("update_issue", json!({"index": index, "body": "New", "clear": ["body"]}), "validation_failed")
        .await;
    w.ok("update_issue", json!({"index": index, "clear": ["body"]})).await;
    w.holds("issues/1", json!({"title": "Old", "body": ""})).await;
}

async fn an_update_needs_a_change(w: World) {
    w.refused("update_issue", json!({"index": 1}), "validation_failed").await;
    w.refused("update_issue", json!({"index": 1, "state": "all"}), "validation_failed").await.says("closed");
    w.failed("update_issue", json!({"index": 1, "title": "New"}), "not_found").await;
}

async fn a_stale_timestamp_is_a_conflict(w: World) {
    let index = w.issue("Old").await;
    let edit = |seen: &Value| json!({"index": index, "title": "New", "expected_updated_at": seen});
    w.failed("update_issue", edit(&json!("2020-01-01T00:00:00Z")), "conflict").await.wrote_nothing();

    let seen = w.ok("get_issue", json!({"index": index})).await;
    let updated = w.ok("update_issue", edit(&seen["updated_at"])).await;
    // Forgejo would take it as the time to set.
    assert!(updated.writes().iter().all(|sent| sent.body["updated_at"].is_null()), "{updated}");
}

async fn a_reader_cannot_edit_anothers_issue(w: World) {
    let index = w.issue("Old").await;
    w.by(&w.reader)
        .failed("update_issue", json!({"index": index, "title": "New"}), "permission_denied")
        .await;
    w.holds("issues/1", json!({"title": "Old"})).await;
}

async fn sets_and_clears_labels(w: World) {
    let (index, bug) = full_issue(&w).await;
    let (ui, shared) = (w.label("ui").await, w.org_label("shared").await);
    let set = w
        .ok("set_issue_labels", json!({"index": index, "labels": [ui, shared], "expected_labels": [bug]}))
        .await;
    set.has(json!({"index": index, "labels": [{"id": shared, "name": "shared"}, {"id": ui}]}));
    w.holds("issues/1/labels", json!([{"id": shared}, {"id": ui}])).await;

    let unknown = w.call("set_issue_labels", json!({"index": index, "labels": [987_654]})).await;
    unknown.is(json!({"outcome": "failed"})).wrote_nothing();
    w.ok("set_issue_labels", json!({"index": index, "labels": []})).await.has(json!({"labels": []}));
    w.holds("issues/1/labels", json!([])).await;
}

async fn stale_labels_are_a_conflict(w: World) {
    let (index, _) = full_issue(&w).await;
    let ui = w.label("ui").await;
    for expected in [json!([]), json!([ui])] {
        let set = json!({"index": index, "labels": [ui], "expected_labels": expected});
        w.failed("set_issue_labels", set, "conflict").await.wrote_nothing();
    }
}

async fn two_exclusive_labels_are_never_ok(w: World) {
    let index = w.issue("Old").await;
    let mut labels = Vec::new();
    for name in ["priority/low", "priority/high"] {
        labels.push(
            w.post("labels", json!({"name": name, "color": "#cc0000", "exclusive": true})).await["id"].take(),
        );
    }
    let set = w.call("set_issue_labels", json!({"index": index, "labels": labels})).await;
    set.is(json!({"outcome": if set.writes().is_empty() { "failed" } else { "unverified" }}));
}

async fn a_label_named_as_anothers_id_stays(w: World) {
    let bug = w.label("bug").await;
    let number = w.label(&bug.to_string()).await;
    let index = w.issue_with(json!({"title": "Old", "labels": [bug, number]})).await;
    w.ok("update_issue", json!({"index": index, "remove_labels": ["bug"]}))
        .await
        .has(json!({"labels": [{"id": number}]}));
}

async fn many_labels_change_at_once(w: World) {
    let (names, mut ids) = ((0..12).map(|at| format!("area-{at}")).collect::<Vec<_>>(), Vec::new());
    for name in &names {
        ids.push(w.label(name).await);
    }
    let (index, done) = (w.issue_with(json!({"title": "Old", "labels": ids})).await, w.label("done").await);
    w.ok("update_issue", json!({"index": index, "add_labels": ["done"], "remove_labels": names})).await;
    w.holds("issues/1/labels", json!([{"id": done}])).await;
}

async fn a_refusal_among_labels_is_what_is_reported(w: World) {
    let (index, _) = full_issue(&w).await;
    w.label("ui").await;
    w.tap.on("POST", "/labels", Fault::status(403));
    let change = json!({"index": index, "add_labels": ["ui"], "remove_labels": ["bug"], "comment": "Hi"});
    w.call("update_issue", change).await.is(json!({
        "outcome": "unverified", "request": {"method": "POST"}, "http_status": 403,
        "evidence": {"not_applied": ["add_labels", "comment"]},
    }));
    w.holds("issues/1", json!({"labels": [], "comments": 0})).await;
}

async fn a_failed_later_step_reports_the_steps_done(w: World) {
    let index = w.issue("Old").await;
    w.label("bug").await;
    let mut writes = 0;
    w.tap.inject(move |sent| {
        writes += usize::from(sent.method != "GET");
        (sent.method != "GET" && writes == 2).then(|| Fault::status(403))
    });
    let answer = w
        .call("update_issue", json!({"index": index, "title": "New", "add_labels": ["bug"], "comment": "Hi"}))
        .await;
    answer.is(json!({"outcome": "unverified"}));
    assert!(answer.envelope["evidence"]["done"].as_array().is_some_and(|done| !done.is_empty()), "{answer}");
    assert_eq!(answer.writes().len(), 2, "nothing follows the failed step\n{answer}");
}

async fn a_label_goes_though_another_of_its_scope_is_already_on(w: World) {
    let labels = [w.label("size/small").await, w.label("size/large").await];
    let index = w.issue_with(json!({"title": "Both", "labels": labels})).await;
    for id in labels {
        w.patch(&format!("labels/{id}"), json!({"exclusive": true})).await;
    }
    let change = json!({"index": index, "add_labels": ["size/large"], "remove_labels": ["size/small"]});
    w.ok("update_issue", change).await.has(json!({"labels": [{"name": "size/large"}]}));
}
