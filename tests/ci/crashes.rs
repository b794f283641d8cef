//! Two processes on one store, each killed again and again.

use std::collections::BTreeMap;
use std::time::Duration;

use nix::sys::signal::Signal;

use super::{bare_commit, on_both_stores, quick};
use crate::support::*;

on_both_stores!(across_200_kills_each_watch_ends_in_exactly_one_event);

const KILLS_EACH: usize = 100;

/// Starts watches, cancels some and reads events until it is killed. Gives every `data` that it was told.
async fn live_and_die(w: &World, sha: &str, mut seed: u64) -> Vec<Value> {
    let start = json!({"owner": w.org, "repo": w.repo, "ref": sha});
    let mut told = Vec::new();
    for _ in 0..KILLS_EACH {
        let mut host = w.host().await;
        let began = tokio::time::Instant::now();
        let started = host.call("watch_start", start.clone()).await;
        told.push(started.is(json!({"outcome": "accepted"})).envelope["data"].clone());
        let cancel = json!({"watch_id": started["watch_id"]});
        // In step with how long a call takes here, so that kills land inside the work on any machine.
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let lifetime = began.elapsed().min(Duration::from_millis(100)).mul_f64((seed >> 54) as f64 / 700.0);
        for (name, arguments) in
            [("watch_start", &start), ("watch_cancel", &cancel), ("cicd_events", &json!({}))]
        {
            host.begin("tools/call", json!({"name": name, "arguments": arguments})).await;
        }
        tokio::time::sleep(lifetime).await;
        host.signal(Signal::SIGKILL);
        while let Some(mut reply) = host.next().await {
            assert_ne!(reply["result"]["isError"], true, "{reply}");
            told.push(reply["result"]["structuredContent"]["data"].take());
        }
        host.exit().await;
    }
    told
}

async fn across_200_kills_each_watch_ends_in_exactly_one_event(w: World) {
    let w = quick(&w).with("TOOLSETS", "ci");
    let sha = bare_commit(&w, "one").await;
    w.status(&sha, "test", "failure").await;
    let (one, other) = tokio::join!(live_and_die(&w, &sha, 1), live_and_die(&w, &sha, 2));

    let (mut events, mut after) = (BTreeMap::new(), json!(0));
    loop {
        let page = w.ok("cicd_events", json!({"after": after, "wait_seconds": 20})).await;
        if page["events"] == json!([]) {
            page.has(json!({"open_watches": 0}));
            break;
        }
        for event in page["events"].as_array().unwrap() {
            assert_eq!(events.insert(number(&event["watch_id"]), event.clone()), None, "a second event");
        }
        after = page["cursor"].clone();
    }
    // Watch ids have no gaps, so this also finds the watches whose `accepted` never arrived.
    assert!(events.len() >= 2 * KILLS_EACH && events.keys().copied().eq(1..=events.len() as u64));
    let mut handed_out = Vec::new();
    for data in one.iter().chain(&other) {
        let fresh = data["events"].as_array().cloned().unwrap_or_default();
        handed_out.extend(fresh.iter().map(|event| number(&event["id"])));
        for told in fresh.iter().chain([data]).filter(|told| told["watch_id"].is_u64()) {
            assert!(fits(&events[&number(&told["watch_id"])], told), "{told} was told, and then changed");
        }
    }
    handed_out.sort_unstable();
    assert!(handed_out.array_windows().all(|[a, b]| a != b), "an event was new twice");
}
