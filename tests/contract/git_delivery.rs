//! The delivery loop: commit and push in one call, and hear later how CI ended.

use crate::ci::quick;
use crate::support::git_host::GitFault;
use crate::support::workbench::{Workbench, write};
use crate::support::*;

scenarios!([real]: fails_is_fixed_and_deploys);
scenarios!([v17, real]: a_rejected_push_keeps_the_commit_and_can_be_tried_again);
scenarios!([v17]: commits_nothing_that_could_not_be_delivered, opens_no_watch_for_a_push_in_doubt);

const ERROR: &str = "error[E0425]: cannot find value `fuel` in this scope";

fn start(message: &str) -> Value {
    json!({"dir": "rocket", "message": message})
}

fn workflow(job: &str) -> String {
    format!("name: ci\non: push\njobs:\n  {job}:\n    runs-on: docker\n    steps:\n      - run: make {job}\n")
}

/// Plays the runner for the job that a start set off, and gives the watch's event.
async fn event_after(b: &Workbench, started: &Answer, result: &str, log: &str) -> Value {
    let watch = &started["watch_id"];
    b.ok("cicd_events", json!({"watch_id": watch})).await.has(json!({"events": [], "open_watches": 1}));
    b.run_job(result, log).await;
    let events = b.ok("cicd_events", json!({"wait_seconds": 20})).await;
    events.has(
        json!({"events": [{"watch_id": watch, "sha": started["sha"], "repo": b.slug()}], "open_watches": 0}),
    );
    events["events"][0].clone()
}

async fn fails_is_fixed_and_deploys(w: World) {
    let b = Workbench::cloned(quick(&w)).await;
    b.write(".gitea/workflows/ci.yml", workflow("test"));
    b.write("src/main.rs", "fn main() { fuel }\n");
    let broken = b.accepted("cicd_start", start("Add the engine")).await;
    broken.has(json!({"accepted": true, "branch": "main", "sha": b.remote("main").await}));
    let noise = "   Compiling something v1.0.0\n".repeat(500);
    let log = format!("{noise}{ERROR}\n --> src/main.rs:1:13\n{noise}");
    assert_eq!(event_after(&b, &broken, "failure", &log).await["kind"], "ci_run_failed");
    let failures = b.ok("get_ci_failures", json!({"ref": broken["sha"]})).await;
    let excerpt = string(&failures["failures"][0]["excerpt"]);
    assert!(
        excerpt.contains(ERROR) && excerpt.contains("src/main.rs:1:13") && excerpt.len() < 2048,
        "{failures}"
    );

    b.write("src/main.rs", "fn main() {}\n");
    let fixed = b.accepted("cicd_start", start("Fix the engine")).await;
    assert_eq!(event_after(&b, &fixed, "success", "ok").await["kind"], "ci_run_succeeded");

    b.write(".gitea/workflows/ci.yml", workflow("deploy"));
    let launch =
        b.accepted("cicd_start", json!({"dir": "rocket", "message": "Launch", "kind": "deploy"})).await;
    assert_eq!(event_after(&b, &launch, "success", "live").await["kind"], "deploy_finished");
}

async fn a_rejected_push_keeps_the_commit_and_can_be_tried_again(w: World) {
    let b = Workbench::cloned(w).await;
    b.protect_main().await;
    b.write("a.txt", "a\n");
    let answer = b.call("cicd_start", start("Add a")).await;
    let sha = b.git("rev-parse HEAD").await;
    let evidence = json!({"sha": sha, "done": ["commit"], "not_applied": ["push", "watch"]});
    answer.is(json!({"outcome": "unverified", "evidence": evidence})).says("protected");
    b.failed("cicd_start", start("Add a"), "permission_denied").await;
    b.ok("watch_list", json!({})).await.has(json!({"items": []}));

    b.ok("git_branch", json!({"dir": "rocket", "name": "topic", "create": true})).await;
    let started = b.accepted("cicd_start", start("Add a")).await;
    started.has(json!({"branch": "topic", "sha": sha})).notes("already there");
    assert_eq!(b.remote("topic").await, sha);
    b.ok("watch_list", json!({}))
        .await
        .has(json!({"items": [{"watch_id": started["watch_id"], "sha": sha}]}));
}

async fn commits_nothing_that_could_not_be_delivered(w: World) {
    let b = Workbench::cloned(w.with("TOOLSETS", "git")).await;
    let first = b.git("rev-parse HEAD").await;
    b.write("a.txt", "a\n");
    let not_a_folder = b.scratch().join("file");
    write(&not_a_folder, "");
    b.with("STATE_DIR", not_a_folder.display()).failed("cicd_start", start("Add a"), "upstream_error").await;
    b.with("WRITE_REPOS", "acme/other").refused("cicd_start", start("Add a"), "write_gate_disabled").await;
    b.colleague_pushes("main", "b.txt", "b\n").await;
    b.failed("cicd_start", start("Add a"), "conflict").await.says("git_pull");
    assert_eq!(b.git("rev-parse HEAD").await, first);

    b.ok("git_pull", json!({"dir": "rocket"})).await;
    b.accepted("cicd_start", start("Add a")).await.has(json!({"sha": b.remote("main").await}));
    b.ok("cicd_events", json!({})).await.has(json!({"open_watches": 1}));
}

async fn opens_no_watch_for_a_push_in_doubt(w: World) {
    let b = Workbench::cloned(w).await;
    b.write("a.txt", "a\n");
    b.host().on_push(GitFault::Drop);
    let evidence = json!({"done": ["commit"], "not_applied": ["watch"]});
    b.call("cicd_start", start("Add a")).await.is(json!({"outcome": "indeterminate", "evidence": evidence}));
    b.ok("watch_list", json!({})).await.has(json!({"items": []}));
}
