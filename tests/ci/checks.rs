//! `wait_for_checks`, and the ways in which a green could be false.

use std::time::Duration;

use futures_util::future::join_all;

use super::{after_looks, bare_commit, quick, require};
use crate::support::*;

scenarios!(
    no_checks_is_none,
    a_required_check_that_never_reported_is_pending,
    a_failure_on_a_later_page_counts,
    a_warning_hides_no_pending_check,
    follows_a_run_to_its_end,
    a_cancelled_job_fails,
);
scenarios!(fake: a_job_that_appears_late_is_not_missed, a_head_that_moved_is_followed);
scenarios!([v15, v17]: a_run_that_posts_no_status_counts);
scenarios!([v17]: a_new_pull_request_is_not_green_on_its_pushes_checks);
scenarios!([v11]: a_success_with_nothing_to_go_by_says_so);
scenarios!([v17]: waiters_share_polls_only_with_their_own_credential, a_wait_ends_before_the_deadline, a_push_is_not_held_to_pull_request_checks);

async fn look(w: &World, mut arguments: Value) -> Answer {
    arguments["wait_seconds"] = json!(0);
    quick(w).ok("wait_for_checks", arguments).await
}

async fn no_checks_is_none(w: World) {
    let sha = bare_commit(&w, "one").await;
    for name in ["main", "refs/heads/main", &sha] {
        look(&w, json!({"ref": name}))
            .await
            .has(json!({"state": "none", "sha": sha, "checks": [], "timed_out": false}));
    }
    for name in ["mai", &"a".repeat(40)] {
        w.failed("wait_for_checks", json!({"ref": name}), "not_found").await.says("no branch, tag or commit");
    }
    for arguments in [json!({}), json!({"index": 1, "ref": "main"})] {
        w.refused("wait_for_checks", arguments, "validation_failed").await.says("not both");
    }
}

async fn a_required_check_that_never_reported_is_pending(w: World) {
    let pull = w.pull("topic").await;
    require(&w, &["test*"]).await;
    w.status(&pull.sha, "lint", "success").await;
    let asked = json!({"index": pull.number, "expect": ["LINT", "docs"]});
    look(&w, asked.clone()).await.has(json!({"state": "pending", "missing_required": ["test*", "docs"]}));

    w.status(&pull.sha, "test / unit", "success").await;
    w.status(&pull.sha, "docs", "success").await;
    look(&w, asked).await.has(json!({"state": "success", "missing_required": [], "checks": [
        {"context": "docs", "required": null}, {"context": "lint"}, {"context": "test / unit", "required": true},
    ]}));
}

async fn a_push_is_not_held_to_pull_request_checks(w: World) {
    let sha = bare_commit(&w, "one").await;
    require(&w, &["ci / test (pull_request)", "lint"]).await;
    w.status(&sha, "ci / test (push)", "success").await;
    look(&w, json!({"ref": "main"})).await.has(json!({"state": "pending", "missing_required": ["lint"]}));
}

async fn a_failure_on_a_later_page_counts(w: World) {
    let sha = bare_commit(&w, "one").await;
    w.status(&sha, "oldest", "failure").await;
    for number in 0..50 {
        w.status(&sha, &format!("check {number}"), "success").await;
    }
    let answer = look(&w, json!({"ref": sha})).await;
    answer.has(json!({"state": "failure"}));
    assert_eq!(answer["checks"][0]["context"], "oldest");
    assert_eq!(answer["checks"].as_array().unwrap().len(), 51);
}

async fn a_warning_hides_no_pending_check(w: World) {
    let sha = bare_commit(&w, "one").await;
    w.status(&sha, "audit", "warning").await;
    w.status(&sha, "test", "pending").await;
    look(&w, json!({"ref": sha})).await.has(json!({"state": "pending"}));
    w.status(&sha, "test", "success").await;
    look(&w, json!({"ref": sha})).await.has(json!({"state": "failure"}));
}

async fn follows_a_run_to_its_end(w: World) {
    let w = quick(&w);
    let sha = w.workflow("main", &["lint", "test"]).await;
    w.run_job("success", "fine").await;
    let (answer, ()) = tokio::join!(w.ok("wait_for_checks", json!({"ref": "main"})), async {
        after_looks(&w, 2).await;
        w.run_job("success", "fine").await;
    });
    answer.has(json!({"state": "success", "sha": sha, "timed_out": false, "checks": [
        {"context": "ci / lint (push)", "state": "success"}, {"context": "ci / test (push)", "state": "success"},
    ]}));
}

async fn a_cancelled_job_fails(w: World) {
    w.workflow("main", &["test"]).await;
    w.run_job("cancelled", "").await;
    quick(&w).ok("wait_for_checks", json!({"ref": "main"})).await.has(json!({"state": "failure"}));
}

async fn a_job_that_appears_late_is_not_missed(w: World) {
    let w = w.with("POLL_MS", 20).with("SETTLE_MS", 600_000);
    let sha = bare_commit(&w, "one").await;
    w.status(&sha, "plan", "success").await;
    let now = json!({"ref": sha, "wait_seconds": 0});
    w.ok("wait_for_checks", now.clone()).await.has(json!({"state": "pending"})).notes("may yet appear");
    let (answer, ()) = tokio::join!(w.ok("wait_for_checks", json!({"ref": sha})), async {
        after_looks(&w, 2).await;
        w.status(&sha, "matrix", "failure").await;
    });
    answer.has(json!({"state": "failure"}));

    // Only the server's clock has moved.
    w.status(&sha, "matrix", "success").await;
    w.fake().advance(Duration::from_secs(600));
    w.ok("wait_for_checks", now).await.has(json!({"state": "success"}));
}

async fn a_new_pull_request_is_not_green_on_its_pushes_checks(w: World) {
    let w = w.with("SETTLE_MS", 600_000);
    let sha = w.commit("topic", &[("topic.txt", "one")]).await;
    w.status(&sha, "ci / lint (push)", "success").await;
    w.fake().advance(Duration::from_secs(600));
    w.post("pulls", json!({"head": "topic", "base": "main", "title": "Topic"})).await;
    w.ok("wait_for_checks", json!({"ref": "topic", "wait_seconds": 0}))
        .await
        .has(json!({"state": "success"}));
    w.ok("wait_for_checks", json!({"index": 1, "wait_seconds": 0})).await.has(json!({"state": "pending"}));
}

async fn a_head_that_moved_is_followed(w: World) {
    let w = quick(&w);
    let pull = w.pull("topic").await;
    w.status(&pull.sha, "test", "pending").await;
    let (answer, newer) = tokio::join!(w.ok("wait_for_checks", json!({"index": pull.number})), async {
        after_looks(&w, 1).await;
        let newer = w.push_to(&pull, &[("topic.txt", "broken")]).await;
        w.status(&newer, "test", "failure").await;
        w.status(&pull.sha, "test", "success").await;
        newer
    });
    answer.has(json!({"state": "failure", "sha": newer})).notes("head moved");
}

async fn a_run_that_posts_no_status_counts(w: World) {
    w.workflow("main", &["test"]).await;
    w.run_job("success", "fine").await;
    w.post("actions/workflows/ci.yml/dispatches", json!({"ref": "main"})).await;
    look(&w, json!({"ref": "main"})).await.has(json!({"state": "pending"}));
    w.run_job("failure", "boom").await;
    look(&w, json!({"ref": "main"}))
        .await
        .has(json!({"state": "failure"}))
        .says("ci.yml (workflow_dispatch)");
}

async fn a_success_with_nothing_to_go_by_says_so(w: World) {
    let sha = bare_commit(&w, "one").await;
    w.status(&sha, "test", "success").await;
    look(&w, json!({"ref": sha})).await.has(json!({"state": "success"})).notes("later jobs may still appear");
    look(&w, json!({"ref": sha, "expect": ["test"]})).await.is(json!({"notes": null}));
}

async fn waiters_share_polls_only_with_their_own_credential(w: World) {
    let w = w.with("POLL_MS", 400);
    let sha = bare_commit(&w, "one").await;
    w.status(&sha, "test", "pending").await;
    let other = w.by(&w.reader);
    let callers = std::iter::repeat_n(&w, 20).chain([&other]);
    join_all(callers.map(|caller| caller.ok("wait_for_checks", json!({"ref": sha, "wait_seconds": 2}))))
        .await;

    let sent = w.tap.since(0);
    let looks = |token: &str| {
        sent.iter()
            .filter(|sent| sent.target.contains("/status?") && sent.authorization.ends_with(token))
            .count()
    };
    // Alone, each would look six times. A first and a last look must be a waiter's own to be fresh.
    assert!(looks(&w.writer.token) <= 2 * 20 + 6, "{} looks", looks(&w.writer.token));
    assert!(looks(&w.reader.token) >= 2);
}

async fn a_wait_ends_before_the_deadline(w: World) {
    let sha = bare_commit(&w, "one").await;
    w.status(&sha, "test", "pending").await;
    tokio::time::pause();
    let mut looks = 0;
    w.tap.inject(move |sent| {
        looks += usize::from(sent.path().ends_with("/status"));
        (looks > 3).then_some(Fault::Hang)
    });
    let answer = w.ok("wait_for_checks", json!({"ref": sha, "wait_seconds": 3600})).await;
    answer.has(json!({"state": "pending", "timed_out": true})).notes("ended early");
}
