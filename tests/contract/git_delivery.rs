//! The delivery loop: commit and push in one call, and hear later how CI ended.

use crate::support::git_host::GitFault;
use crate::support::workbench::{Workbench, write};
use crate::support::*;

scenarios!([v17, real]: a_rejected_push_keeps_the_commit_and_can_be_tried_again);
scenarios!([v17]: commits_nothing_that_could_not_be_delivered, opens_no_watch_for_a_push_in_doubt);

fn start(message: &str) -> Value {
    json!({"dir": "rocket", "message": message})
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
