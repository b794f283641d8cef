//! The writes of the `code`, `review`, `inbox`, `releases` and `planning` toolsets.

use super::sweep::{Case, sweep};
use crate::support::*;

sweep!(
    commit_files,
    create_branch,
    delete_branch,
    fork_repository,
    create_personal_repository,
    create_review_reply,
    update_pull_request_branch,
    dismiss_review,
    mark_notifications,
    create_tag,
    create_release,
    update_release,
    delete_release,
    create_label,
    update_label,
    delete_label,
    create_milestone,
    update_milestone,
    delete_milestone,
    update_issue_dependencies,
);

/// Makes two commits on `main`, and gives the first.
async fn older_commit(w: &World) -> String {
    let first = w.commit("main", &[("a.txt", "one\n"), ("b.txt", "b\n")]).await;
    w.commit("main", &[("c.txt", "c\n")]).await;
    first
}

async fn commit_files(w: &World) -> Case {
    w.commit("main", &[("a.txt", "one\n"), ("src/b.txt", "b\n")]).await;
    let files = json!([{"path": "a.txt", "edits": [{"old": "one", "new": "two"}]}, {"path": "src/new/d.txt", "from_path": "src/b.txt"}]);
    Case::new(
        "commit_files",
        json!({"branch": "main", "new_branch": "topic", "message": "Two", "files": files}),
    )
    .wants("branches/topic", json!({"commit": {"message": "Two\n"}}))
    .wants("contents/a.txt?ref=topic", json!({"content": "dHdvCg=="}))
    .wants("contents/src/new/d.txt?ref=topic", json!({"content": "Ygo="}))
    .wants("contents/a.txt?ref=main", json!({"content": "b25lCg=="}))
}

async fn create_branch(w: &World) -> Case {
    let sha = older_commit(w).await;
    Case::new("create_branch", json!({"name": "topic", "from": sha}))
        .wants("branches/topic", json!({"commit": {"id": sha}}))
}

async fn delete_branch(w: &World) -> Case {
    let sha = w.commit("topic", &[("a.txt", "a")]).await;
    Case::new(
        "delete_branch",
        json!({"name": "topic", "expected_sha": sha, "confirm": "delete branch acme/rocket topic"}),
    )
    .wants("branches/topic", Value::Null)
}

async fn fork_repository(w: &World) -> Case {
    older_commit(w).await;
    Case::new("fork_repository", json!({})).wants("/repos/bob/rocket", json!({"fork": true}))
}

async fn create_personal_repository(_: &World) -> Case {
    Case::new("create_personal_repository", json!({"name": "notes", "private": false, "description": "Mine"}))
        .wants("/repos/bob/notes", json!({"private": false, "description": "Mine"}))
}

async fn create_review_reply(w: &World) -> Case {
    w.pull("topic").await;
    let comments = json!([{"path": "topic.txt", "new_position": 2, "body": "Why?"}]);
    let review = w.post("pulls/1/reviews", json!({"event": "COMMENT", "comments": comments})).await;
    let path = format!("pulls/1/reviews/{}/comments", review["id"]);
    Case::new(
        "create_review_reply",
        json!({"index": 1, "comment_id": w.get(&path).await[0]["id"], "body": "Speed"}),
    )
    .wants(path, json!([{}, {"body": "Speed", "path": "topic.txt", "position": 2}]))
}

async fn update_pull_request_branch(w: &World) -> Case {
    let pull = w.pull("topic").await;
    let main = w.commit("main", &[("other.txt", "x")]).await;
    Case::new("update_pull_request_branch", json!({"index": 1, "expected_head_sha": pull.sha}))
        .wants("git/commits/topic", json!({"parents": [{"sha": pull.sha}, {"sha": main}]}))
}

async fn dismiss_review(w: &World) -> Case {
    w.pull("topic").await;
    let id = w.by(&w.writer).post("pulls/1/reviews", json!({"event": "APPROVED"})).await["id"].take();
    let confirm = format!("dismiss review acme/rocket#{id}");
    let mut timeline = w.get("issues/1/timeline").await;
    timeline.as_array_mut().unwrap().iter_mut().for_each(|event| *event = json!({}));
    timeline.as_array_mut().unwrap().push(json!({"body": "Outdated"}));
    Case::new("dismiss_review", json!({"index": 1, "id": id, "message": "Outdated", "confirm": confirm}))
        .called_in(w.by(&w.admin))
        .wants("pulls/1/reviews", json!([{"dismissed": true}]))
        .wants("issues/1/timeline", timeline)
}

async fn mark_notifications(w: &World) -> Case {
    for title in ["One", "Two"] {
        w.by(&w.writer).issue_with(json!({"title": title, "body": "@alice"})).await;
    }
    let unread = w.get("/notifications").await;
    Case::new("mark_notifications", json!({"ids": [unread[0]["id"], unread[1]["id"]]}))
        .called_in(w.by(&w.admin))
        .wants("/notifications", json!([]))
}

async fn create_tag(w: &World) -> Case {
    let sha = older_commit(w).await;
    Case::new("create_tag", json!({"tag": "v1", "target": sha, "message": "One"}))
        .wants("tags/v1", json!({"message": "One", "commit": {"sha": sha}}))
}

async fn create_release(w: &World) -> Case {
    let sha = older_commit(w).await;
    Case::new(
        "create_release",
        json!({"tag": "v1", "target": sha, "name": "One", "body": "Notes", "prerelease": true}),
    )
    .wants("releases", json!([{"tag_name": "v1", "name": "One", "body": "Notes", "prerelease": true}]))
    .wants("tags/v1", json!({"commit": {"sha": sha}}))
}

async fn update_release(w: &World) -> Case {
    older_commit(w).await;
    w.post("releases", json!({"tag_name": "v1", "draft": true})).await;
    Case::new("update_release", json!({"tag": "v1", "name": "One", "body": "Notes", "draft": false}))
        .wants("releases", json!([{"name": "One", "body": "Notes", "draft": false}]))
}

async fn delete_release(w: &World) -> Case {
    older_commit(w).await;
    w.post("releases", json!({"tag_name": "v1"})).await;
    Case::new("delete_release", json!({"tag": "v1", "confirm": "delete release acme/rocket v1"}))
        .wants("releases", json!([]))
}

async fn create_label(_: &World) -> Case {
    let label = json!({"name": "kind/bug", "color": "ff0000", "description": "Broken", "exclusive": true});
    Case::new("create_label", label.clone()).wants("labels", json!([label]))
}

async fn update_label(w: &World) -> Case {
    let id = w.label("bug").await;
    w.patch(&format!("labels/{id}"), json!({"is_archived": true})).await;
    Case::new("update_label", json!({"id": id, "name": "defect", "color": "00ff00"}))
        .wants("labels", json!([{"name": "defect", "color": "00ff00", "is_archived": true}]))
}

async fn delete_label(w: &World) -> Case {
    let id = w.label("bug").await;
    Case::new("delete_label", json!({"id": id, "confirm": format!("delete label acme/rocket#{id}")}))
        .wants("labels", json!([]))
}

async fn create_milestone(_: &World) -> Case {
    Case::new("create_milestone", json!({"title": "v1", "description": "First", "due_on": "2031-01-31"}))
        .wants(
            "milestones",
            json!([{"title": "v1", "description": "First", "due_on": "2031-01-31T12:00:00Z"}]),
        )
}

async fn update_milestone(w: &World) -> Case {
    let fields =
        json!({"id": w.milestone("v1").await, "title": "v1.0", "description": "Shipped", "state": "closed"});
    Case::new("update_milestone", fields.clone()).wants("milestones?state=all", json!([fields]))
}

async fn delete_milestone(w: &World) -> Case {
    let id = w.milestone("v1").await;
    Case::new("delete_milestone", json!({"id": id, "confirm": format!("delete milestone acme/rocket#{id}")}))
        .wants("milestones", json!([]))
}

async fn update_issue_dependencies(w: &World) -> Case {
    for title in ["Launch", "Paint", "Fuel"] {
        w.issue(title).await;
    }
    w.post("issues/1/dependencies", json!({"owner": "acme", "repo": "rocket", "index": 2})).await;
    Case::new("update_issue_dependencies", json!({"index": 1, "add": [3], "remove": [2]}))
        .wants("issues/1/dependencies", json!([{"number": 3}]))
}
