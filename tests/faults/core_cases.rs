use super::sweep::{Case, sweep};
use crate::support::*;

sweep!(
    create_repository,
    create_issue,
    update_issue,
    triage_issue,
    relabel_issue,
    clear_issue,
    create_comment,
    update_comment,
    delete_comment,
    set_issue_labels,
    create_pull_request,
    update_pull_request,
    create_review,
    merge_pull_request,
    fast_forward,
    set_commit_status,
);
sweep!([V15, V17]: dispatch_workflow);
sweep!([V17]: cancel_workflow_run);

async fn create_repository(w: &World) -> Case {
    let arguments = json!({
        "org": w.org, "name": "lander", "private": true, "description": "Lands",
        "auto_init": true, "default_branch": "trunk",
    });
    let stored = json!({"private": true, "description": "Lands", "default_branch": "trunk", "empty": false});
    Case::new("create_repository", arguments).called_in(w.by(&w.admin)).wants("/repos/acme/lander", stored)
}

async fn create_issue(w: &World) -> Case {
    let (bug, v1) = (w.label("bug").await, w.milestone("v1").await);
    let arguments =
        json!({"title": "New", "body": "Why", "labels": [bug], "milestone": v1, "assignees": ["bob"]});
    Case::new("create_issue", arguments).wants("issues", json!([{
        "title": "New", "body": "Why", "labels": [{"id": bug}], "milestone": {"id": v1}, "assignees": [{"login": "bob"}],
    }]))
}

async fn update_issue(w: &World) -> Case {
    let (index, v1) = (w.issue("Old").await, w.milestone("v1").await);
    let arguments = json!({"index": index, "title": "New", "body": "Why", "state": "closed", "milestone": v1, "assignees": ["bob"]});
    Case::new("update_issue", arguments).wants("issues/1", json!({
        "title": "New", "body": "Why", "state": "closed", "milestone": {"id": v1}, "assignees": [{"login": "bob"}],
    }))
}

async fn triage_issue(w: &World) -> Case {
    let (bug, duplicate) = (w.label("bug").await, w.label("duplicate").await);
    let index = w.issue_with(json!({"title": "Old", "labels": [bug]})).await;
    let arguments = json!({"index": index, "state": "closed", "add_labels": ["duplicate"], "remove_labels": ["bug"], "comment": "See #7"});
    Case::new("update_issue", arguments)
        .wants("issues/1", json!({"state": "closed", "labels": [{"id": duplicate}]}))
        .wants("issues/1/comments", json!([{"body": "See #7"}]))
}

async fn relabel_issue(w: &World) -> Case {
    let (bug, ui, duplicate) = (w.label("bug").await, w.label("ui").await, w.label("duplicate").await);
    let index = w.issue_with(json!({"title": "Old", "labels": [bug, ui]})).await;
    Case::new(
        "update_issue",
        json!({"index": index, "add_labels": ["duplicate"], "remove_labels": ["bug", "ui"]}),
    )
    .wants("issues/1", json!({"labels": [{"id": duplicate}]}))
}

async fn clear_issue(w: &World) -> Case {
    let v1 = w.milestone("v1").await;
    let index =
        w.issue_with(json!({"title": "Old", "body": "Why", "milestone": v1, "assignees": ["bob"]})).await;
    Case::new("update_issue", json!({"index": index, "clear": ["body", "milestone", "assignees"]}))
        .wants("issues/1", json!({"body": "", "milestone": null, "assignees": []}))
}

async fn create_comment(w: &World) -> Case {
    let index = w.issue("Old").await;
    // An earlier twin must not be taken for the new comment.
    w.by(&w.writer).comment(index, "Ping").await;
    Case::new("create_comment", json!({"index": index, "body": "Ping"}))
        .wants("issues/1/comments", json!([{"body": "Ping"}, {"body": "Ping"}]))
}

async fn update_comment(w: &World) -> Case {
    let id = w.comment(w.issue("Old").await, "Before").await;
    Case::new("update_comment", json!({"id": id, "body": "After", "expected_body_sha256": sha256("Before")}))
        .wants("issues/1/comments", json!([{"body": "After"}]))
}

async fn delete_comment(w: &World) -> Case {
    let id = w.comment(w.issue("Old").await, "Oops").await;
    let confirm = format!("delete comment acme/rocket#{id}");
    Case::new("delete_comment", json!({"id": id, "expected_body_sha256": sha256("Oops"), "confirm": confirm}))
        .wants("issues/1/comments", json!([]))
}

async fn set_issue_labels(w: &World) -> Case {
    let (bug, ui) = (w.label("bug").await, w.label("ui").await);
    let index = w.issue_with(json!({"title": "Old", "labels": [bug]})).await;
    Case::new("set_issue_labels", json!({"index": index, "labels": [ui], "expected_labels": [bug]}))
        .wants("issues/1/labels", json!([{"id": ui}]))
}

async fn create_pull_request(w: &World) -> Case {
    w.commit("topic", &[("a.txt", "a")]).await;
    let (bug, v1) = (w.label("bug").await, w.milestone("v1").await);
    let arguments = json!({
        "head": "topic", "base": "main", "title": "New", "body": "Why", "labels": [bug], "milestone": v1,
        "assignees": ["bob"], "reviewers": ["carol"],
    });
    Case::new("create_pull_request", arguments).wants("pulls/1", json!({
        "title": "New", "body": "Why", "head": {"ref": "topic"}, "base": {"ref": "main"}, "labels": [{"id": bug}],
        "milestone": {"id": v1}, "assignees": [{"login": "bob"}], "requested_reviewers": [{"login": "carol"}],
    }))
}

async fn update_pull_request(w: &World) -> Case {
    let (bug, pull) = (w.label("bug").await, w.pull("topic").await);
    w.post("branches", json!({"new_branch_name": "next", "old_ref_name": "main"})).await;
    let arguments = json!({
        "index": pull.number, "expected_head_sha": pull.sha, "title": "New", "body": "Why", "base": "next",
        "labels": [bug], "assignees": ["bob"], "reviewers": ["carol"],
    });
    Case::new("update_pull_request", arguments).wants(
        "pulls/1",
        json!({
            "title": "New", "body": "Why", "base": {"ref": "next"}, "labels": [{"id": bug}],
            "assignees": [{"login": "bob"}], "requested_reviewers": [{"login": "carol"}],
        }),
    )
}

async fn create_review(w: &World) -> Case {
    let pull = w.pull("topic").await;
    let arguments = json!({
        "index": pull.number, "expected_head_sha": pull.sha, "event": "REQUEST_CHANGES", "body": "Not yet",
        "comments": [{"path": "topic.txt", "line": 2, "body": "Why?"}],
    });
    let stored =
        json!({"state": "REQUEST_CHANGES", "body": "Not yet", "commit_id": pull.sha, "comments_count": 1});
    Case::new("create_review", arguments).wants("pulls/1/reviews", json!([stored]))
}

async fn merge_pull_request(w: &World) -> Case {
    merge(w, "squash").await
}

async fn fast_forward(w: &World) -> Case {
    merge(w, "fast-forward-only").await
}

async fn merge(w: &World, method: &str) -> Case {
    let pull = w.pull("topic").await;
    let confirm = format!("merge pull request acme/rocket#1 at {}", pull.sha);
    Case::new(
        "merge_pull_request",
        json!({"index": 1, "expected_head_sha": pull.sha, "method": method, "confirm": confirm}),
    )
    .wants("pulls/1", json!({"merged": true}))
}

async fn set_commit_status(w: &World) -> Case {
    let sha = w.commit("main", &[("a.txt", "a")]).await;
    w.status(&sha, "ci", "pending").await;
    let url = "https://ci.example/1";
    Case::new("set_commit_status", json!({"sha": sha, "state": "success", "context": "ci", "description": "Fine", "target_url": url}))
        .wants(format!("commits/{sha}/status"), json!({"statuses": [{"status": "success", "context": "ci", "description": "Fine", "target_url": url}]}))
}

async fn dispatch_workflow(w: &World) -> Case {
    w.workflow("main", &["test"]).await;
    Case::new("dispatch_workflow", json!({"workflow": "ci.yml", "ref": "main", "inputs": {"level": "high"}}))
        .wants("actions/runs?page=1", json!({"total_count": 2}))
}

async fn cancel_workflow_run(w: &World) -> Case {
    w.workflow("main", &["test"]).await;
    let run_id = &w.get("actions/runs?page=1").await["workflow_runs"][0]["id"];
    Case::new(
        "cancel_workflow_run",
        json!({"run_id": run_id, "confirm": format!("cancel workflow run acme/rocket#{run_id}")}),
    )
    .wants(format!("actions/runs/{run_id}"), json!({"status": "cancelled"}))
}
