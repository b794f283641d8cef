use crate::support::*;

scenarios!(
    a_page_says_whether_more_follows,
    a_cut_body_reads_on_and_has_a_hash_only_at_its_end,
    a_cut_description_or_message_reads_on,
    long_bodies_in_a_list_lose_no_row,
);
scenarios!(
    fake:
    a_clamped_page_loses_and_repeats_nothing,
    names_beyond_the_first_page_resolve,
    a_page_that_cannot_fit_names_a_smaller_limit,
    a_list_of_25_issues_is_small,
);

/// One field of every row, following `next_page` to the end.
async fn walk(w: &World, tool: &str, mut arguments: Value, field: &str) -> Vec<String> {
    let mut rows = Vec::new();
    for _ in 0..20 {
        let page = w.ok(tool, arguments.clone()).await;
        rows.extend(page.column(field).as_array().unwrap().iter().map(string));
        if page["next_page"].is_null() {
            rows.sort();
            return rows;
        }
        arguments["page"] = page["next_page"].clone();
    }
    panic!("{tool} never ran out of pages");
}

async fn a_page_says_whether_more_follows(w: World) {
    for name in ["a", "b", "c", "d"] {
        w.issue(name).await;
        w.milestone(name).await;
    }
    for tool in ["list_issues", "list_milestones"] {
        let first = w.ok(tool, json!({"limit": 2})).await;
        first.has(json!({"count": 2, "page": 1, "limit": 2, "next_page": 2, "has_more": true, "total": 4}));
        let last = w.ok(tool, json!({"limit": 2, "page": 2})).await;
        last.has(json!({"count": 2, "next_page": null, "has_more": false, "truncated": false}));
        w.ok(tool, json!({"limit": 2, "page": 3})).await.has(json!({"items": [], "next_page": null}));
    }
}

async fn a_clamped_page_loses_and_repeats_nothing(w: World) {
    let names: Vec<_> = (10..35).map(|n| format!("n{n}")).collect();
    let comma = w.label("a, b").await;
    for (name, position) in names.iter().zip(0..) {
        w.issue_with(json!({"title": name, "labels": if position % 12 == 0 { vec![comma] } else { vec![] }}))
            .await;
        w.milestone(name).await;
        if position < 13 {
            w.label(name).await
        } else {
            w.org_label(name).await
        };
    }
    w.fake().set_max_page_size(10);

    assert_eq!(walk(&w, "list_issues", json!({}), "title").await, names);
    assert_eq!(walk(&w, "list_milestones", json!({}), "title").await, names);
    assert_eq!(walk(&w, "list_labels", json!({}), "name").await[1..], names);
    assert_eq!(walk(&w, "list_issues", json!({"labels": ["a, b"]}), "title").await, ["n10", "n22", "n34"]);
}

async fn names_beyond_the_first_page_resolve(w: World) {
    w.fake().set_max_page_size(2);
    for name in ["a", "b", "c", "d", "e"] {
        w.label(name).await;
    }
    w.ok("create_issue", json!({"title": "Far", "add_labels": ["e"]}))
        .await
        .has(json!({"labels": [{"name": "e"}]}));
}

async fn a_cut_body_reads_on_and_has_a_hash_only_at_its_end(w: World) {
    let body = "🚀 \"é\"\r\n".repeat(1500);
    let index = w.issue_with(json!({"title": "Long", "body": body})).await;
    let id = w.comment(index, &body).await;
    let pull = w.pull("topic").await.number;
    w.patch(&format!("pulls/{pull}"), json!({"body": body})).await;
    let review = w.post(&format!("pulls/{pull}/reviews"), json!({"event": "COMMENT", "body": body})).await;
    let w = w.with("MAX_RESULT_BYTES", 8192);

    for (tool, arguments) in [
        ("get_issue", json!({"index": index})),
        ("get_comment", json!({"id": id})),
        ("get_pull_request", json!({"index": pull})),
        ("get_review", json!({"index": pull, "id": review["id"]})),
    ] {
        w.ok(tool, arguments.clone())
            .await
            .has(json!({"body_truncated": true, "body_sha256": null}))
            .notes("body_offset");
        let whole = w.read_on(tool, arguments, "body", "body_offset", "body_next_offset").await;
        assert!(whole == body, "{tool} gave {} bytes of {}", whole.len(), body.len());
    }
    let end = w.ok("get_comment", json!({"id": id, "body_offset": body.len() - 2})).await;
    end.has(json!({"body": "\r\n", "body_sha256": sha256(&body)}));
}

async fn a_cut_description_or_message_reads_on(w: World) {
    let text = "🚀".repeat(2000);
    let sha = w.commit("main", &[("a.txt", "a")]).await;
    w.patch(&format!("/repos/{}", w.slug()), json!({"description": text})).await;
    let files = json!([{"path": "b.txt", "content": "b"}]);
    w.ok("commit_files", json!({"branch": "main", "message": text, "files": files})).await;
    let board = w.ok("create_project", json!({"title": "Plan", "description": text})).await["id"].clone();
    let small = w.with("MAX_RESULT_BYTES", 4096);

    for (tool, arguments, field) in [
        ("get_commit", json!({"ref": "main"}), "message"),
        ("get_repository", json!({}), "description"),
        ("get_project", json!({"project_id": board}), "description"),
    ] {
        let (offset, next) = (format!("{field}_offset"), format!("{field}_next_offset"));
        small.ok(tool, arguments.clone()).await.has(json!({format!("{field}_truncated"): true}));
        assert!(small.read_on(tool, arguments, field, &offset, &next).await == text, "{tool}");
    }

    for (tool, mut arguments, path, name) in [
        ("list_milestones", json!({}), "milestones", "title"),
        ("list_labels", json!({}), "labels", "name"),
        ("list_commit_statuses", json!({"sha": sha}), &format!("statuses/{sha}"), "context"),
    ] {
        for (title, description) in [("a", "Short"), ("b", &text), ("c", "Short")] {
            let mut item = json!({name: title, "description": description});
            match name {
                "name" => item["color"] = json!("#cc0000"),
                "context" => item["state"] = json!("success"),
                _ => {}
            }
            w.post(path, item).await;
        }
        let mut row = small.ok(tool, arguments.clone()).await["items"][1].clone();
        let mut whole = string(&row["description"]);
        arguments["description_offset"] = row["description_next_offset"].clone();
        small.refused(tool, arguments.clone(), "validation_failed").await.says("`id`");
        arguments["id"] = row["id"].clone();
        while !arguments["description_offset"].is_null() {
            row = small.ok(tool, arguments.clone()).await.has(json!({"count": 1}))["items"][0].clone();
            whole += &string(&row["description"]);
            arguments["description_offset"] = row["description_next_offset"].clone();
        }
        assert!(whole == text, "{tool} gave {} bytes of {}", whole.len(), text.len());
        arguments["id"] = json!(999_999);
        small.failed(tool, arguments, "not_found").await;
    }
}

async fn long_bodies_in_a_list_lose_no_row(w: World) {
    let index = w.issue("Busy").await;
    let mut ids = Vec::new();
    for body in ["x".repeat(60_000), "Short".to_owned(), "y".repeat(60_000)] {
        ids.push(w.comment(index, &body).await);
    }
    w.ok("list_comments", json!({"index": index})).await.says("Short").has(json!({"items": [
        {"id": ids[0], "body_truncated": true},
        {"id": ids[1], "body": "Short"},
        {"id": ids[2], "body_truncated": true},
    ]}));
}

async fn a_page_that_cannot_fit_names_a_smaller_limit(w: World) {
    for n in 0..50 {
        w.issue(&format!("{n} {}", "long title ".repeat(20))).await;
    }
    let small = w.with("MAX_RESULT_BYTES", 8192);
    small.failed("list_issues", json!({"limit": 50}), "response_too_large").await.says("limit");
    small.ok("list_issues", json!({"limit": 10})).await.has(json!({"count": 10}));
}

async fn a_list_of_25_issues_is_small(w: World) {
    let (bug, v1) = (w.label("bug").await, w.milestone("v1").await);
    for n in 1..=25 {
        let title = format!("The engine stalls on ignition in test {n}");
        w.issue_with(
            json!({"title": title, "labels": [bug], "milestone": v1, "assignees": [w.writer.login]}),
        )
        .await;
    }
    let list = w.ok("list_issues", json!({})).await;
    list.has(json!({"count": 25})).says("in test 25");
    assert!(list.text.len() < 3300, "{} bytes\n{list}", list.text.len());
    assert_eq!(list.requests.len(), 1, "{list}");
}
