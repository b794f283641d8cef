use super::actions::cancellation;
use super::merges::merge;
use crate::support::*;

scenarios!(
    [v17, stdio, http, real]:
    writes_are_off_unless_turned_on,
    destructive_tools_need_full,
    writes_stay_inside_write_repos,
    a_confirmation_must_match,
    checks_come_in_the_contracts_order,
);

fn destructive_calls(w: &World) -> [(&'static str, Value); 3] {
    let delete = json!({"id": 1, "expected_body_sha256": sha256(""), "confirm": format!("delete comment {}#1", w.slug())});
    [
        ("delete_comment", delete),
        ("merge_pull_request", merge(w, &Pull { number: 1, sha: "a".repeat(40) }, "merge")),
        ("cancel_workflow_run", cancellation(w, 1)),
    ]
}

async fn writes_are_off_unless_turned_on(w: World) {
    for writes in ["", "off", "yes please"] {
        let closed = w.with("WRITES", writes);
        closed
            .refused("create_issue", json!({"title": "No"}), "write_gate_disabled")
            .await
            .says("VBCDX_FORGEJO_WRITES");
        closed.ok("list_issues", json!({})).await.has(json!({"items": []}));
    }
}

async fn destructive_tools_need_full(w: World) {
    let w = w.with("WRITES", "write");
    w.ok("create_issue", json!({"title": "Yes"})).await;
    for (tool, arguments) in destructive_calls(&w) {
        w.refused(tool, arguments, "write_gate_disabled").await.says("full");
    }
}

async fn writes_stay_inside_write_repos(w: World) {
    w.repository("rocket2", json!({})).await;
    let one = w.by(&w.admin).with("WRITE_REPOS", format!("other/*, {}", w.slug().to_uppercase()));
    let repository = json!({"org": w.org, "name": "lander", "private": true});
    one.ok("create_issue", json!({"title": "Inside"})).await;
    one.ok("list_issues", json!({"repo": "rocket2"})).await;
    let outside =
        one.refused("create_issue", json!({"repo": "rocket2", "title": "No"}), "write_gate_disabled").await;
    outside.says("VBCDX_FORGEJO_WRITE_REPOS");
    one.refused("create_repository", repository.clone(), "write_gate_disabled").await;

    let all = one.with("WRITE_REPOS", format!("{}/*", w.org));
    all.ok("create_issue", json!({"repo": "Rocket2", "title": "Inside"})).await;
    all.ok("create_repository", repository).await;
    all.refused(
        "create_issue",
        json!({"owner": format!("{}x", w.org), "title": "No"}),
        "write_gate_disabled",
    )
    .await;
}

async fn a_confirmation_must_match(w: World) {
    for (tool, mut arguments) in destructive_calls(&w) {
        let right = string(&arguments.as_object_mut().unwrap().remove("confirm").unwrap());
        w.refused(tool, arguments.clone(), "confirmation_required").await.says(&right);
        for wrong in ["yes".to_owned(), right.replace("#1", "#11"), right.to_uppercase()] {
            arguments["confirm"] = json!(wrong);
            w.refused(tool, arguments.clone(), "confirmation_mismatch").await.says(&right);
        }
    }
    let id = w.comment(w.issue("Stalls").await, "Oops").await;
    let padded = format!("  delete comment {}#{id}\n", w.slug());
    let deleted = w
        .ok("delete_comment", json!({"id": id, "expected_body_sha256": sha256("Oops"), "confirm": padded}))
        .await;
    assert!(deleted.requests.iter().all(|sent| !sent.to_string().contains("confirm")), "{deleted}");
}

async fn checks_come_in_the_contracts_order(w: World) {
    let unset = w.with("URL", "");
    let closed = unset.with("WRITES", "off");
    closed.refused("cancel_workflow_run", json!({"run_id": -1}), "validation_failed").await;
    closed.refused("cancel_workflow_run", json!({"run_id": 1}), "write_gate_disabled").await;
    unset
        .refused("cancel_workflow_run", json!({"run_id": 1}), "server_not_configured")
        .await
        .says("VBCDX_FORGEJO_URL");
    w.refused("cancel_workflow_run", json!({"run_id": 1}), "confirmation_required").await;
}
