use crate::support::*;

scenarios!(
    my_work_spans_repositories_in_four_requests,
    a_search_needs_every_label,
    reads_and_marks_notifications
);

async fn my_work_spans_repositories_in_four_requests(w: World) {
    let (me, other) = (&w.writer.login, w.repository("lander", json!({})).await);
    w.pull("theirs").await;
    w.post("pulls/1/requested_reviewers", json!({"reviewers": [me]})).await;
    w.by(&w.writer).pull("mine").await;
    w.by(&w.writer).issue("Mine, but no pull request").await;
    other.issue_with(json!({"title": "Both", "assignees": [me], "body": format!("@{me} look")})).await;
    other.issue_with(json!({"title": "Done", "assignees": [me]})).await;
    other.patch("issues/2", json!({"state": "closed"})).await;

    let work = w.ok("list_my_work", json!({"owner": null})).await;
    work.has(json!({"truncated": false, "items": [
        {"repo": w.slug(), "number": 1, "is_pull_request": true, "reasons": ["review_requested"]},
        {"repo": other.slug(), "number": 1, "title": "Both", "reasons": ["assigned", "mentioned"]},
        {"repo": w.slug(), "number": 2, "reasons": ["my_pull"]},
    ]}));
    assert_eq!(work.requests.len(), 4, "{work}");
    w.ok("list_my_work", json!({"limit": 2})).await.has(json!({"truncated": true, "items": [{}, {}]}));
    w.ok("list_my_work", json!({"since": "2099-01-01"})).await.has(json!({"items": []}));
    w.failed("list_my_work", json!({"owner": "nobody"}), "not_found").await.says("nobody");
}

async fn a_search_needs_every_label(w: World) {
    let other = w.repository("lander", json!({})).await;
    let (bug, odd, shared) = (w.label("bug").await, w.label("a,b").await, w.org_label("urgent").await);
    w.issue_with(json!({"title": "Engine stalls", "labels": [bug, shared], "body": "Long"})).await;
    w.issue_with(json!({"title": "Paint peels", "labels": [bug, odd]})).await;
    other.issue_with(json!({"title": "Legs bend", "labels": [shared]})).await;
    other.pull("engine").await;

    let titles = async |arguments, expected| {
        w.ok("search_issues", arguments).await.lists("title", expected);
    };
    titles(json!({"labels": ["urgent"]}), json!(["Engine stalls", "Legs bend"])).await;
    titles(json!({"labels": ["urgent", "Bug"]}), json!(["Engine stalls"])).await;
    titles(json!({"labels": ["a,b"]}), json!(["Paint peels"])).await;
    titles(json!({"type": "pulls"}), json!(["Merge engine"])).await;
    titles(json!({"state": "closed"}), json!([])).await;
    let found = w.ok("search_issues", json!({"q": "stalls"})).await;
    found.has(json!({"items": [{"repo": w.slug(), "number": 1, "body": null}]}));
    w.failed("search_issues", json!({"labels": ["urgent", "bgu"]}), "not_found").await.says("bug");
}

async fn reads_and_marks_notifications(w: World) {
    let other = w.repository("lander", json!({})).await;
    for place in [&w, &other] {
        place.issue_with(json!({"title": "Look", "assignees": [w.writer.login]})).await;
    }
    let mine = w.by(&w.writer);
    eventually("notifications", async || mine.get("/notifications").await.get(1).cloned()).await;

    let here = w.ok("list_notifications", json!({})).await;
    here.has(json!({"items": [{"repo": w.slug(), "number": 1, "type": "Issue", "title": "Look", "status": "unread"}]}));
    let ids = w.ok("list_notifications", json!({"owner": null, "repo": null})).await.column("id");
    w.ok("list_notifications", json!({"repo": null})).await.lists("id", ids.clone());
    w.ok("list_notifications", json!({"owner": w.admin.login, "repo": null})).await.has(json!({"items": []}));

    let limited = w.with("WRITE_REPOS", w.slug());
    limited.failed("mark_notifications", json!({"ids": ids}), "write_gate_disabled").await.wrote_nothing();
    limited.ok("mark_notifications", json!({"ids": here.column("id"), "status": "pinned"})).await;
    w.by(&w.reader)
        .failed("mark_notifications", json!({"ids": ids}), "permission_denied")
        .await
        .wrote_nothing();
    w.ok("mark_notifications", json!({"ids": ids})).await.has(json!({"updated": ids}));
    w.ok("mark_notifications", json!({"ids": ids})).await.has(json!({"updated": []})).wrote_nothing();
    w.ok("list_notifications", json!({})).await.has(json!({"items": []}));
    w.ok("list_notifications", json!({"all": true})).await.has(json!({"items": [{"status": "read"}]}));
}
