//! Junk, writes and then the end of input: each write is answered as it really ended, and `mcp` exits.

use super::{behind_a_proxy, in_repository};
use crate::support::host::Host;
use crate::support::*;

behind_a_proxy!(other_programs_framing, a_last_line_with_no_end, several_writes_with_upstream_hung);

fn create(w: &World, id: u64, title: &str) -> String {
    let params = json!({"name": "create_issue", "arguments": in_repository(w, json!({"title": title}))});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}).to_string()
}

/// Ends the input, and gives each reply's outcome or error code, sorted.
async fn last_words(mut host: Host) -> Vec<String> {
    host.close_input();
    let mut said = Vec::new();
    while let Some(reply) = host.next().await {
        let outcome = reply["result"]["structuredContent"]["outcome"].as_str();
        said.push(outcome.map_or_else(|| reply["error"]["code"].to_string(), str::to_owned));
    }
    assert!(host.exit().await.success());
    said.sort();
    said
}

/// A language server's header, a Windows shell's marks and line ends, a banner in Latin-1, and a batch.
async fn other_programs_framing(w: World) {
    let mut host = w.host().await;
    host.send(b"Content-Length: 120\r\n\r\nWillkommen, J\xfcrgen\n").await;
    host.send(format!("[{}]\n\u{feff}{}\r\n", create(&w, 7, "Batched"), create(&w, 8, "Alone")).as_bytes())
        .await;
    assert_eq!(last_words(host).await, ["-32600", "-32700", "-32700", "ok"]);
    w.holds("issues", json!([{"title": "Alone"}])).await;
}

async fn a_last_line_with_no_end(w: World) {
    let (whole, cut) = (create(&w, 7, "Whole"), create(&w, 7, "Cut"));
    for (line, answer) in [(whole.as_str(), "ok"), (cut.trim_end_matches('}'), "-32700")] {
        let mut host = w.host().await;
        host.send(format!("junk\n{line}").as_bytes()).await;
        assert_eq!(last_words(host).await, ["-32700", answer]);
    }
    w.holds("issues", json!([{"title": "Whole"}])).await;
}

/// With one request at a time, the first write hangs after it is stored, and the others never leave.
async fn several_writes_with_upstream_hung(w: World) {
    let mut host = w.with("TIMEOUT_MS", 120_000).with("MAX_CONCURRENCY", 1).host().await;
    w.tap.inject(|_| Some(Fault::Hang));
    for id in 7..10 {
        host.send(format!("{{\n{}\n", create(&w, id, "New")).as_bytes()).await;
    }
    eventually("the write", async || w.look("issues/1").await.as_object().map(drop)).await;
    assert_eq!(last_words(host).await, ["-32700", "-32700", "-32700", "failed", "failed", "indeterminate"]);
    w.holds("issues", json!([{"title": "New"}])).await;
}
