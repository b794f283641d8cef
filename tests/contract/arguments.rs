use crate::support::*;

scenarios!(
    [v17, stdio, http, real]:
    numbers_are_coerced_or_refused_by_name,
    lists_and_flags_sent_as_text_are_coerced_once,
    filled_in_optionals_mean_not_given,
    an_unknown_argument_lists_the_valid_names,
    a_name_cannot_reach_another_route,
    values_outside_their_bounds_are_refused,
    a_body_at_the_limit_is_kept_whole,
    long_text_in_any_script_is_stored_exactly,
);

async fn numbers_are_coerced_or_refused_by_name(w: World) {
    for title in 1..=7 {
        w.issue(&format!("Issue {title}")).await;
    }
    for seven in [json!(7), json!("7"), json!(7.0)] {
        w.ok("get_issue", json!({"index": seven})).await.has(json!({"number": 7, "title": "Issue 7"}));
    }
    for bad in
        [json!("seven"), json!(3.5), json!(-1), json!(1e30), json!(0), json!(true), json!([7]), json!(null)]
    {
        w.refused("get_issue", json!({"index": bad}), "validation_failed").await.says("index");
    }
}

async fn lists_and_flags_sent_as_text_are_coerced_once(w: World) {
    w.label("bug").await;
    let created =
        w.ok("create_issue", json!({"title": "7", "add_labels": "[\"bug\"]", "body": "[1,2]"})).await;
    created.has(json!({"title": "7", "labels": [{"name": "bug"}], "body": "[1,2]"}));
    w.issue("Unlabelled").await;
    w.ok("list_issues", json!({"labels": "[\"bug\"]"})).await.lists("title", json!(["7"]));

    let repository = json!({"org": w.org, "name": "lander", "private": "true"});
    w.by(&w.admin).ok("create_repository", repository).await.has(json!({"private": true}));
}

async fn filled_in_optionals_mean_not_given(w: World) {
    let filled = json!({"title": "Plain", "body": null, "assignees": [], "labels": "", "milestone": 0});
    w.ok("create_issue", filled).await;
    let filter = json!({"state": "", "labels": [], "q": null, "since": "", "page": 0, "limit": 0});
    w.ok("list_issues", filter).await.has(json!({"items": [{"title": "Plain"}], "page": 1, "limit": 25}));
}

async fn an_unknown_argument_lists_the_valid_names(w: World) {
    let refusal = w.refused("list_issues", json!({"query": "engine"}), "validation_failed").await;
    refusal.says("query").says("assignee").says("milestone");
    refusal.is(json!({"request": {"method": null, "path": null}, "http_status": null}));
    w.refused("get_issue", json!({}), "validation_failed").await.says("index");
}

async fn a_name_cannot_reach_another_route(w: World) {
    for name in ["rocket?", "a/../b", "..", ".", "rocket#", "rocket%2F..", "rocket\n/x", "a\\b"] {
        w.refused("list_issues", json!({"repo": name}), "validation_failed").await.says("repo");
        w.refused("list_issues", json!({"owner": name}), "validation_failed").await.says("owner");
    }
    for path in ["../x", "a/../../x", "a/..", "a\0b"] {
        w.refused("get_file", json!({"path": path}), "validation_failed").await.says("path");
    }
    w.refused("dispatch_workflow", json!({"workflow": "..", "ref": "main"}), "validation_failed").await;
}

async fn values_outside_their_bounds_are_refused(w: World) {
    let status =
        |url: &str| json!({"sha": "a".repeat(64), "state": "success", "context": "ci", "target_url": url});
    for (tool, arguments, field) in [
        ("list_issues", json!({"limit": 51}), "limit"),
        ("list_issues", json!({"page": -1}), "page"),
        ("list_issues", json!({"state": "merged"}), "state"),
        ("list_issues", json!({"since": "last week"}), "since"),
        ("get_issue", json!({"index": 1, "include": ["files"]}), "include"),
        ("list_commit_statuses", json!({"sha": "main"}), "sha"),
        ("list_commit_statuses", json!({"sha": "a".repeat(39)}), "sha"),
        ("list_commit_statuses", json!({"sha": "g".repeat(40)}), "sha"),
        ("set_commit_status", status("javascript:alert(1)"), "target_url"),
        ("set_commit_status", status("https://user:word@ci.example/"), "target_url"),
        ("create_issue", json!({"title": "  "}), "title"),
        ("create_issue", json!({"title": "Big", "body": "x".repeat(128 * 1024 + 1)}), "body"),
        ("create_comment", json!({"index": 1, "body": ""}), "body"),
    ] {
        w.refused(tool, arguments, "validation_failed").await.says(field);
    }
}

async fn a_body_at_the_limit_is_kept_whole(w: World) {
    let body = "é\r\n".repeat(32 * 1024);
    w.ok("create_issue", json!({"title": "Big", "body": body})).await.has(json!({"number": 1}));
    w.holds("issues/1", json!({"body": body})).await;
}

/// Gitea garbles a raw character at the edge of its read buffer.
async fn long_text_in_any_script_is_stored_exactly(w: World) {
    let body = "é日本語🚀\\\"".repeat(1000);
    let created = w.ok("create_issue", json!({"title": "Übersetzung", "body": body})).await;
    w.holds(&format!("issues/{}", created["number"]), json!({"title": "Übersetzung", "body": body})).await;
}
