//! The measurement behind `docs/boards.md`. A real server's pages are far heavier than the fake's.

use crate::support::*;

const MOST_MEMORY: u64 = 40_000_000;

#[tokio::test]
#[ignore = "run by benches/run memory"]
async fn measure_a_board_of_a_thousand_cards() {
    let w = World::new(Backend::Real, Via::Library).await.private_with(0).await.with("TIMEOUT_MS", 120_000);
    let (labels, assignees) = ([w.label("bug").await], [&w.writer.login]);
    for number in 1..=1000 {
        let (title, body) =
            (format!("Check the valve of tank {number}"), "It hisses under load. ".repeat(20));
        w.issue_with(json!({"title": title, "body": body, "labels": labels, "assignees": assignees})).await;
    }
    let board = w.board(&(1..=1000).collect::<Vec<_>>()).await;

    let mut host = w.with("URL", loopback::mount(w.tap.clone()).await).host().await;
    host.call("get_board_status", json!({})).await.has(json!({"authenticated": true}));
    let (idle, start, mut calls, mut largest, mut offset) =
        (host.peak_memory(), w.tap.count(), 0, 0, json!(0));
    while !offset.is_null() {
        let arguments = board.with(json!({"owner": w.org, "repo": w.repo, "limit": 200, "offset": offset}));
        let part = host.call("get_project", arguments).await;
        part.has(json!({"total": 1000, "error_count": 0}));
        (calls, offset) = (calls + 1, part["next_offset"].clone());
        largest = largest.max(part.text.len()).max(part.envelope.to_string().len());
    }
    let requests = w.tap.since(start);
    let page = requests.iter().map(|sent| sent.reply.as_ref().unwrap().1.len()).max().unwrap();
    let peak = host.peak_memory();
    println!(
        "{calls} calls, {} requests, a page of {page} bytes, results of up to {largest} bytes",
        requests.len()
    );
    println!("peak memory: {idle} bytes once signed in, {peak} bytes after reading");
    assert!(largest <= 40_960 && peak < MOST_MEMORY);
}
