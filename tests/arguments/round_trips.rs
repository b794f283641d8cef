//! Every read takes one round trip, or is listed here. The product has signed in, and knows the server's version.

use super::*;

/// The tools that take more, with how many for each of their calls in `calls.json`, and why.
const LONGER: &[(&str, &[usize], &str)] = &[
    ("wait_for_checks", &[2, 2], "The commit, then its checks"),
    ("watch_start", &[1, 2], "A pull request names the base, whose required checks are read next"),
    ("get_ci_failures", &[4, 2, 2], "The commit, its runs, the jobs of those that failed, their logs"),
    ("get_job_log", &[1, 3], "A link has no ids, so its run and then its job are looked up"),
    ("get_merge_readiness", &[2], "The pull request names the head and the base"),
    ("list_review_threads", &[2, 2], "Inline comments can only be read by review"),
    ("search_code", &[2, 2], "The archive is asked for by commit, so that it fits the tree"),
    ("generate_release_notes", &[2], "Both ends of the range are resolved first"),
];

#[tokio::test(start_paused = true)]
async fn a_read_takes_one_round_trip_unless_it_is_listed() {
    let (stage, tools) = (Stage::new().await, every_tool());
    // No watch falls due between two calls.
    let w = stage.w.with("POLL_MS", 60_000);
    let mut longer = Vec::new();
    // Git's reads make no request.
    for tool in
        tools.as_array().unwrap().iter().filter(|tool| tool["effect"] == "read" && tool["toolset"] != "git")
    {
        let name = string(&tool["name"]);
        let plain = [if name == "watch_cancel" { json!({"watch_id": 1}) } else { json!({}) }];
        let mut trips = Vec::new();
        for call in Some(stage.calls_of(tool)).filter(|calls| !calls.is_empty()).unwrap_or(&plain) {
            w.call(&name, call.clone()).await;
            let (answer, count) = w.tap.round_trips(w.call(&name, call.clone())).await;
            assert!(!answer.is_null(), "the call must succeed\n{answer}");
            trips.push(count);
        }
        if trips.iter().any(|count| *count != 1) {
            longer.push((name, trips));
        }
    }
    let listed: Vec<_> = LONGER.iter().map(|(name, trips, _)| (name.to_string(), trips.to_vec())).collect();
    assert_eq!(longer, listed);
}
