use crate::support::*;

scenarios!(
    merges_by_every_method_and_keeps_the_branch,
    a_moved_head_is_not_merged,
    a_draft_or_closed_pull_request_says_why,
    a_conflict_says_why,
    protection_is_never_overridden,
);
scenarios!([v11, v17]: a_head_that_moves_after_the_preflight_is_not_merged);

pub fn merge(w: &World, pull: &Pull, method: &str) -> Value {
    let confirm = format!("merge pull request {}#{} at {}", w.slug(), pull.number, pull.sha);
    json!({"index": pull.number, "expected_head_sha": pull.sha, "method": method, "confirm": confirm})
}

/// The merge fails, with these words, and the pull request stays unmerged.
async fn is_blocked(w: &World, pull: &Pull, why: &str) {
    w.call("merge_pull_request", merge(w, pull, "merge")).await.is(json!({"outcome": "failed"})).says(why);
    w.holds(&format!("pulls/{}", pull.number), json!({"merged": false})).await;
}

async fn merges_by_every_method_and_keeps_the_branch(w: World) {
    w.patch("", json!({"has_pull_requests": true, "allow_fast_forward_only_merge": true})).await;
    for method in ["merge", "rebase", "rebase-merge", "squash", "fast-forward-only"] {
        let pull = w.pull(method).await;
        w.mergeable(pull.number).await;
        let merged = w.ok("merge_pull_request", merge(&w, &pull, method)).await;
        let main = &w.get("branches/main").await["commit"]["id"];
        merged.has(json!({"number": pull.number, "merged": true, "merge_commit_sha": main}));

        let guarded = json!({"Do": method, "head_commit_id": pull.sha});
        assert!(matches!(merged.writes()[..], [sent] if fits(&sent.body, &guarded)), "{merged}");
        for flag in ["force_merge", "merge_when_checks_succeed", "delete_branch_after_merge"] {
            assert_ne!(merged.writes()[0].body[flag], true);
        }
        w.holds(&format!("branches/{method}"), json!({"name": method})).await;
    }
}

async fn a_moved_head_is_not_merged(w: World) {
    let pull = w.pull("topic").await;
    w.push_to(&pull, &[("more.txt", "unreviewed")]).await;
    w.failed("merge_pull_request", merge(&w, &pull, "merge"), "conflict").await.wrote_nothing();
}

async fn a_head_that_moves_after_the_preflight_is_not_merged(w: World) {
    let pull = w.pull("topic").await;
    let mut before = Some(w.get("pulls/1").await.to_string());
    w.push_to(&pull, &[("more.txt", "unreviewed")]).await;
    w.tap.inject(move |sent| {
        before
            .take_if(|_| sent.path().ends_with("/pulls/1"))
            .map(|body| Fault::Answer(200, Vec::new(), body.into()))
    });
    w.failed("merge_pull_request", merge(&w, &pull, "merge"), "conflict")
        .await
        .is(json!({"http_status": 409}));
    w.holds("pulls/1", json!({"merged": false})).await;
}

async fn a_draft_or_closed_pull_request_says_why(w: World) {
    let pull = w.pull("topic").await;
    w.patch("pulls/1", json!({"title": "WIP: not yet"})).await;
    is_blocked(&w, &pull, "draft").await;
    w.patch("pulls/1", json!({"title": "Never", "state": "closed"})).await;
    is_blocked(&w, &pull, "closed").await;
}

async fn a_conflict_says_why(w: World) {
    let sha = w.commit("topic", &[("README.md", "# Shuttle\n")]).await;
    w.commit("main", &[("README.md", "# Probe\n")]).await;
    w.post("pulls", json!({"head": "topic", "base": "main", "title": "Rename"})).await;
    is_blocked(&w, &Pull { number: 1, sha }, "conflict").await;
}

async fn protection_is_never_overridden(w: World) {
    let pull = w.pull("topic").await;
    w.post("branch_protections", json!({"rule_name": "main", "required_approvals": 1})).await;
    w.mergeable(pull.number).await;
    is_blocked(&w.by(&w.admin), &pull, "approv").await;
    let reader = w.by(&w.reader).call("merge_pull_request", merge(&w, &pull, "merge")).await;
    reader.is(json!({"outcome": "failed"}));

    w.by(&w.writer).post("pulls/1/reviews", json!({"event": "APPROVED", "body": "Fine"})).await;
    w.ok("merge_pull_request", merge(&w, &pull, "squash")).await;
}
