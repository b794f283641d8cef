use crate::support::*;

scenarios!(
    reads_an_issue_with_its_comments,
    lists_issues_without_pull_requests,
    filters_issues,
    filters_by_labels_that_the_server_would_ignore,
    an_unknown_filter_value_is_an_error_and_not_everything,
    creates_an_issue_with_everything,
    an_unknown_name_fails_before_any_write,
    fields_dropped_for_a_reader_are_unverified,
    a_title_is_trimmed_but_never_cut_silently,
    lists_labels_with_the_organisations,
    lists_milestones,
);

async fn reads_an_issue_with_its_comments(w: World) {
    let (bug, v1) = (w.label("bug").await, w.milestone("v1").await);
    let fields = json!({"title": "Stalls", "body": "At 3 s", "labels": [bug], "milestone": v1, "assignees": [w.writer.login]});
    let index = w.issue_with(fields).await;
    w.comment(index, "Seen it too").await;

    w.ok("get_issue", json!({"index": index})).await.says("At 3 s").has(json!({
        "number": index, "title": "Stalls", "body": "At 3 s", "state": "open", "is_pull_request": false,
        "user": {"login": w.admin.login}, "assignees": [{"login": w.writer.login}],
        "labels": [{"id": bug, "name": "bug"}], "milestone": {"id": v1, "title": "v1"}, "comments": null,
    }));
    let whole = w.ok("get_issue", json!({"index": index, "include": ["comments"]})).await;
    whole.has(json!({"comments": {"items": [{"body": "Seen it too"}], "total": 1}})).says("Seen it too");
    w.failed("get_issue", json!({"index": 99}), "not_found").await;
}

async fn lists_issues_without_pull_requests(w: World) {
    let pull = w.pull("topic").await;
    w.issue_with(json!({"title": "Open", "body": "Not in a list"})).await;
    w.issue_with(json!({"title": "Done", "closed": true})).await;

    w.ok("list_issues", json!({}))
        .await
        .has(json!({"items": [{"title": "Open", "body": null}], "page": 1, "limit": 25}));
    w.ok("list_issues", json!({"state": "closed"})).await.lists("title", json!(["Done"]));
    w.ok("list_issues", json!({"state": "all"})).await.lists("title", json!(["Open", "Done"]));
    w.ok("get_issue", json!({"index": pull.number})).await.has(json!({"is_pull_request": true}));
}

async fn filters_issues(w: World) {
    let (bug, ui, v1) = (w.label("bug").await, w.label("ui").await, w.milestone("v1").await);
    w.issue_with(json!({"title": "Engine", "labels": [bug], "assignees": [w.writer.login]})).await;
    w.issue_with(json!({"title": "Panel", "labels": [bug, ui], "milestone": v1})).await;
    w.by(&w.reader).issue("Question").await;

    for (filter, titles) in [
        (json!({"labels": ["bug"]}), json!(["Engine", "Panel"])),
        (json!({"labels": ["bug", "ui"]}), json!(["Panel"])),
        (json!({"q": "Engine"}), json!(["Engine"])),
        (json!({"assignee": w.writer.login}), json!(["Engine"])),
        (json!({"author": w.reader.login}), json!(["Question"])),
        (json!({"milestone": "v1"}), json!(["Panel"])),
        (json!({"since": "2001-01-01T00:00:00+02:00"}), json!(["Engine", "Panel", "Question"])),
        (json!({"since": "2099-01-01T00:00:00Z"}), json!([])),
    ] {
        w.ok("list_issues", filter).await.lists("title", titles);
    }
}

async fn filters_by_labels_that_the_server_would_ignore(w: World) {
    let (comma, shared) = (w.label("small, easy").await, w.org_label("shared").await);
    w.issue_with(json!({"title": "Comma", "labels": [comma]})).await;
    w.issue_with(json!({"title": "Shared", "labels": [shared]})).await;
    w.issue("Plain").await;
    w.ok("list_issues", json!({"labels": ["small, easy"]})).await.lists("title", json!(["Comma"]));
    w.ok("list_issues", json!({"labels": ["shared"]})).await.lists("title", json!(["Shared"]));
}

async fn an_unknown_filter_value_is_an_error_and_not_everything(w: World) {
    w.label("bug").await;
    w.milestone("launch").await;
    w.issue("Anything").await;
    for (filter, near) in [(json!({"labels": ["bgu"]}), "bug"), (json!({"milestone": "lanuch"}), "launch")] {
        w.call("list_issues", filter).await.is(json!({"outcome": "failed"})).says(near);
    }
    for filter in [json!({"assignee": "nobody-here"}), json!({"author": "nobody-here"})] {
        w.call("list_issues", filter).await.is(json!({"outcome": "failed"}));
    }
}

async fn creates_an_issue_with_everything(w: World) {
    let (bug, shared, v1) = (w.label("bug").await, w.org_label("shared").await, w.milestone("v1").await);
    let body = "  Steps:\r\n1. `Vec<String>`\r\n\r\n";
    let created = w
        .ok(
            "create_issue",
            json!({
                "title": "Stalls", "body": body, "labels": [bug], "add_labels": ["shared"], "milestone": v1,
                "assignees": [w.admin.login.to_uppercase()],
            }),
        )
        .await;

    let stored = json!({
        "number": 1, "title": "Stalls", "body": body, "labels": [{"id": bug}, {"id": shared}],
        "milestone": {"id": v1}, "assignees": [{"login": w.admin.login}],
    });
    let path = format!("/api/v1/repos/{}/issues", w.slug());
    created
        .has(stored.clone())
        .is(json!({"effect": "write", "request": {"method": "POST", "path": path}, "http_status": 201}));
    w.holds("issues", json!([stored])).await;
}

async fn an_unknown_name_fails_before_any_write(w: World) {
    w.label("bug").await;
    w.milestone("launch").await;
    let index = w.issue("Old").await;
    for (field, value, near) in [
        ("add_labels", json!(["bgu"]), "bug"),
        ("milestone", json!(987_654), "launch"),
        ("assignees", json!([format!("{}x", w.admin.login)]), &w.admin.login),
    ] {
        let create = w.call("create_issue", json!({"title": "New", field: value})).await;
        let update = w.call("update_issue", json!({"index": index, "title": "New", field: value})).await;
        for answer in [create, update] {
            answer.is(json!({"outcome": "failed"})).says(near).wrote_nothing();
        }
    }
    let by_id = w.call("create_issue", json!({"title": "New", "labels": [987_654]})).await;
    by_id.is(json!({"outcome": "failed"})).says("987654").wrote_nothing();
}

async fn fields_dropped_for_a_reader_are_unverified(w: World) {
    let bug = w.label("bug").await;
    let wanted = json!({"title": "Please", "labels": [bug], "assignees": [w.writer.login]});
    let answer = w.by(&w.reader).call("create_issue", wanted).await;
    answer.is(json!({
        "outcome": "unverified", "verification": "mismatch", "reason": "verification_failed", "evidence": {"number": 1},
    }));
    let mut dropped: Vec<_> =
        answer.envelope["evidence"]["not_applied"].as_array().unwrap().iter().map(string).collect();
    dropped.sort();
    assert_eq!(dropped, ["assignees", "labels"]);
    answer.says("assignees").says("labels");
    w.holds("issues", json!([{"title": "Please", "labels": []}])).await;
}

async fn a_title_is_trimmed_but_never_cut_silently(w: World) {
    w.ok("create_issue", json!({"title": "  Padded "})).await.has(json!({"title": "Padded"}));
    let long = w.call("create_issue", json!({"title": "x".repeat(300)})).await;
    assert!(matches!(long.envelope["outcome"].as_str(), Some("refused" | "unverified")), "{long}");
    long.says("title");
}

async fn lists_labels_with_the_organisations(w: World) {
    let bug = w.label("bug").await;
    w.org_label("shared").await;
    let labels = w.ok("list_labels", json!({})).await;
    labels.has(json!({"items": [{"id": bug, "name": "bug", "color": "cc0000"}, {"name": "shared"}]}));

    let narrow = w.by(&w.scoped(&w.writer, &["read:issue"]).await);
    narrow.ok("list_labels", json!({})).await.lists("name", json!(["bug"])).notes("organi");
}

async fn lists_milestones(w: World) {
    let fields = json!({"title": "v1", "description": "First", "due_on": "2031-05-01T23:59:59Z"});
    let id = w.post("milestones", fields).await["id"].take();
    w.post("milestones", json!({"title": "v0", "state": "closed"})).await;

    let open = w.ok("list_milestones", json!({})).await;
    open.has(json!({"items": [{"id": id, "title": "v1", "state": "open", "description": "First"}]}))
        .says("2031-05-01");
    w.ok("list_milestones", json!({"state": "all"})).await.lists("title", json!(["v0", "v1"]));
}
