//! Watches and their events, through the tools.

use std::time::Duration;

use super::{after_looks, bare_commit, quick, require};
use crate::support::*;

scenarios!(
    a_failure_and_then_a_fix_each_give_one_event,
    a_deploy_watch_needs_a_deploy,
    a_watch_is_its_owners_alone
);
scenarios!(fake: a_moved_head_is_never_a_success, a_watch_waits_for_required_checks);
scenarios!([v15, v17]: a_skipped_deploy_is_not_finished);
scenarios!([v17]:
    a_watch_looks_once_more_before_it_expires,
    a_watch_on_an_old_green_gives_new_runs_time_to_appear,
    an_outage_at_the_deadline_loses_no_verdict,
    a_branch_that_vanishes_keeps_its_required_checks,
    events_that_do_not_fit_are_not_lost,
    watches_of_one_commit_share_a_look,
    no_credential_reaches_the_store,
);
scenarios!([stdio]: the_poller_resumes_after_a_restart, the_poller_borrows_no_other_users_credential, nothing_is_made_until_a_watch_starts);

pub async fn start(w: &World, arguments: Value) -> u64 {
    number(&w.accepted("watch_start", arguments).await["watch_id"])
}

async fn event_of(w: &World, watch_id: u64) -> Answer {
    w.ok("cicd_events", json!({"watch_id": watch_id, "wait_seconds": 20})).await
}

async fn is_still_open(w: &World) {
    let (answer, ()) = tokio::join!(w.ok("cicd_events", json!({"wait_seconds": 1})), after_looks(w, 1));
    answer.has(json!({"events": [], "open_watches": 1}));
}

async fn a_failure_and_then_a_fix_each_give_one_event(w: World) {
    let w = quick(&w);
    let broken = w.workflow("main", &["test"]).await;
    let first = start(&w, json!({"ref": "main"})).await;
    w.ok("watch_list", json!({}))
        .await
        .has(json!({"items": [{"watch_id": first, "sha": broken, "subject": "main"}]}));
    w.run_job("failure", "boom").await;
    let failed = json!({"kind": "ci_run_failed", "watch_id": first, "repo": w.slug(), "sha": broken,
        "checks": [{"context": "ci / test (push)", "state": "failure"}]});
    let answer = w.ok("cicd_events", json!({"wait_seconds": 20})).await;
    answer.has(json!({"events": [failed], "open_watches": 0})).says("Failed: ci / test (push)");
    w.ok("cicd_events", json!({"wait_seconds": 20}))
        .await
        .has(json!({"events": [], "cursor": answer["cursor"]}));

    let fixed = bare_commit(&w, "fixed").await;
    let second = start(&w, json!({"ref": "main"})).await;
    w.run_job("success", "fine").await;
    let passed = json!({"kind": "ci_run_succeeded", "watch_id": second, "sha": fixed});
    event_of(&w, second).await.has(json!({"events": [passed]}));

    // A lost reply loses nothing, even across a restart, and an ended watch gets no second event.
    let w = w.restarted();
    w.ok("watch_cancel", json!({"watch_id": first})).await.has(failed.clone());
    w.ok("cicd_events", json!({"after": 0})).await.has(json!({"events": [failed, passed]}));
    w.ok("cicd_events", json!({"after": answer["cursor"]})).await.has(json!({"events": [passed]}));
}

async fn a_deploy_watch_needs_a_deploy(w: World) {
    let w = quick(&w);
    let sha = bare_commit(&w, "one").await;
    w.status(&sha, "test", "success").await;
    let watch = start(&w, json!({"ref": "main", "kind": "deploy"})).await;
    is_still_open(&w).await;
    w.status(&sha, "cd / Deploy to prod", "success").await;
    event_of(&w, watch).await.has(json!({"events": [{"kind": "deploy_finished", "sha": sha}]}));
}

async fn a_skipped_deploy_is_not_finished(w: World) {
    let w = quick(&w);
    w.workflow("main", &["deploy"]).await;
    w.run_job("skipped", "").await;
    let watch = start(&w, json!({"ref": "main", "kind": "deploy"})).await;
    event_of(&w, watch)
        .await
        .has(json!({"events": [{"kind": "ci_run_failed"}]}))
        .says("Nothing was deployed");
}

async fn a_watch_is_its_owners_alone(w: World) {
    bare_commit(&w, "one").await;
    let (ended, open) = (start(&w, json!({"ref": "main"})).await, start(&w, json!({"ref": "main"})).await);
    w.ok("watch_cancel", json!({"watch_id": ended})).await.has(json!({"kind": "watch_cancelled"}));

    let other = w.by(&w.admin);
    other.ok("watch_list", json!({})).await.has(json!({"items": []}));
    other.ok("cicd_events", json!({"after": 0})).await.has(json!({"events": [], "open_watches": 0}));
    other.ok("cicd_events", json!({})).await.has(json!({"events": [], "cursor": 0}));
    for (tool, id) in
        [("cicd_events", ended), ("cicd_events", open), ("watch_cancel", ended), ("watch_cancel", open)]
    {
        other.failed(tool, json!({"watch_id": id}), "not_found").await;
    }
    // Another token of the same user is the same owner, but must be able to prove it.
    let again = w.by(&w.scoped(&w.writer, &["read:user", "read:repository"]).await);
    again.ok("cicd_events", json!({})).await.has(json!({"events": [{"watch_id": ended}], "open_watches": 1}));
    let nameless = w.by(&w.scoped(&w.writer, &["read:repository"]).await);
    nameless.failed("watch_list", json!({}), "permission_denied").await.says("read:user");
}

async fn a_moved_head_is_never_a_success(w: World) {
    let w = quick(&w);
    let pull = w.pull("topic").await;
    let watch = start(&w, json!({"index": pull.number})).await;
    let newer = w.push_to(&pull, &[("topic.txt", "unchecked")]).await;
    w.status(&pull.sha, "test", "success").await;
    event_of(&w, watch)
        .await
        .has(json!({"events": [{"kind": "watch_cancelled", "sha": pull.sha}]}))
        .says(&newer);
}

async fn a_watch_waits_for_required_checks(w: World) {
    let w = quick(&w);
    let pull = w.pull("topic").await;
    require(&w, &["test"]).await;
    w.status(&pull.sha, "lint", "success").await;
    let watch = start(&w, json!({"index": pull.number})).await;
    is_still_open(&w).await;
    w.status(&pull.sha, "test", "success").await;
    event_of(&w, watch).await.has(json!({"events": [{"kind": "ci_run_succeeded"}]}));
}

async fn a_branch_that_vanishes_keeps_its_required_checks(w: World) {
    let w = quick(&w);
    let sha = w.commit("stable", &[("a.txt", "a")]).await;
    let rule = json!({"rule_name": "stable", "enable_status_check": true, "status_check_contexts": ["test"]});
    w.post("branch_protections", rule).await;
    w.status(&sha, "lint", "success").await;
    let watch = start(&w, json!({"ref": "stable"})).await;
    for path in ["branch_protections/stable", "branches/stable"] {
        assert!(w.rest(http::Method::DELETE, path, Value::Null).await.0.is_success());
    }
    is_still_open(&w).await;
    w.status(&sha, "test", "success").await;
    event_of(&w, watch).await.has(json!({"events": [{"kind": "ci_run_succeeded"}]}));
}

/// Moves the product's clock, and not the server's.
async fn later(minutes: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(60 * minutes)).await;
    tokio::time::resume();
}

async fn a_watch_looks_once_more_before_it_expires(w: World) {
    let w = quick(&w);
    let mut watches = Vec::new();
    for state in [Some("success"), Some("pending"), None] {
        let sha = bare_commit(&w, &format!("{state:?}")).await;
        watches.push(start(&w, json!({"ref": sha, "deadline_minutes": 1})).await);
        if let Some(state) = state {
            w.status(&sha, "test", state).await;
        }
    }
    later(2).await;
    event_of(&w, watches[0]).await.has(json!({"events": [{"kind": "ci_run_succeeded"}], "open_watches": 0}));
    event_of(&w, watches[1]).await.has(json!({"events": [{"kind": "watch_expired"}]})).says("deadline: test");
    event_of(&w, watches[2])
        .await
        .has(json!({"events": [{"kind": "watch_expired"}]}))
        .says("No check reported");

    later(8 * 24 * 60).await;
    start(&w, json!({"ref": "main"})).await;
    w.ok("cicd_events", json!({"after": 0})).await.has(json!({"events": []}));
}

async fn a_watch_on_an_old_green_gives_new_runs_time_to_appear(w: World) {
    let w = w.with("POLL_MS", 600_000).with("SETTLE_MS", 120_000);
    let sha = bare_commit(&w, "one").await;
    w.status(&sha, "test", "success").await;
    w.fake().advance(Duration::from_secs(600));
    start(&w, json!({"ref": "main"})).await;
    w.ok("cicd_events", json!({})).await.has(json!({"events": []}));
    // Long before the next poll.
    later(3).await;
    w.ok("cicd_events", json!({})).await.has(json!({"events": [{"kind": "ci_run_succeeded"}]}));
}

async fn an_outage_at_the_deadline_loses_no_verdict(w: World) {
    let w = quick(&w);
    let sha = bare_commit(&w, "one").await;
    w.status(&sha, "test", "failure").await;
    let brief = start(&w, json!({"ref": sha, "deadline_minutes": 1})).await;
    let spared = start(&w, json!({"ref": sha, "deadline_minutes": 9})).await;
    w.tap.on("GET", "/status", Fault::BadGateway);
    later(10).await;
    let answer = w.ok("cicd_events", json!({})).await;
    answer
        .has(json!({"events": [{"watch_id": brief, "kind": "watch_expired"}], "open_watches": 1}))
        .notes("could not be read");
    w.tap.inject(|_| None);
    event_of(&w, spared).await.has(json!({"events": [{"kind": "ci_run_failed"}]}));
}

async fn events_that_do_not_fit_are_not_lost(w: World) {
    let w = quick(&w).with("MAX_RESULT_BYTES", 4096);
    let sha = bare_commit(&w, "one").await;
    w.status(&sha, "test", "failure").await;
    let mut started = Vec::new();
    for _ in 0..20 {
        started.push(json!(start(&w, json!({"ref": sha})).await));
    }
    w.ok("cicd_events", json!({})).await.notes("More events");
    let (mut told, mut after) = (Vec::new(), json!(0));
    while told.len() < started.len() {
        let answer = w.ok("cicd_events", json!({"after": after})).await;
        assert_ne!(answer["events"], json!([]));
        told.extend(answer["events"].as_array().unwrap().iter().map(|event| event["watch_id"].clone()));
        after = answer["cursor"].clone();
    }
    told.sort_by_key(number);
    assert_eq!(told, started);
}

async fn watches_of_one_commit_share_a_look(w: World) {
    let sha = bare_commit(&w, "one").await;
    w.status(&sha, "test", "pending").await;
    for _ in 0..10 {
        start(&w, json!({"ref": "main"})).await;
    }
    let answer = w.with("POLL_MS", 600_000).ok("cicd_events", json!({})).await;
    assert_eq!(answer.requests.len(), 2, "{answer}");
}

async fn no_credential_reaches_the_store(w: World) {
    let (w, token) = (quick(&w), &w.writer.token);
    let sha = bare_commit(&w, "one").await;
    let description = format!("{}{token}", "x".repeat(170));
    w.post(
        &format!("statuses/{sha}"),
        json!({"context": token, "state": "failure", "description": description}),
    )
    .await;
    w.refused("watch_start", json!({"ref": sha, "expect": [token]}), "validation_failed").await;
    event_of(&w, start(&w, json!({"ref": sha})).await)
        .await
        .has(json!({"events": [{"kind": "ci_run_failed"}]}));

    let stored = std::fs::read(w.scratch().join("state/watches.sqlite")).unwrap();
    let holds = |text: &[u8]| memchr::memmem::find(&stored, text).is_some();
    assert!(holds(sha.as_bytes()) && !holds(&token.as_bytes()[..16]) && !holds(w.writer.password.as_bytes()));
}

async fn the_poller_resumes_after_a_restart(w: World) {
    let w = quick(&w);
    let sha = bare_commit(&w, "one").await;
    let watch = start(&w.restarted(), json!({"ref": sha})).await;
    // Starts a new process, and names no watch and no credential file of the first.
    w.ok("whoami", json!({})).await;
    w.status(&sha, "test", "failure").await;
    let store = super::store_of(&w);
    let user = w.by(&w.writer).get("/user").await["id"].as_i64().unwrap();
    eventually("the poller", async || (store.tally(user).await.unwrap().open == 0).then_some(())).await;
    event_of(&w, watch).await.has(json!({"events": [{"kind": "ci_run_failed"}]}));
}

async fn the_poller_borrows_no_other_users_credential(w: World) {
    let w = quick(&w);
    let sha = bare_commit(&w, "one").await;
    let file = host::write_private(w.scratch(), w.writer.credential_file());
    start(&w, json!({"ref": sha, "credential_file": file})).await;
    after_looks(&w, 1).await;
    std::fs::write(&file, w.admin.credential_file()).unwrap();
    let as_admin = || w.tap.since(0).into_iter().filter(|sent| sent.authorization.ends_with(&w.admin.token));
    eventually("two rounds", async || (as_admin().count() >= 2).then_some(())).await;
    assert!(as_admin().all(|sent| sent.target == "/api/v1/user"));
}

async fn nothing_is_made_until_a_watch_starts(w: World) {
    use std::os::unix::fs::PermissionsExt;
    let state = w.scratch().join("state");
    bare_commit(&w, "one").await;
    w.ok("cicd_events", json!({})).await.has(json!({"events": [], "open_watches": 0}));
    w.ok("watch_list", json!({})).await.has(json!({"items": []}));
    assert!(!state.exists());
    start(&w, json!({"ref": "main"})).await;
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&state), mode(&state.join("watches.sqlite"))), (0o700, 0o600));
}
