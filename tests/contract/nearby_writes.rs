//! Writes that a server tidies, drops or half refuses, one step away from those in the other scenarios.

use crate::support::*;

scenarios!(
    [v11, v17, stdio, real]:
    what_the_server_only_tidies_is_ok,
    fillers_erase_nothing_anywhere,
    a_readers_own_items_drop_what_a_reader_may_not_set,
    a_closed_pull_requests_base_is_left_alone,
    a_branchs_name_is_not_taken_for_the_cause,
    inline_comments_at_the_edges_of_a_diff,
    edits_at_the_edges_of_a_file,
    no_write_follows_a_rename,
);
// The real server's requests pass the tap only in process.
scenarios!([v11, v17, real]: a_lost_reply_is_looked_into, a_verdict_is_not_a_request, threads_keep_the_reviewed_line);

async fn what_the_server_only_tidies_is_ok(w: World) {
    let exclusive = async |name: &str| {
        w.post("labels", json!({"name": name, "color": "#cc0000", "exclusive": true})).await
    };
    let (low, _) = (exclusive("priority/low").await, exclusive("priority/high").await);
    let (me, owner) = (&w.writer.login, &w.admin.login);
    let index = w.issue_with(json!({"title": "Old", "labels": [low["id"]]})).await;
    let changes = json!({
        "index": index, "title": " New\u{a0}", "assignees": [me.to_uppercase(), owner, me], "comment": " Hi\r\n",
        "add_labels": ["Priority/High"], "remove_labels": ["priority/low"],
    });
    w.ok("update_issue", changes).await.has(json!({"title": "New", "labels": [{"name": "priority/high"}]}));

    let pull = w.pull("topic").await;
    let status = json!({"sha": pull.sha, "state": "success", "context": " ci ", "description": " Done\n"});
    w.ok("set_commit_status", status).await;
    let review =
        json!({"index": pull.number, "expected_head_sha": pull.sha, "event": "comment", "body": " Hm\r\n"});
    w.ok("create_review", review).await;
    w.ok("create_label", json!({"name": " ui ", "color": "#FA0", "description": " Looks \r\n"})).await;
    w.ok(
        "create_milestone",
        json!({"title": " v1 ", "description": " Soon\r\n", "due_on": "2027-12-31T23:30:00-08:00"}),
    )
    .await;
    w.ok("create_release", json!({"tag": "v1+build.1", "name": " One ", "body": "\r\n# Notes \r\n"})).await;
    let files = json!([{"path": "crlf.txt", "content": "a\r\n"}]);
    w.ok("commit_files", json!({"branch": "main", "message": "\nAdd \r\n\r\n\r\n# Why\r\n", "files": files}))
        .await;
}

async fn fillers_erase_nothing_anywhere(w: World) {
    let (pull, bug) = (w.pull("topic").await, w.label("bug").await);
    let kept = json!({"body": "Why", "labels": [{"id": bug}], "assignees": [{"login": w.writer.login}]});
    w.patch("pulls/1", json!({"body": "Why", "labels": [bug], "assignees": [w.writer.login]})).await;
    let closing = json!({
        "index": 1, "expected_head_sha": pull.sha, "state": "closed", "title": "", "body": null, "base": "",
        "labels": "[]", "assignees": [], "clear": [],
    });
    w.ok("update_pull_request", closing).await.has(kept.clone()).notes("Ignored");
    w.ok("update_issue", json!({"index": 1, "comment": "Bye", "assignees": [], "milestone": 0}))
        .await
        .has(kept);
    w.ok("update_label", json!({"id": bug, "name": "defect", "color": "", "description": null}))
        .await
        .has(json!({"name": "defect", "color": "cc0000"}));
}

async fn a_readers_own_items_drop_what_a_reader_may_not_set(w: World) {
    let (reader, v1) = (w.by(&w.reader), w.milestone("v1").await);
    w.label("bug").await;
    for (tool, arguments, dropped) in [
        ("create_issue", json!({"title": "Mine", "milestone": v1}), "milestone"),
        ("update_issue", json!({"index": 1, "title": "Ours", "assignees": [w.writer.login]}), "assignees"),
        ("update_issue", json!({"index": 1, "title": "Theirs", "add_labels": ["bug"]}), "add_labels"),
    ] {
        let answer = reader.call(tool, arguments).await;
        answer.is(json!({"outcome": "unverified", "evidence": {"number": 1, "not_applied": [dropped]}}));
    }
}

async fn a_closed_pull_requests_base_is_left_alone(w: World) {
    let pull = w.pull("topic").await;
    w.post("branches", json!({"new_branch_name": "next", "old_ref_name": "main"})).await;
    let update = |state: &str| json!({"index": 1, "expected_head_sha": pull.sha, "title": "New", "base": "next", "state": state});
    w.failed("update_pull_request", update("closed"), "conflict").await.wrote_nothing();
    w.patch("pulls/1", json!({"state": "closed"})).await;
    w.failed("update_pull_request", update(""), "conflict").await.wrote_nothing();
    w.ok("update_pull_request", update("open")).await.has(json!({"state": "open", "base": {"ref": "next"}}));
}

async fn a_branchs_name_is_not_taken_for_the_cause(w: World) {
    w.pull("hide-archived").await;
    let again = json!({"head": "hide-archived", "base": "main", "title": "Again"});
    w.failed("create_pull_request", again, "conflict").await.says("already has this head");

    let rule = json!({"rule_name": "main", "enable_push": true, "protected_file_patterns": "*.rs"});
    w.post("branch_protections", rule).await;
    for path in ["scope.rs", "unlocked.rs"] {
        let commit = json!({"branch": "main", "message": "Add", "files": [{"path": path, "content": "a"}]});
        w.failed("commit_files", commit, "permission_denied").await.says("not allowed to do that");
    }
}

async fn inline_comments_at_the_edges_of_a_diff(w: World) {
    let lines =
        |first: &str| format!("{first}\n{}", (2..=20).map(|line| format!("{line}\n")).collect::<String>());
    w.commit("main", &[("a.txt", lines("old"))]).await;
    let pull = w.pull_with("topic", &[("a.txt", lines("new")), ("b.txt", "no newline".into())]).await;
    let review = |path: &str, line: u64, side: &str| {
        let comments = json!([{"path": path, "line": line, "side": side, "body": "Here"}]);
        json!({"index": 1, "expected_head_sha": pull.sha, "event": "COMMENT", "body": "", "comments": comments})
    };
    for (path, line, side) in [("a.txt", 5, "new"), ("b.txt", 1, "old"), ("b.txt", 2, "new")] {
        w.failed("create_review", review(path, line, side), "validation_failed").await.wrote_nothing();
    }
    for (path, line, side) in [("a.txt", 4, "new"), ("a.txt", 1, "old"), ("b.txt", 1, "new")] {
        w.ok("create_review", review(path, line, side)).await;
    }
    let threads = w.ok("list_review_threads", json!({"index": 1})).await;
    assert_eq!(threads.column("line"), json!([1, 4, 1]), "{threads}");
}

async fn edits_at_the_edges_of_a_file(w: World) {
    w.commit("main", &[("a.txt", "aaa\r\nlast"), ("b.txt", "only\n")]).await;
    let commit = |file: Value| json!({"branch": "main", "message": "Edit", "files": [file]});
    let overlapping = json!({"path": "a.txt", "edits": [{"old": "aa", "new": "b"}]});
    w.failed("commit_files", commit(overlapping), "conflict").await.wrote_nothing();
    for (file, content) in [
        (json!({"path": "a.txt", "edits": [{"old": "last", "new": "$1\\n"}]}), "aaa\r\n$1\\n"),
        (json!({"path": "A.txt", "from_path": "a.txt", "content": ""}), "aaa\r\n$1\\n"),
        (json!({"path": "b.txt", "edits": [{"old": "only\n", "new": ""}]}), ""),
    ] {
        w.ok("commit_files", commit(file.clone())).await;
        w.ok("get_file", json!({"path": file["path"]})).await.has(json!({"content": content}));
    }
}

async fn no_write_follows_a_rename(w: World) {
    let index = w.issue("Old").await;
    w.patch("", json!({"name": "shuttle"})).await;
    for (tool, arguments) in [
        ("set_issue_labels", json!({"index": index, "labels": []})),
        ("create_comment", json!({"index": index, "body": "Hi"})),
        ("create_issue", json!({"title": "New"})),
    ] {
        w.failed(tool, arguments, "not_found").await.says("shuttle");
    }
    w.holds(&format!("/repos/{}/shuttle/issues", w.org), json!([{"title": "Old", "comments": 0}])).await;
}

async fn a_lost_reply_is_looked_into(w: World) {
    let (index, bug) = (w.issue("Old").await, w.label("bug").await);
    w.tap.inject(|sent| (sent.method != "GET").then_some(Fault::BadGateway));
    w.ok("update_issue", json!({"index": index, "state": "closed", "add_labels": ["bug"]}))
        .await
        .notes("reply");
    let posted = w.call("create_comment", json!({"index": index, "body": "Hi\r\n"})).await;
    let id = &posted.is(json!({"outcome": "indeterminate"})).envelope["evidence"]["found"]["id"];
    w.holds("issues/1/comments", json!([{"id": number(id)}])).await;
    w.ok("delete_label", json!({"id": bug, "confirm": format!("delete label {}#{bug}", w.slug())}))
        .await
        .notes("reply");
}

async fn a_verdict_is_not_a_request(w: World) {
    let pull = w.pull("topic").await;
    w.by(&w.reader).post("pulls/1/reviews", json!({"event": "REQUEST_CHANGES", "body": "No"})).await;
    let ask = json!({"index": 1, "expected_head_sha": pull.sha, "reviewers": [w.reader.login]});
    w.tap.on("POST", "/requested_reviewers", Fault::Lost);
    w.call("update_pull_request", ask.clone()).await.is(json!({"outcome": "indeterminate"}));
    w.tap.inject(|_| None);
    for _ in 0..2 {
        w.ok("update_pull_request", ask.clone()).await;
    }
}

/// Forgejo 15 gives a line the number that it had in the commit that wrote it, so two lines can share one.
async fn threads_keep_the_reviewed_line(w: World) {
    w.pull_with("topic", &[("a.txt", "1\n2\n3\n4\n5\n6\n7\n")]).await;
    let comments = [2, 6].map(|line| json!({"path": "a.txt", "new_position": line, "body": "Why?"}));
    w.post("pulls/1/reviews", json!({"event": "COMMENT", "body": "Read", "comments": comments})).await;
    let blamed = Fault::Rewrite(|comments| {
        for comment in comments.as_array_mut().unwrap() {
            (comment["position"], comment["commit_id"]) = (json!(1), json!("a".repeat(40)));
        }
    });
    w.tap.on("GET", "/comments", blamed);
    w.ok("list_review_threads", json!({"index": 1})).await.lists("line", json!([2, 6]));
}
