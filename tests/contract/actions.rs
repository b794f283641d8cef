//! Gitea shows runs to a repository's owners only, so these scenarios call as `admin`.

use crate::support::*;

scenarios!(lists_and_filters_runs, dispatches_a_workflow, a_bad_dispatch_is_not_indeterminate);
scenarios!([v15, v16, v17, stdio, http, real]: reads_a_run_and_its_jobs);
scenarios!([v15, v16, v17, real]: cancels_a_run_where_the_server_can);
scenarios!([v11]: routes_that_forgejo_11_lacks_are_never_not_found);

async fn run_of(w: &World, sha: &str) -> u64 {
    number(&w.ok("list_workflow_runs", json!({"head_sha": sha})).await["items"][0]["id"])
}

pub fn cancellation(w: &World, run_id: u64) -> Value {
    json!({"run_id": run_id, "confirm": format!("cancel workflow run {}#{run_id}", w.slug())})
}

async fn lists_and_filters_runs(w: World) {
    let w = w.by(&w.admin);
    let main = w.workflow("main", &["test"]).await;
    w.run_job("failure", "boom").await;
    let topic = w.workflow("topic", &["lint"]).await;
    w.run_job("success", "fine").await;

    w.ok("list_workflow_runs", json!({})).await.has(json!({"items": [
        {"index_in_repo": 2, "commit_sha": topic, "status": "success", "workflow_id": "ci.yml"},
        {"index_in_repo": 1, "commit_sha": main, "status": "failure", "workflow_id": "ci.yml"},
    ]}));
    for (filter, commits) in [
        (json!({"head_sha": main}), json!([main])),
        (json!({"ref": "topic"}), json!([topic])),
        (json!({"ref": "refs/heads/main"}), json!([main])),
        (json!({"workflow_id": "ci.yml"}), json!([main, topic])),
        (json!({"workflow_id": "other.yml"}), json!([])),
    ] {
        w.ok("list_workflow_runs", filter).await.lists("commit_sha", commits);
    }
}

async fn reads_a_run_and_its_jobs(w: World) {
    let w = w.by(&w.admin);
    let sha = w.workflow("main", &["lint", "test"]).await;
    let run_id = run_of(&w, &sha).await;
    let run = json!({"id": run_id, "index_in_repo": 1, "commit_sha": sha, "workflow_id": "ci.yml", "status": "waiting"});
    w.ok("get_workflow_run", json!({"run_id": run_id})).await.has(run);

    w.run_job("success", "fine").await;
    w.run_job("failure", "boom").await;
    w.ok("get_workflow_run", json!({"run_id": run_id})).await.has(json!({"status": "failure"}));
    let jobs = w.ok("list_workflow_jobs", json!({"run_id": run_id})).await;
    jobs.lists("name", json!(["lint", "test"])).lists("status", json!(["success", "failure"]));
    assert_eq!(jobs.envelope.get("notes").is_some(), w.forgejo.is_some() && !w.since(16), "{jobs}");
    let second = w.ok("list_workflow_jobs", json!({"run_id": run_id, "offset": 1})).await;
    second.has(json!({"items": [{"run_id": run_id}], "total": 2}));

    for tool in ["get_workflow_run", "list_workflow_jobs"] {
        w.failed(tool, json!({"run_id": 987_654}), "not_found").await;
    }
}

async fn dispatches_a_workflow(w: World) {
    let w = w.by(&w.admin);
    w.workflow("main", &["test"]).await;
    w.run_job("success", "fine").await;
    let dispatch = json!({"workflow": "ci.yml", "ref": "main", "inputs": {"level": "high"}});
    let accepted = w.accepted("dispatch_workflow", dispatch).await;
    accepted.has(json!({"accepted": true})).is(json!({"verification": "pending"}));
    assert_eq!(accepted.writes()[0].body["inputs"], json!({"level": "high"}));

    w.run_job("success", "fine").await;
    let runs = w.ok("list_workflow_runs", json!({})).await;
    runs.lists("index_in_repo", json!([1, 2]));
    if w.since(15) {
        accepted.has(json!({"run_id": runs["items"][0]["id"]}));
    }
}

/// Before version 17 Forgejo answers these with a 500, which alone would leave the outcome unknown.
async fn a_bad_dispatch_is_not_indeterminate(w: World) {
    w.workflow("main", &["test"]).await;
    for (workflow, at) in [("cd.yml", "main"), ("ci.yml", "mian")] {
        w.call("dispatch_workflow", json!({"workflow": workflow, "ref": at}))
            .await
            .is(json!({"outcome": "failed"}));
    }
    let shadowed =
        "on: workflow_dispatch\njobs:\n  ship:\n    runs-on: docker\n    steps:\n      - run: make\n";
    w.commit("main", &[(".github/workflows/old.yml", shadowed)]).await;
    let dispatch = json!({"workflow": "old.yml", "ref": "main"});
    w.failed("dispatch_workflow", dispatch, "not_found").await.says("reads only").wrote_nothing();
}

async fn cancels_a_run_where_the_server_can(w: World) {
    let w = w.by(&w.admin);
    let run_id = run_of(&w, &w.workflow("main", &["test"]).await).await;
    if w.since(16) {
        w.accepted("cancel_workflow_run", cancellation(&w, run_id))
            .await
            .has(json!({"run_id": run_id, "accepted": true}));
        w.holds(&format!("actions/runs/{run_id}"), json!({"status": "cancelled"})).await;
        w.failed("cancel_workflow_run", cancellation(&w, 987_654), "not_found").await;
    } else {
        w.restarted()
            .failed("cancel_workflow_run", cancellation(&w, run_id), "unsupported_operation")
            .await
            .says("16")
            .wrote_nothing();
    }
}

async fn routes_that_forgejo_11_lacks_are_never_not_found(w: World) {
    w.workflow("main", &["test"]).await;
    w.run_job("failure", "boom").await;
    let runs = w.ok("list_workflow_runs", json!({})).await;
    assert!(runs.envelope.get("notes").is_some(), "an answer from another route says so\n{runs}");

    for (tool, arguments) in [
        ("get_workflow_run", json!({"run_id": 1})),
        ("list_workflow_jobs", json!({"run_id": 1})),
        ("cancel_workflow_run", cancellation(&w, 1)),
    ] {
        w.restarted().failed(tool, arguments, "unsupported_operation").await.says("Forgejo 1");
    }
}
