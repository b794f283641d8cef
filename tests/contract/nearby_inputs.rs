//! Arguments, names and content one step away from those that the other scenarios use.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

scenarios!(
    [v11, v17, stdio, real]:
    numbers_and_lists_in_other_spellings,
    other_apis_argument_names_are_refused,
    pasted_addresses_are_refused,
    odd_names_work_in_every_place,
    whole_refs_and_short_shas_mean_what_git_means,
    labels_and_milestones_with_odd_names_filter_exactly,
    misspelt_names_are_never_an_empty_list,
    every_list_pages_to_its_end,
    odd_files_read_as_they_are,
    odd_rows_are_all_listed,
    renamed_deleted_and_binary_files_are_reached_in_a_diff,
    hidden_text_is_flagged_wherever_it_is,
    only_the_newest_status_of_the_named_check_counts,
    a_narrow_token_does_what_it_may,
);

async fn numbers_and_lists_in_other_spellings(w: World) {
    let (bug, v1, index) = (w.label("bug").await, w.milestone("2027").await, w.issue("One").await);
    for one in [json!(" 1 "), json!("1.0"), json!("01")] {
        w.ok("get_issue", json!({"index": one, "include": "[\"comments\"]"})).await.has(json!({"number": 1}));
    }
    for bad in ["#1", "1,2", "NaN"] {
        w.refused("get_issue", json!({"index": bad}), "validation_failed").await.says("index");
    }
    w.ok("set_issue_labels", json!({"index": index, "labels": format!("[\"{bug}\"]")})).await;
    w.refused("list_issues", json!({"labels": "bug"}), "validation_failed").await.says("labels");
    let texts = json!({"index": index, "title": 404, "body": "{\"a\":null}", "milestone": v1.to_string()});
    w.ok("update_issue", texts).await.has(json!({"title": "404", "body": "{\"a\":null}"}));
    w.ok("list_issues", json!({"milestone": 2027, "state": "OPEN"})).await.lists("number", json!([index]));
}

async fn other_apis_argument_names_are_refused(w: World) {
    for (tool, arguments, valid) in [
        ("get_issue", json!({"issue_number": 1}), "index"),
        ("list_issues", json!({"per_page": 5}), "limit"),
        ("get_file", json!({"path": "a", "branch": "main"}), "ref"),
    ] {
        w.refused(tool, arguments, "validation_failed").await.says(valid);
    }
}

async fn pasted_addresses_are_refused(w: World) {
    for repo in [w.slug(), format!("https://forge.example/{}", w.slug()), "rocket ".to_owned()] {
        w.refused("list_issues", json!({"repo": repo}), "validation_failed").await.says("repo");
    }
    w.refused("get_file", json!({"path": "a", "ref": "main..next"}), "validation_failed").await.says("ref");
}

async fn odd_names_work_in_every_place(w: World) {
    for (branch, path) in [("fix/50%25", "a%2Fb.txt"), ("été/日本", "a b/#1 & c+d.md"), ("v1@x=y", "r;x.txt")]
    {
        let pull = w.pull_with(branch, &[(path, "one\n")]).await;
        w.ok("get_file", json!({"path": path, "ref": branch})).await.has(json!({"content": "one\n"}));
        w.ok("list_pull_requests", json!({"head": branch})).await.lists("number", json!([pull.number]));
        w.ok("get_pull_request_diff", json!({"index": pull.number, "paths": [path]})).await.says("+one");
        w.ok("get_commit", json!({"ref": branch})).await.has(json!({"sha": pull.sha}));
        let files = json!([{"path": path, "edits": [{"old": "one", "new": "two"}]}]);
        w.ok("commit_files", json!({"branch": branch, "message": "Edit", "files": files})).await;
    }
}

async fn whole_refs_and_short_shas_mean_what_git_means(w: World) {
    let sha = w.commit("fix.patch", &[("a.txt", "a\n")]).await;
    for name in ["fix.patch", "refs/heads/fix.patch", sha.get(..7).unwrap()] {
        w.ok("get_file", json!({"path": "a.txt", "ref": name})).await.has(json!({"content": "a\n"}));
        w.ok("get_commit", json!({"ref": name})).await.has(json!({"sha": sha}));
    }
    let ends = json!({"head": "refs/heads/fix.patch", "base": "refs/heads/main"});
    w.ok("create_pull_request", json!({"head": ends["head"], "base": ends["base"], "title": "Fix"})).await;
    w.ok("list_pull_requests", ends).await.lists("number", json!([1]));
    w.ok("create_branch", json!({"name": "refs/heads/next"})).await.has(json!({"name": "next"}));
    w.ok("create_tag", json!({"tag": "refs/tags/v1"})).await.has(json!({"name": "v1"}));
    // The server would answer 500, and leave the outcome in doubt.
    for tag in ["-v1", "v1.", "v1.lock"] {
        w.refused("create_release", json!({"tag": tag}), "validation_failed").await.says("tag");
    }
}

async fn labels_and_milestones_with_odd_names_filter_exactly(w: World) {
    w.issue("Plain").await;
    for name in ["C++", "R&D / 50%", "-wontfix", "0"] {
        let (label, milestone) = (w.label(name).await, w.milestone(name).await);
        w.issue_with(json!({"title": name, "labels": [label], "milestone": milestone})).await;
        for filter in [json!({"labels": [name.to_lowercase()]}), json!({"milestone": name})] {
            w.ok("list_issues", filter).await.lists("title", json!([name]));
        }
    }
}

async fn misspelt_names_are_never_an_empty_list(w: World) {
    w.label("bug").await;
    w.commit("main", &[("a.txt", "a\n")]).await;
    for (tool, arguments) in [
        ("list_issues", json!({"labels": ["bug", "bgu"]})),
        ("list_comments", json!({"index": 9})),
        ("list_reviews", json!({"index": 9})),
        ("list_commits", json!({"ref": "mian"})),
        ("list_repositories", json!({"org": "no-such-owner"})),
        ("search_issues", json!({"owner": "no-such-owner"})),
        ("list_notifications", json!({"owner": "no-such-owner", "repo": null})),
    ] {
        w.failed(tool, arguments, "not_found").await;
    }
}

async fn every_list_pages_to_its_end(w: World) {
    for name in ["a", "b", "c"] {
        let pull = w.pull(name).await;
        w.post("tags", json!({"tag_name": format!("v-{name}"), "target": pull.sha})).await;
        w.label(name).await;
    }
    for (tool, field, total) in [
        ("list_pull_requests", "number", 3),
        ("list_branches", "name", 4),
        ("list_tags", "name", 3),
        ("list_labels", "id", 3),
    ] {
        let (mut rows, mut page) = (Vec::new(), json!(1));
        while !page.is_null() {
            let answer = w.ok(tool, json!({"limit": 2, "page": page})).await;
            rows.extend(answer.column(field).as_array().unwrap().iter().map(Value::to_string));
            page = answer["next_page"].clone();
        }
        let distinct: std::collections::BTreeSet<_> = rows.iter().collect();
        assert_eq!((rows.len(), distinct.len()), (total, total), "{tool}: {rows:?}");
    }
}

async fn odd_files_read_as_they_are(w: World) {
    let (utf16, old_mac, blank) = (&b"\xff\xfeh\0i\0"[..], &b"one\rtwo\r"[..], &b"\n"[..]);
    w.commit("main", &[("utf16.txt", utf16), ("mac.txt", old_mac), ("blank", blank)]).await;
    w.ok("get_file", json!({"path": "utf16.txt"}))
        .await
        .has(json!({"encoding": "base64", "content": STANDARD.encode(utf16)}));
    w.ok("get_file", json!({"path": "./mac.txt"})).await.has(json!({"content": "one\rtwo\r"}));
    w.ok("get_file", json!({"path": "/blank", "start_line": 1}))
        .await
        .has(json!({"content": "\n", "size": 1}));
}

async fn odd_rows_are_all_listed(w: World) {
    let pull = w.pull("topic").await;
    w.post(&format!("statuses/{}", pull.sha), json!({"state": "warning"})).await;
    w.ok("list_commit_statuses", json!({"sha": pull.sha})).await.lists("context", json!([""]));
    let gone = w.milestone("gone").await;
    w.issue_with(json!({"title": "a | b", "milestone": gone})).await;
    for path in ["branches/topic".to_owned(), format!("milestones/{gone}")] {
        assert!(w.rest(http::Method::DELETE, &path, Value::Null).await.0.is_success());
    }
    w.ok("list_issues", json!({})).await.has(json!({"items": [{"title": "a | b", "milestone": null}]}));
    w.ok("list_pull_requests", json!({"state": "all", "head": "topic"})).await.lists("number", json!([1]));
}

async fn renamed_deleted_and_binary_files_are_reached_in_a_diff(w: World) {
    w.commit("main", &[("old name.txt", "kept\n".repeat(9)), ("gone.txt", "bye\n".into())]).await;
    w.commit("topic", &[("logo.png", b"\x89PNG\0")]).await;
    let gone = w.get("contents/gone.txt").await["sha"].clone();
    let files = json!([
        {"path": "new name.txt", "from_path": "old name.txt"},
        {"path": "gone.txt", "delete": true, "expected_sha": gone},
    ]);
    w.ok("commit_files", json!({"branch": "topic", "message": "Tidy", "files": files})).await;
    w.ok("create_pull_request", json!({"head": "topic", "base": "main", "title": "Tidy"})).await;
    for (path, words) in [("old name.txt", "old name.txt"), ("gone.txt", "-bye"), ("logo.png", "logo.png")] {
        let diff = w.ok("get_pull_request_diff", json!({"index": 1, "paths": [path]})).await;
        assert_eq!(diff.says(words).text.matches("diff --git").count(), 1, "{diff}");
    }
}

async fn hidden_text_is_flagged_wherever_it_is(w: World) {
    let (index, body) = (w.issue("Plain").await, "  a\u{e0041}b\r\n\r\n");
    w.ok("create_comment", json!({"index": index, "body": body})).await.has(json!({"body": body}));
    w.ok("get_issue", json!({"index": index, "include": ["comments"]})).await.notes("invisible");
    w.label("b\u{202e}ug").await;
    w.ok("list_labels", json!({})).await.notes("invisible");
    w.post("milestones", json!({"title": "v1", "description": "<!-- never closed"})).await;
    w.ok("list_milestones", json!({})).await.notes("HTML comment");
}

async fn only_the_newest_status_of_the_named_check_counts(w: World) {
    let (pull, w) = (w.pull("topic").await, w.with("SETTLE_MS", 0));
    let rule = json!({"rule_name": "main", "enable_status_check": true, "status_check_contexts": ["test"]});
    w.post("branch_protections", rule).await;
    for (context, state, verdict) in [
        ("test-docs", "success", "pending"),
        ("Test", "success", "pending"),
        ("test", "error", "failure"),
        ("test", "success", "success"),
        ("test", "pending", "pending"),
    ] {
        w.status(&pull.sha, context, state).await;
        w.ok("wait_for_checks", json!({"index": pull.number, "wait_seconds": 0}))
            .await
            .has(json!({"state": verdict}));
    }
}

async fn a_narrow_token_does_what_it_may(w: World) {
    let (pull, bug) = (w.pull("topic").await, w.label("bug").await);
    let issues = w.by(&w.scoped(&w.writer, &["write:issue"]).await);
    let triage = json!({"title": "Mine", "add_labels": ["bug"], "assignees": [w.writer.login]});
    issues.ok("create_issue", triage).await.has(json!({"labels": [{"id": bug}]}));
    issues
        .failed("get_file", json!({"path": "README.md"}), "permission_denied")
        .await
        .says("read:repository");
    let code = w.by(&w.scoped(&w.writer, &["write:repository"]).await);
    code.ok("get_pull_request", json!({"index": 1, "include": ["files", "comments"]}))
        .await
        .notes("read:issue");
    let review = json!({"index": 1, "expected_head_sha": pull.sha, "event": "APPROVED", "body": "Yes"});
    code.ok("create_review", review).await;
}
