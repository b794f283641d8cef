use crate::support::*;

scenarios!(
    opens_a_pull_request_with_everything,
    reads_a_pull_request_with_all_its_parts,
    filters_pull_requests_by_branch_on_every_server,
    updates_a_pull_request,
    a_bad_update_changes_nothing,
    a_small_change_behind_a_lock_file_can_be_reached,
    a_rename_is_found_whatever_its_folders_are_called,
);

async fn opens_a_pull_request_with_everything(w: World) {
    let sha = w.commit("fix/a#1+b", &[("a.txt", "a\n")]).await;
    let (bug, ui, v1) = (w.label("bug").await, w.label("ui").await, w.milestone("v1").await);
    let opened = w.ok("create_pull_request", json!({
        "head": "fix/a#1+b", "base": "main", "title": "Fix it", "body": "Why\r\n", "labels": [bug],
        "add_labels": ["ui"], "milestone": v1, "assignees": [w.writer.login], "reviewers": [w.reader.login],
    })).await;

    let stored = json!({
        "number": 1, "title": "Fix it", "body": "Why\r\n", "state": "open", "merged": false,
        "head": {"ref": "fix/a#1+b", "sha": sha}, "base": {"ref": "main"}, "labels": [{"id": bug}, {"id": ui}],
        "assignees": [{"login": w.writer.login}], "requested_reviewers": [{"login": w.reader.login}],
    });
    opened.has(stored.clone());
    w.holds("pulls/1", stored).await;
    w.holds("pulls/1", json!({"milestone": {"id": v1}})).await;

    w.failed(
        "create_pull_request",
        json!({"head": "fix/a#1+b", "base": "main", "title": "Again"}),
        "conflict",
    )
    .await;
    w.failed("create_pull_request", json!({"head": "nowhere", "base": "main", "title": "No"}), "not_found")
        .await;
    w.ok("list_pull_requests", json!({"head": "fix/a#1+b"})).await.lists("number", json!([1]));
}

async fn reads_a_pull_request_with_all_its_parts(w: World) {
    let pull = w.pull_with("topic", &[("README.md", "# Shuttle\n"), ("new.txt", "a\nb\n")]).await;
    let index = pull.number;
    w.comment(index, "Ping").await;
    w.by(&w.reader).post("pulls/1/reviews", json!({"event": "COMMENT", "body": "Hmm"})).await;

    w.ok("get_pull_request", json!({"index": index})).await.says(&pull.sha).has(json!({
        "title": "Merge topic", "draft": false, "merged": false, "head": {"ref": "topic", "sha": pull.sha},
        "changed_files": 2, "additions": 3, "deletions": 1, "files": null,
    }));
    let files = json!({"items": [
        {"filename": "README.md", "status": "changed", "additions": 1, "deletions": 1, "changes": 2},
        {"filename": "new.txt", "status": "added", "additions": 2, "deletions": 0},
    ]});
    w.ok("list_pull_request_files", json!({"index": index})).await.has(files.clone());

    let whole =
        w.ok("get_pull_request", json!({"index": index, "include": ["files", "comments", "reviews"]})).await;
    whole.has(json!({"files": files, "comments": {"items": [{"body": "Ping"}]}, "reviews": {"items": [{"body": "Hmm"}]}}));
    whole.says("new.txt").says("Ping").says("Hmm");

    let diff = w.ok("get_pull_request_diff", json!({"index": index})).await;
    diff.has(json!({"diff": w.get("pulls/1.diff").await, "truncated": false}))
        .says("-# Rocket\n+# Shuttle\n");
    w.failed("get_pull_request", json!({"index": w.issue("No pull").await}), "not_found").await;
}

async fn filters_pull_requests_by_branch_on_every_server(w: World) {
    w.pull("one").await;
    w.commit("two", &[("two.txt", "2")]).await;
    w.post("pulls", json!({"head": "two", "base": "one", "title": "Stacked"})).await;

    for (filter, numbers) in [
        (json!({}), json!([1, 2])),
        (json!({"head": "one"}), json!([1])),
        (json!({"base": "one"}), json!([2])),
        (json!({"head": "two", "base": "main"}), json!([])),
        (json!({"state": "closed"}), json!([])),
    ] {
        w.ok("list_pull_requests", filter).await.lists("number", numbers);
    }
}

async fn updates_a_pull_request(w: World) {
    let (bug, pull) = (w.label("bug").await, w.pull("topic").await);
    w.label("ui").await;
    w.post("branches", json!({"new_branch_name": "next", "old_ref_name": "main"})).await;
    let update = async |mut changes: Value, stored: Value| {
        (changes["index"], changes["expected_head_sha"]) =
            (json!(pull.number), json!(pull.sha.to_uppercase()));
        w.ok("update_pull_request", changes).await.has(stored.clone());
        w.holds("pulls/1", stored).await;
    };

    update(
        json!({"title": "New", "body": "Why", "base": "next", "labels": [bug], "assignees": [w.writer.login]}),
        json!({"title": "New", "body": "Why", "base": {"ref": "next"}, "labels": [{"id": bug}], "assignees": [{}]}),
    ).await;
    update(
        json!({"add_labels": ["ui"], "remove_labels": ["bug"], "reviewers": [w.reader.login], "body": "", "assignees": []}),
        json!({"body": "Why", "labels": [{"name": "ui"}], "assignees": [{}], "requested_reviewers": [{"login": w.reader.login}]}),
    ).await;
    update(json!({"clear": ["body"], "state": "closed"}), json!({"title": "New", "state": "closed"})).await;
    w.holds("pulls/1", json!({"body": ""})).await;
    update(json!({"labels": []}), json!({"labels": []})).await;
}

async fn a_bad_update_changes_nothing(w: World) {
    let pull = w.pull("topic").await;
    let update = |sha: &str, base: &str| json!({"index": pull.number, "expected_head_sha": sha, "title": "New", "base": base});
    // Forgejo would write the title, and only then miss the branch.
    let no_base = w.call("update_pull_request", update(&pull.sha, "nowhere")).await;
    no_base.is(json!({"outcome": "failed"})).wrote_nothing();

    let head = w.push_to(&pull, &[("more.txt", "more")]).await;
    w.failed("update_pull_request", update(&pull.sha, "main"), "conflict").await.says(&head).wrote_nothing();
}

async fn a_small_change_behind_a_lock_file_can_be_reached(w: World) {
    let lock: String = (0..5000).map(|line| format!("checksum-{line} = \"é\"\n")).collect();
    let index = w
        .pull_with("topic", &[("a.lock", lock.as_str()), ("src/50% é.rs", "one\ntwo\nthree\n")])
        .await
        .number;

    let first = w.ok("get_pull_request_diff", json!({"index": index})).await;
    first.has(json!({"truncated": true}));
    let small = w.ok("get_pull_request_diff", json!({"index": index, "paths": ["src/50% é.rs"]})).await;
    small.has(json!({"truncated": false})).says("+one\n+two\n+three\n");
    assert!(!small.text.contains("checksum"), "{small}");

    let whole =
        w.read_on("get_pull_request_diff", json!({"index": index}), "diff", "offset", "next_offset").await;
    assert!(whole == w.get("pulls/1.diff").await, "the parts are not the diff");
}

async fn a_rename_is_found_whatever_its_folders_are_called(w: World) {
    let (old, new) = ("plan b/a.txt", "plan c/a.txt");
    w.commit("main", &[(old, "one\ntwo\nthree\nfour\nfive\n")]).await;
    let files = json!([{"path": new, "from_path": old, "edits": [{"old": "five", "new": "5"}]}]);
    let made = w
        .ok(
            "commit_files",
            json!({"branch": "main", "new_branch": "topic", "message": "Move", "files": files}),
        )
        .await;
    w.post("pulls", json!({"head": "topic", "base": "main", "title": "Move"})).await;

    let whole = json!({"diff": w.get("pulls/1.diff").await});
    for path in [old, new, "plan b"] {
        w.ok("get_pull_request_diff", json!({"index": 1, "paths": [path]}))
            .await
            .says("rename from")
            .has(whole.clone());
    }
    w.failed("get_pull_request_diff", json!({"index": 1, "paths": ["plan"]}), "not_found").await;
    let comments = json!([{"path": new, "line": 5, "body": "Why?"}]);
    let review = json!({"index": 1, "expected_head_sha": made["commit_sha"], "event": "COMMENT", "body": "", "comments": comments});
    w.ok("create_review", review).await;
}
