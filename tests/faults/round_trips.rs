//! Requests that do not depend on each other overlap. Each call is counted in a product that has just started.

use super::sweep::Case;
use crate::support::*;

/// Preflight, write and read-back.
const USUAL: usize = 3;

/// The sweep cases that take more, with exactly how many and why.
const LONGER: &[(&str, usize, &str)] = &[
    (
        "triage_issue",
        7,
        "Fields, labels and the comment are steps, and none follows one that did not read back",
    ),
    ("create_pull_request", 5, "Reviewers are a second step, which needs the new number"),
    ("update_pull_request", 5, "Fields and reviewers are steps"),
    ("create_review_reply", 4, "Inline comments can only be read by review, so the reviews are listed first"),
    ("rerun_workflow_run", 5, "Before Forgejo 17 it is a web form, so after the version it signs in"),
    ("create_project_and_sign_in", 6, "It signs in, and only the list of boards tells the new id"),
    ("update_project", 5, "The edit and the state are steps"),
    ("update_column", 7, "The edit, the default and the position are steps"),
    ("add_cards", 5, "Cards join the board, and then move to their column"),
    ("move_cards", 5, "Each column that gains a card is a step"),
];

pub async fn check(name: &str, versions: &[Version], seed: impl AsyncFn(&World) -> Case) {
    let mut most = (0, String::new());
    for version in versions {
        let w = World::new(Backend::Fake(*version), Via::Library).await;
        let case = seed(&w).await;
        let (answer, trips) = w.tap.round_trips(case.call(&w)).await;
        assert!(!answer.is_null(), "the case must succeed\n{answer}");
        most = most.max((trips, answer.to_string()));

        let w = World::new(Backend::Fake(*version), Via::Library).await;
        let answer = seed(&w).await.call_in_single_file(&w).await;
        assert!(!answer.is_null(), "the case must succeed with MAX_CONCURRENCY=1\n{answer}");
    }
    let (trips, answer) = most;
    match LONGER.iter().find(|(case, ..)| *case == name) {
        Some((_, listed, _)) => {
            assert!(trips == *listed && trips > USUAL, "{name} takes {trips}, not {listed}\n{answer}")
        }
        None => assert!((1..=USUAL).contains(&trips), "{name} takes {trips} round trips\n{answer}"),
    }
}

#[test]
fn each_exception_names_a_case() {
    let cases = sources::squeezed("tests/faults");
    for (name, ..) in LONGER {
        assert!(cases.contains(&format!("asyncfn{name}(")), "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_waits_only_for_what_it_needs() {
    let w = World::on_fake().await;
    let first = w.commit("main", &[("src/deep/a.txt", "one\n")]).await;
    w.post("releases", json!({"tag_name": "v1"})).await;
    w.commit("main", &[("b.txt", "two\n")]).await;
    let (pull, bug) = (w.pull("topic").await, w.label("bug").await);
    w.patch("pulls/1", json!({"labels": [bug]})).await;
    w.post("pulls/1/requested_reviewers", json!({"reviewers": ["carol"]})).await;
    let comments = json!([{"path": "topic.txt", "new_position": 1, "body": "Why?"}]);
    w.post("pulls/1/reviews", json!({"event": "COMMENT", "comments": comments})).await;
    w.status(&pull.sha, "ci", "success").await;

    for (tool, arguments, expected) in [
        ("get_pull_request", json!({"index": 1, "include": ["files", "comments", "reviews"]}), 1),
        ("list_labels", json!({}), 1),
        ("list_commit_statuses", json!({"sha": pull.sha}), 1),
        ("list_issue_dependencies", json!({"index": 1}), 1),
        ("list_my_work", json!({}), 1),
        ("search_issues", json!({"labels": ["bug"]}), 1),
        ("list_tree", json!({"ref": "topic", "path": "src/deep", "glob": "*.txt"}), 1),
        ("list_commits", json!({"ref": "topic", "base": "main"}), 1),
        ("get_commit", json!({"ref": first, "include": ["diff"]}), 1),
        // A name is resolved first, so that all parts are of one commit.
        ("get_commit", json!({"ref": "topic", "include": ["diff"]}), 2),
        ("list_commits", json!({"path": "src"}), 2),
        ("search_code", json!({"query": "one"}), 2),
        ("generate_release_notes", json!({"from": "v1"}), 2),
        // These learn from their first reply what else to ask for.
        ("list_review_threads", json!({"index": 1}), 2),
        ("get_merge_readiness", json!({"index": 1}), 3),
        ("generate_release_notes", json!({}), 3),
    ] {
        let (answer, trips) = w.tap.round_trips(w.ok(tool, arguments.clone())).await;
        assert_eq!(trips, expected, "{answer}");
        w.tap.round_trips(w.with("MAX_CONCURRENCY", 1).ok(tool, arguments)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_folder_is_read_ahead_however_long_its_name() {
    let w = World::on_fake().await;
    for length in 20..30 {
        let path = format!("{}/a.txt", "d".repeat(length));
        w.commit("main", &[(&path, "one")]).await;
        let files = json!([{"path": path, "edits": [{"old": "one", "new": "two"}]}]);
        let commit = w.ok("commit_files", json!({"branch": "main", "message": "Two", "files": files}));
        assert_eq!(w.tap.round_trips(commit).await.1, USUAL, "{path}");
    }
}

#[tokio::test(start_paused = true)]
async fn boards_and_failures_take_as_many_in_a_long_list_of_issues() {
    let w = World::on_fake().await.private_with(160).await;
    let (sha, board) = (w.workflow("main", &["test"]).await, w.board(&[]).await);
    w.run_job("failure", "error: boom").await;
    let run_id = w.ok("get_ci_failures", json!({"ref": "main"})).await["failures"][0]["run_id"].clone();

    for (tool, arguments, expected) in [
        ("list_projects", json!({"state": "all"}), 1),
        ("update_project", board.with(json!({"title": "Next"})), USUAL),
        ("add_cards", board.with(json!({"indexes": (1..=25).collect::<Vec<_>>()})), USUAL),
        // A hundred timelines take two rounds.
        ("add_cards", board.with(json!({"indexes": (26..=125).collect::<Vec<_>>()})), 4),
        ("get_project", board.with(json!({"limit": 200})), 2),
        // Each reply has the ids for the next: the commit, its runs, their jobs, the logs.
        ("get_ci_failures", json!({"ref": "main"}), 4),
        ("get_ci_failures", json!({"ref": sha}), 3),
        ("get_ci_failures", json!({"run_id": run_id}), 2),
    ] {
        let (answer, trips) = w.tap.round_trips(w.ok(tool, arguments)).await;
        assert_eq!(trips, expected, "{answer}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_verdict_takes_as_many_for_a_pull_request_as_for_a_branch() {
    let w = World::on_fake().await.with("SETTLE_MS", 0);
    let pull = w.pull("topic").await;
    // The commit and its checks; then its runs, if those pass; then the head again, if there is a verdict.
    for (state, expected) in [("pending", 2), ("failure", 3), ("success", 4)] {
        w.status(&pull.sha, "ci", state).await;
        for arguments in [json!({"index": 1, "wait_seconds": 0}), json!({"ref": "topic", "wait_seconds": 0})]
        {
            let (answer, trips) = w.tap.round_trips(w.restarted().ok("wait_for_checks", arguments)).await;
            assert_eq!(trips, expected, "{}", answer.has(json!({"state": state})));
        }
    }
}

#[tokio::test]
async fn a_new_card_costs_two_requests_or_among_many_one() {
    let w = World::on_fake().await.private_with(160).await;
    let board = w.board(&[]).await;
    // The board, the write and its read-back; a timeline each; and their ids, singly or from three pages.
    for (indexes, expected) in [(1..=10, 3 + 10 + 10), (26..=125, 3 + 100 + 3)] {
        let added = w.ok("add_cards", board.with(json!({"indexes": indexes.collect::<Vec<_>>()}))).await;
        assert_eq!(added.requests.len(), expected, "{added}");
    }
}

#[tokio::test]
async fn a_read_ahead_that_fails_counts_only_where_it_is_needed() {
    let w = World::on_fake().await;
    w.commit("main", &[("a.txt", "one\n")]).await;
    w.post("releases", json!({"tag_name": "v1"})).await;
    w.tap.on("GET", "/pulls", Fault::Reset);
    w.ok("generate_release_notes", json!({})).await.has(json!({"pulls": 0}));
    w.failed("generate_release_notes", json!({"to": "v0"}), "not_found").await.says("v0");
    w.commit("main", &[("b.txt", "two\n")]).await;
    w.failed("generate_release_notes", json!({}), "network_error").await;
}
