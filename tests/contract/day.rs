//! A maintainer's eight everyday jobs, from start to end, with what they cost in calls and in text.

use std::cell::Cell;

use super::merges::merge;
use crate::support::*;

scenarios!([v11, v15, v16, v17, real]: eight_jobs_fit_in_22_calls_and_70_kb);

const CHECK: &str = "ci / test (push)";

struct Day {
    w: World,
    calls: Cell<usize>,
    bytes: Cell<usize>,
}

impl Day {
    async fn ok(&self, tool: &str, arguments: Value) -> Answer {
        let answer = self.w.ok(tool, arguments).await;
        self.calls.set(self.calls.get() + 1);
        self.bytes.set(self.bytes.get() + answer.text.len());
        println!("{tool}: {} bytes", answer.text.len());
        answer
    }
}

async fn eight_jobs_fit_in_22_calls_and_70_kb(w: World) {
    let (issue, pull) = seed(&w).await;
    let day = Day { w: w.with("POLL_MS", 20).with("SETTLE_MS", 0), calls: Cell::new(0), bytes: Cell::new(0) };
    triage(&day, issue).await;
    review(&day, &pull).await;
    say_why_it_cannot_merge(&day, &pull).await;
    let fix = change_one_line(&day).await;
    find_why_ci_failed(&day, &pull).await;
    release(&day, fix).await;
    list_my_work(&day, &pull).await;
    find_a_function(&day).await;

    let (calls, bytes) = (day.calls.get(), day.bytes.get());
    println!("In all: {calls} calls, {bytes} bytes");
    assert!(calls <= 22 && bytes <= 70_000, "{calls} calls, {bytes} bytes");
}

fn engine() -> String {
    let line = |at: usize| match at {
        200 => "pub fn ignite(stage: u32) -> Thrust {\n".to_owned(),
        _ => format!("    let thrust_{at} = burn(fuel, {at});\n"),
    };
    (1..=2000).map(line).collect()
}

/// 60 labelled issues, a 2,000-line file, a protected `main`, and a reviewed 12-file pull request whose CI failed.
async fn seed(w: &World) -> (u64, Pull) {
    let labels = [w.label("bug").await, w.label("enhancement").await, w.label("triaged").await];
    let mut issue = 0;
    for at in 1..=60 {
        let (title, body) =
            (format!("Stage {at} loses pressure after ignition"), "It drops to zero. ".repeat(20));
        issue = w.issue_with(json!({"title": title, "body": body, "labels": [labels[at % 2]]})).await;
    }
    for at in 1..=5 {
        w.by(&w.reader)
            .comment(issue, &format!("Seen again on flight {at}, at the same height as before."))
            .await;
    }
    w.commit("main", &[("README.md", "# Rocket\n"), ("src/engine.rs", &engine())]).await;
    w.post("releases", json!({"tag_name": "v1.0"})).await;
    w.workflow("main", &["test"]).await;
    w.run_job("success", "ok").await;

    let part = |part: usize| {
        (1..=66)
            .map(|at| format!("pub const PART_{part:02}_LIMIT_{at:02}: u32 = 1000;\n"))
            .collect::<String>()
    };
    let files: Vec<(String, String)> =
        (1..=12).map(|at| (format!("src/part_{at:02}.rs"), part(at) + &"// Checked\n".repeat(18))).collect();
    let pull =
        w.pull_with("parts", &files.iter().map(|(path, text)| (&**path, text)).collect::<Vec<_>>()).await;
    let build = |steps: std::ops::Range<u32>| {
        steps.map(|at| format!("   Compiling crate-{at}\n")).collect::<String>()
    };
    finish_ci(
        w,
        &pull.sha,
        "failure",
        &(build(0..300) + "error[E0308]: mismatched types\n" + &build(300..600)),
    )
    .await;
    for (user, line) in [(&w.reader, 3), (&w.reader, 9), (&w.admin, 3)] {
        let comments =
            json!([{"path": "src/part_01.rs", "new_position": line, "body": "Is this limit measured?"}]);
        let review = json!({"event": "COMMENT", "body": "A question", "comments": comments});
        w.by(user).post(&format!("pulls/{}/reviews", pull.number), review).await;
    }
    w.patch(&format!("issues/{}", pull.number), json!({"assignees": [w.writer.login]})).await;
    let rule = json!({"rule_name": "main", "required_approvals": 1, "enable_status_check": true, "status_check_contexts": [CHECK]});
    w.post("branch_protections", rule).await;
    w.mergeable(pull.number).await;
    let lander = w.repository("lander", json!({})).await;
    lander.issue_with(json!({"title": "Legs bend", "assignees": [w.writer.login]})).await;
    (issue, pull)
}

async fn finish_ci(w: &World, sha: &str, result: &str, log: &str) {
    eventually("the run", async || w.get(&format!("statuses/{sha}")).await.get(0).cloned()).await;
    w.run_job(result, log).await;
}

async fn triage(day: &Day, index: u64) {
    let me = &day.w.writer.login;
    day.ok("list_issues", json!({})).await.has(json!({"count": 25, "total": 60}));
    let thread = day.ok("get_issue", json!({"index": index, "include": ["comments"]})).await;
    thread.has(json!({"comments": {"count": 5}}));
    let change = json!({"index": index, "add_labels": ["triaged"], "assignees": [me], "comment": "Fixed", "state": "closed"});
    day.ok("update_issue", change).await;
    let stored = json!({"state": "closed", "labels": [{}, {"name": "triaged"}], "assignees": [{"login": me}], "comments": 6});
    day.w.holds(&format!("issues/{index}"), stored).await;
}

async fn review(day: &Day, pull: &Pull) {
    let index = pull.number;
    let read = day.ok("get_pull_request", json!({"index": index, "include": ["comments", "reviews"]})).await;
    let diff = day.ok("get_pull_request_diff", json!({"index": index})).await;
    let whole = day.w.get(&format!("pulls/{index}.diff")).await;
    assert!(
        diff["diff"] == whole && string(&whole).len() >= 35_000,
        "{} bytes: {diff}",
        string(&whole).len()
    );
    let threads = day.ok("list_review_threads", json!({"index": index})).await;
    threads.has(json!({"items": [{"line": 3, "comments": [{}, {}]}, {"line": 9, "comments": [{}]}]}));
    let comments =
        [2, 7].map(|part| json!({"path": format!("src/part_{part:02}.rs"), "line": 5, "body": "Too high"}));
    let verdict = json!({
        "index": index, "expected_head_sha": read["head"]["sha"], "event": "REQUEST_CHANGES", "body": "Lower these",
        "comments": comments,
    });
    day.ok("create_review", verdict).await;
}

async fn say_why_it_cannot_merge(day: &Day, pull: &Pull) {
    let blocked =
        json!({"verdict": "blocked", "blockers": [{"kind": "check_failed"}, {"kind": "approvals"}]});
    day.ok("get_merge_readiness", json!({"index": pull.number}))
        .await
        .has(blocked)
        .says("Changes are requested");
}

async fn change_one_line(day: &Day) -> u64 {
    let (w, edit) = (&day.w, json!({"old": "burn(fuel, 1500)", "new": "burn(fuel, 1499)"}));
    let files = json!([{"path": "src/engine.rs", "edits": [edit]}]);
    let made = day
        .ok(
            "commit_files",
            json!({"branch": "main", "new_branch": "trim", "message": "Trim", "files": files}),
        )
        .await;
    let opened = json!({"head": "trim", "base": "main", "title": "Trim the burn", "add_labels": ["bug"]});
    let opened = day.ok("create_pull_request", opened).await;
    let pull = Pull { number: number(&opened["number"]), sha: string(&made["commit_sha"]) };
    w.post(&format!("pulls/{}/reviews", pull.number), json!({"event": "APPROVED"})).await;
    finish_ci(w, &pull.sha, "success", "ok").await;
    day.ok("wait_for_checks", json!({"index": pull.number})).await.has(json!({"state": "success"}));
    w.mergeable(pull.number).await;
    day.ok("merge_pull_request", merge(w, &pull, "squash")).await;
    let expected = engine().replace("burn(fuel, 1500)", "burn(fuel, 1499)");
    assert!(w.get("raw/src/engine.rs?ref=main").await == expected, "main holds something else");
    pull.number
}

async fn find_why_ci_failed(day: &Day, pull: &Pull) {
    let failures = day.ok("get_ci_failures", json!({"index": pull.number})).await;
    failures.has(json!({"failures": [{"context": CHECK}]})).says("error[E0308]: mismatched types");
}

async fn release(day: &Day, fix: u64) {
    let notes = day.ok("generate_release_notes", json!({})).await;
    notes.says(&format!("## bug\n\n- Trim the burn (#{fix})"));
    day.ok(
        "create_release",
        json!({"tag": "v1.1", "target": notes["target_sha"], "body": notes["markdown"]}),
    )
    .await;
    day.w.holds("releases/tags/v1.1", json!({"body": notes["markdown"], "draft": false})).await;
}

async fn list_my_work(day: &Day, pull: &Pull) {
    day.ok("list_my_work", json!({"owner": null})).await.lists("number", json!([1, pull.number]));
}

async fn find_a_function(day: &Day) {
    day.ok("list_tree", json!({"depth": 3})).await.says("src/engine.rs");
    let found = day.ok("search_code", json!({"query": "fn ignite"})).await;
    found.has(json!({"complete": true, "matches": [{"path": "src/engine.rs", "line": 200}]}));
    let lines =
        day.ok("get_file", json!({"path": "src/engine.rs", "start_line": 200, "end_line": 260})).await;
    assert_eq!(lines["content"], engine().split_inclusive('\n').skip(199).take(61).collect::<String>());
}
