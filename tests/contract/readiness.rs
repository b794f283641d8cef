//! Each verdict is held against a merge that is sent straight to the server.

use http::Method;

use super::merges::merge;
use crate::support::*;

scenarios!(
    [v11, v17, real]:
    an_unprotected_branch_is_ready_whatever_its_checks_and_reviews,
    a_draft_a_closed_and_an_archived_pull_request,
    a_conflict,
    a_head_that_is_behind,
    required_checks,
    a_warning_stops_only_forgejo,
    checks_required_with_none_named,
    approvals_and_stale_approvals,
    requested_changes_and_awaited_reviews,
    an_open_dependency,
    who_may_merge_and_what,
);
scenarios!([real]: a_head_that_the_base_already_has);
scenarios!(a_refused_merge_names_every_blocker);

/// What an ordinary writer, who cannot read the whole rule, is told.
#[derive(Clone, Copy)]
enum Writer {
    SeesIt,
    Unsure(&'static str),
}

async fn protect(w: &World, mut rule: Value) {
    (rule["rule_name"], rule["enable_push"]) = (json!("main"), json!(true));
    w.post("branch_protections", rule).await;
}

async fn review(w: &World, user: &User, event: &str) {
    let head = w.get("pulls/1").await["head"]["sha"].take();
    w.by(user).post("pulls/1/reviews", json!({"event": event, "body": "Read", "commit_id": head})).await;
}

async fn server_merges(w: &World, user: &User) -> bool {
    w.by(user).rest(Method::POST, "pulls/1/merge", json!({"Do": "merge"})).await.0.is_success()
}

async fn readiness(w: &World, user: &User) -> Answer {
    w.by(user).ok("get_merge_readiness", json!({"index": 1})).await
}

async fn is_blocked(w: &World, kinds: &[&str], writer: Writer) {
    let blockers: Vec<_> = kinds.iter().map(|kind| json!({"kind": kind})).collect();
    let blocked = json!({"verdict": "blocked", "blockers": blockers});
    readiness(w, &w.admin).await.has(blocked.clone());
    let told = readiness(w, &w.writer).await;
    match writer {
        Writer::SeesIt => told.has(blocked),
        Writer::Unsure(rule) => told.has(json!({"verdict": "unknown"})).says(rule),
    };
    for user in [&w.admin, &w.writer] {
        assert!(!server_merges(w, user).await, "{} could merge despite {kinds:?}", user.login);
    }
}

async fn is_ready(w: &World) {
    w.mergeable(1).await;
    readiness(w, &w.admin).await.has(json!({"verdict": "ready", "blockers": [], "unknown": []}));
    let verdict = if w.get("branches/main").await["protected"] == true { "unknown" } else { "ready" };
    readiness(w, &w.writer).await.has(json!({"verdict": verdict, "blockers": []}));
    assert!(server_merges(w, &w.writer).await, "the server refused a merge that was ready");
}

async fn an_unprotected_branch_is_ready_whatever_its_checks_and_reviews(w: World) {
    let pull = w.pull("topic").await;
    w.status(&pull.sha, "lint", "failure").await;
    review(&w, &w.writer, "REQUEST_CHANGES").await;
    w.commit("main", &[("other.txt", "x")]).await;
    readiness(&w, &w.writer).await.has(json!({"head_sha": pull.sha, "checks": "failure"})).says("squash");
    is_ready(&w).await;
    is_blocked(&w, &["closed"], Writer::SeesIt).await;
}

async fn a_draft_a_closed_and_an_archived_pull_request(w: World) {
    w.pull("topic").await;
    w.patch("pulls/1", json!({"title": "WIP: soon"})).await;
    is_blocked(&w, &["draft"], Writer::SeesIt).await;
    w.patch("pulls/1", json!({"title": "Now", "state": "closed"})).await;
    is_blocked(&w, &["closed"], Writer::SeesIt).await;
    w.patch("pulls/1", json!({"state": "open"})).await;
    w.mergeable(1).await;
    w.patch("", json!({"archived": true})).await;
    is_blocked(&w, &["permission"], Writer::SeesIt).await;
}

async fn a_head_that_the_base_already_has(w: World) {
    w.pull("topic").await;
    w.post("branches", json!({"new_branch_name": "twin", "old_ref_name": "topic"})).await;
    let twin = w.post("pulls", json!({"head": "twin", "base": "main", "title": "The same"})).await;
    w.land(number(&twin["number"]), "merge").await;
    let is_taken_in = |pull: Value| (pull["merge_base"] == pull["head"]["sha"]).then_some(());
    eventually("the conflict check", async || is_taken_in(w.get("pulls/1").await)).await;
    let told = readiness(&w, &w.admin).await;
    assert!(told["verdict"] == "blocked" && !server_merges(&w, &w.admin).await, "{told}");
}

async fn a_conflict(w: World) {
    w.commit("topic", &[("README.md", "# Shuttle\n")]).await;
    w.commit("main", &[("README.md", "# Probe\n")]).await;
    w.post("pulls", json!({"head": "topic", "base": "main", "title": "Rename"})).await;
    is_blocked(&w.with("TIMEOUT_MS", 5000), &["conflict"], Writer::SeesIt).await;
}

async fn a_head_that_is_behind(w: World) {
    let sha = w.commit("topic", &[("topic.txt", "x")]).await;
    let main = w.commit("main", &[("other.txt", "x")]).await;
    w.post("pulls", json!({"head": "topic", "base": "main", "title": "Late"})).await;
    protect(&w, json!({"block_on_outdated_branch": true})).await;
    w.mergeable(1).await;
    is_blocked(&w, &["behind"], Writer::Unsure("block_on_outdated_branch")).await;
    w.ok("update_pull_request_branch", json!({"index": 1, "expected_head_sha": sha})).await;
    eventually("the new base", async || (w.get("pulls/1").await["merge_base"] == main).then_some(())).await;
    is_ready(&w).await;
}

async fn required_checks(w: World) {
    let pull = w.pull("topic").await;
    protect(&w, json!({"enable_status_check": true, "status_check_contexts": ["ci / *", "test"]})).await;
    w.mergeable(1).await;
    w.status(&pull.sha, "ci / lint (push)", "success").await;
    is_blocked(&w, &["check_missing"], Writer::SeesIt).await;
    w.status(&pull.sha, "test", "pending").await;
    is_blocked(&w, &["check_pending"], Writer::SeesIt).await;
    for state in ["failure", "error"] {
        w.status(&pull.sha, "test", state).await;
        is_blocked(&w, &["check_failed"], Writer::SeesIt).await;
    }
    w.status(&pull.sha, "test", "success").await;
    w.status(&pull.sha, "optional", "failure").await;
    is_ready(&w).await;
}

async fn a_warning_stops_only_forgejo(w: World) {
    let pull = w.pull("topic").await;
    protect(&w, json!({"enable_status_check": true, "status_check_contexts": ["lint"]})).await;
    w.status(&pull.sha, "lint", "warning").await;
    w.mergeable(1).await;
    match w.forgejo {
        Some(_) => is_blocked(&w, &["check_failed"], Writer::SeesIt).await,
        None => is_ready(&w).await,
    }
}

async fn checks_required_with_none_named(w: World) {
    let pull = w.pull("topic").await;
    protect(&w, json!({"enable_status_check": true})).await;
    w.mergeable(1).await;
    is_blocked(&w, &["check_missing"], Writer::SeesIt).await;
    w.status(&pull.sha, "any/thing", "failure").await;
    is_blocked(&w, &["check_failed"], Writer::SeesIt).await;
    w.status(&pull.sha, "any/thing", "success").await;
    is_ready(&w).await;
}

async fn approvals_and_stale_approvals(w: World) {
    let pull = w.pull("topic").await;
    protect(&w, json!({"required_approvals": 1, "ignore_stale_approvals": true})).await;
    review(&w, &w.reader, "APPROVED").await;
    w.mergeable(1).await;
    is_blocked(&w, &["approvals"], Writer::SeesIt).await;
    review(&w, &w.writer, "APPROVED").await;
    w.push_to(&pull, &[("more.txt", "unreviewed")]).await;
    eventually("a stale review", async || (w.get("pulls/1/reviews").await[1]["stale"] == true).then_some(()))
        .await;
    w.mergeable(1).await;
    is_blocked(&w, &["approvals"], Writer::Unsure("ignore_stale_approvals")).await;
    review(&w, &w.writer, "APPROVED").await;
    readiness(&w, &w.admin).await.has(json!({"approvals": {"required": 1, "approved_by": [w.writer.login]}}));
    is_ready(&w).await;
}

async fn requested_changes_and_awaited_reviews(w: World) {
    w.pull("topic").await;
    protect(&w, json!({"block_on_rejected_reviews": true, "block_on_official_review_requests": true})).await;
    w.post("pulls/1/requested_reviewers", json!({"reviewers": [w.writer.login]})).await;
    w.mergeable(1).await;
    is_blocked(&w, &["approvals"], Writer::Unsure("block_on_official_review_requests")).await;
    review(&w, &w.writer, "REQUEST_CHANGES").await;
    is_blocked(&w, &["changes_requested"], Writer::Unsure("block_on_rejected_reviews")).await;
    review(&w, &w.writer, "APPROVED").await;
    is_ready(&w).await;
}

async fn an_open_dependency(w: World) {
    let pull = w.pull("topic").await;
    let issue = w.issue("First").await;
    w.post("issues/1/dependencies", json!({"owner": w.org, "repo": w.repo, "index": issue})).await;
    w.mergeable(1).await;
    is_blocked(&w, &["dependency"], Writer::SeesIt).await;
    w.failed("merge_pull_request", merge(&w, &pull, "merge"), "conflict").await.says("#2").wrote_nothing();
    let no_issues = w.scoped(&w.admin, &["write:repository"]).await;
    readiness(&w, &no_issues).await.has(json!({"verdict": "unknown"})).says("read:issue");
    w.patch("issues/2", json!({"state": "closed"})).await;
    is_ready(&w).await;
}

async fn who_may_merge_and_what(w: World) {
    w.commit("main", &[("locked.txt", "x")]).await;
    protect(&w, json!({"protected_file_patterns": "docs/**;*.TXT"})).await;
    w.pull("topic").await;
    w.mergeable(1).await;
    is_blocked(&w, &["permission"], Writer::Unsure("protected_file_patterns")).await;

    let rule = json!({"protected_file_patterns": "", "enable_merge_whitelist": true, "merge_whitelist_usernames": []});
    w.patch("branch_protections/main", rule).await;
    w.mergeable(1).await;
    is_blocked(&w, &["permission"], Writer::SeesIt).await;
    w.patch(
        "branch_protections/main",
        json!({"enable_merge_whitelist": false, "require_signed_commits": true}),
    )
    .await;
    w.mergeable(1).await;
    readiness(&w, &w.admin).await.has(json!({"verdict": "unknown"})).says("require_signed_commits");
    readiness(&w, &w.reader).await.has(json!({"verdict": "blocked", "blockers": [{"kind": "permission"}]}));
}

async fn a_refused_merge_names_every_blocker(w: World) {
    let pull = w.pull("topic").await;
    w.commit("main", &[("other.txt", "x")]).await;
    w.patch("", json!({"has_pull_requests": true, "allow_fast_forward_only_merge": true})).await;
    let rule = json!({"required_approvals": 2, "enable_status_check": true, "status_check_contexts": ["lint", "test"]});
    protect(&w, rule).await;
    w.status(&pull.sha, "lint", "failure").await;
    w.mergeable(1).await;

    let report = readiness(&w, &w.writer).await;
    report.has(
        json!({"blockers": [{"kind": "check_failed"}, {"kind": "check_missing"}, {"kind": "approvals"}]}),
    );
    assert!(!report.text.contains("fast-forward-only"), "{report}");
    for method in ["merge", "fast-forward-only"] {
        let refused = w.failed("merge_pull_request", merge(&w, &pull, method), "conflict").await;
        refused.is(json!({"evidence": {"blockers": report["blockers"]}})).says("0 of 2 approvals");
    }
}
