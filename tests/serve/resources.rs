//! Resources and prompts over HTTP, on the revision that has no handshake.

use super::*;
use crate::support::server::reply;

fn modern(server: &Server, method: &str, mut params: Value) -> RequestBuilder {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "suite", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let uri = params.get("uri").map(string);
    let request = server.request(method, params).header("mcp-protocol-version", "2026-07-28");
    uri.into_iter().fold(request.header("mcp-method", method), |request, uri| request.header("mcp-name", uri))
}

#[tokio::test]
async fn a_resource_is_read_with_the_requests_own_credential_and_is_never_shared() {
    let slow = Slow::start().await;
    let (w, server) = (&slow.world, slow.serve(&[("TOOLSETS", "protection")]).await);
    w.post("branch_protections", json!({"rule_name": "main"})).await;
    let uri = |rule| json!({"uri": format!("forgejo://repo/acme/rocket/branch_protection/{rule}")});
    let read = |rule| modern(&server, "resources/read", uri(rule));

    let found = reply(read("main").bearer_auth(&w.admin.token)).await;
    assert!(fits(&found["result"], &json!({"ttlMs": 0, "cacheScope": "private"})), "{found}");
    assert!(string(&found["result"]["contents"][0]["text"]).starts_with(r#"{"rule_name":"main""#));
    for (request, code, reason) in [
        (read("main").bearer_auth(&w.writer.token), -32603, "permission_denied"),
        (read("main"), -32603, "credential_missing"),
        (read("dev").bearer_auth(&w.admin.token), -32602, "not_found"),
        (server.request("resources/read", uri("dev")).bearer_auth(&w.admin.token), -32002, "not_found"),
    ] {
        let refused = reply(request).await;
        assert!(fits(&refused["error"], &json!({"code": code, "data": {"reason": reason}})), "{refused}");
    }
}

#[tokio::test]
async fn the_lists_need_no_credential_and_may_be_cached() {
    let server = demo(&[]).await;
    for method in ["resources/list", "resources/templates/list", "prompts/list"] {
        let listed = reply(modern(&server, method, json!({}))).await;
        assert!(
            number(&listed["result"]["ttlMs"]) > 0 && listed["result"]["cacheScope"] == "public",
            "{listed}"
        );
    }
}
