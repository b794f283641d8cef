use nix::sys::signal::Signal;

use crate::support::host::Host;
use crate::support::*;

fn whoami() -> Value {
    json!({"name": "whoami"})
}

/// Starts a write that the server applies and never answers, and gives the request's id once it has left.
async fn begin_hung_write(w: &World, host: &mut Host) -> u64 {
    w.tap.inject(|sent| (sent.method == "POST" || sent.path().ends_with("/issues")).then_some(Fault::Hang));
    let call =
        json!({"name": "create_issue", "arguments": {"owner": "acme", "repo": "rocket", "title": "New"}});
    let id = host.begin("tools/call", call).await;
    eventually("the write", async || w.look("issues/1").await.as_object().map(drop)).await;
    id
}

#[tokio::test]
async fn answers_each_initialize_revision_in_kind() {
    let w = World::on_loopback().await;
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut host = Host::start(w.command(&[]));
        let hello = host.initialize(revision).await;
        let expected = json!({"protocolVersion": revision, "serverInfo": {"name": "forgejo"}, "capabilities": {"tools": {}}});
        assert!(fits(&hello, &expected), "{hello}");
        assert_eq!(host.request("ping", json!({})).await["result"], json!({}));
        let reply = host.request("tools/call", whoami()).await;
        Answer::from_mcp("whoami", &reply["result"]).has(json!({"login": "bob"}));
    }
}

#[tokio::test]
async fn answers_2026_07_28_without_a_handshake() {
    let w = World::on_loopback().await.with("TOOLSETS", "core");
    let mut host = Host::start(w.command(&["mcp"]));
    let mut request = async |method: &str, mut params: Value| {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": {"name": "suite", "version": "1"},
        });
        let result = host.request(method, params).await["result"].take();
        assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "forgejo", "{method}");
        result
    };

    let called = request("tools/call", whoami()).await;
    Answer::from_mcp("whoami", &called).has(json!({"login": "bob"}));
    assert_eq!(called["resultType"], "complete");
    let discovered = request("server/discover", json!({})).await;
    assert!(
        discovered["supportedVersions"].as_array().unwrap().contains(&json!("2026-07-28")),
        "{discovered}"
    );
    let listed = request("tools/list", json!({})).await;
    assert_eq!(listed["tools"].as_array().unwrap().len(), 35);
    assert!(listed["ttlMs"].is_u64() && listed["cacheScope"].is_string(), "hosts drop a list without them");
}

#[tokio::test]
async fn start_up_and_discovery_make_no_request() {
    let w = World::on_loopback().await;
    let mut host = w.host().await;
    host.request("tools/list", json!({})).await;
    host.close_input();
    assert!(host.exit().await.success());
    assert_eq!(w.tap.count(), 0);
}

#[tokio::test]
async fn an_unknown_tool_or_method_is_a_protocol_error() {
    let mut host = World::on_loopback().await.host().await;
    let misspelt = host.request("tools/call", json!({"name": "list_isues"})).await;
    assert_eq!(misspelt["error"]["code"], -32602);
    assert!(string(&misspelt["error"]["message"]).contains("list_issues"), "{misspelt}");
    assert_eq!(host.request("tools/paint", json!({})).await["error"]["code"], -32601);
    for method in ["initialize", "tools/call", "resources/read", "prompts/get"] {
        assert_eq!(host.request(method, json!({})).await["error"]["code"], -32602, "{method}");
    }
    for list in ["tools/list", "resources/list", "resources/templates/list", "prompts/list"] {
        assert_eq!(host.request(list, json!({"cursor": "2"})).await["error"]["code"], -32602, "{list}");
        assert!(host.request(list, json!({"cursor": ""})).await["result"].is_object(), "{list}");
    }
}

#[tokio::test]
async fn an_oversized_message_is_refused_and_the_next_is_answered() {
    let w = World::on_loopback().await;
    let mut host = w.host().await;
    let oversized = json!({"name": "whoami", "arguments": {"a": "x".repeat(5 << 20)}});
    assert_eq!(host.request("tools/call", oversized).await["error"]["code"], -32600);
    host.call("whoami", json!({})).await.has(json!({"login": "bob"}));
}

#[tokio::test]
async fn a_hung_call_holds_up_no_other() {
    let w = World::on_loopback().await;
    let mut host = w.host().await;
    begin_hung_write(&w, &mut host).await;
    let id = host.begin("tools/call", whoami()).await;
    assert_eq!(host.next().await.unwrap()["id"], id);
}

#[tokio::test]
async fn a_cancelled_write_logs_its_outcome() {
    let w = World::on_loopback().await.with("TIMEOUT_MS", 120_000);
    let mut host = w.host().await;
    let id = begin_hung_write(&w, &mut host).await;
    host.notify("notifications/cancelled", json!({"requestId": id})).await;
    eventually("the log line", async || host.log().contains("indeterminate").then_some(())).await;
    assert!(host.log().contains("create_issue"), "{}", host.log());
    host.call("whoami", json!({})).await.has(json!({"login": "bob"}));
}

#[tokio::test]
async fn junk_then_a_call_then_eof_gives_an_error_an_outcome_and_an_exit() {
    // With this deadline, only the end of input can end the call before the host gives up.
    let w = World::on_loopback().await.with("TIMEOUT_MS", 120_000);
    let mut host = w.host().await;
    host.send_line("not json").await;
    assert_eq!(host.next().await.unwrap()["error"]["code"], -32700);
    let id = begin_hung_write(&w, &mut host).await;
    host.close_input();
    assert_eq!(host.reply_to(id).await["result"]["structuredContent"]["outcome"], "indeterminate");
    assert!(host.exit().await.success());
}

#[tokio::test]
async fn calls_piped_in_before_eof_are_all_answered() {
    let w = World::on_loopback().await;
    let mut host = w.host().await;
    for _ in 0..5 {
        host.begin("tools/call", whoami()).await;
    }
    host.close_input();
    for _ in 0..5 {
        assert_eq!(host.next().await.unwrap()["result"]["structuredContent"]["outcome"], "ok");
    }
    assert_eq!(host.next().await, None);
}

#[tokio::test]
async fn sigterm_lets_a_write_report_its_outcome() {
    let w = World::on_loopback().await.with("TIMEOUT_MS", 120_000);
    let mut host = w.host().await;
    let id = begin_hung_write(&w, &mut host).await;
    host.signal(Signal::SIGTERM);
    assert_eq!(host.reply_to(id).await["result"]["structuredContent"]["outcome"], "indeterminate");
    assert!(host.exit().await.success());
}

/// With this many in flight, some run on the other cores.
#[tokio::test]
async fn each_of_a_crowd_of_writes_reports_its_own_outcome_at_the_end_of_input() {
    let w = World::on_loopback().await.with("TIMEOUT_MS", 120_000);
    let mut host = w.host().await;
    let (mut waiting, before) = (Vec::new(), w.tap.count());
    w.tap.inject(|sent| (sent.method == "POST").then_some(Fault::Hang));
    for at in 0..40 {
        let arguments = json!({"owner": "acme", "repo": "rocket", "title": format!("Issue {at}")});
        waiting.push(host.begin("tools/call", json!({"name": "create_issue", "arguments": arguments})).await);
    }
    eventually("the writes", async || w.look("issues/40").await.as_object().map(drop)).await;
    let cancelled = waiting.pop().unwrap();
    host.notify("notifications/cancelled", json!({"requestId": cancelled})).await;
    eventually("its log line", async || host.log().contains("indeterminate").then_some(())).await;
    host.close_input();
    let mut answered = Vec::new();
    while let Some(reply) = host.next().await {
        assert_eq!(reply["result"]["structuredContent"]["outcome"], "indeterminate", "{reply}");
        answered.push(reply["id"].as_u64().unwrap());
    }
    answered.sort_unstable();
    assert_eq!(answered, waiting);
    assert!(host.exit().await.success());
    assert_eq!(w.tap.since(before).iter().filter(|exchange| exchange.is_write()).count(), 40);
}
