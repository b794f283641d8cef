//! Requests, credentials and the commands around `serve`.

use super::*;
use crate::support::server::{answer, reply};

#[tokio::test]
async fn both_eras_are_answered_in_json_with_no_session() {
    let server = demo(&[]).await;
    let client = json!({"name": "suite", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let response = server.request("initialize", hello).send().await.unwrap();
    assert!(!response.headers().contains_key("mcp-session-id"));
    let result = &serde_json::from_slice::<Value>(&response.bytes().await.unwrap()).unwrap()["result"];
    assert_eq!([&result["protocolVersion"], &result["serverInfo"]["name"]], ["2025-06-18", "forgejo"]);

    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": client,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let list = server.request("tools/list", json!({"_meta": meta}));
    let listed =
        reply(list.header("mcp-protocol-version", "2026-07-28").header("mcp-method", "tools/list")).await;
    assert!(number(&listed["result"]["ttlMs"]) > 0 && listed["result"]["cacheScope"] == "public");
    assert_eq!(listed["result"]["tools"].as_array().unwrap().len(), 35);
}

#[tokio::test]
async fn a_body_that_is_not_json_gets_a_parse_error() {
    let server = demo(&[]).await;
    assert_eq!(reply(server.post().body("{junk")).await["error"]["code"], -32700);
}

#[tokio::test]
async fn other_paths_and_methods_are_turned_away() {
    let server = demo(&[]).await;
    assert_eq!(refusal(server.client.post(&server.base)).await, (404, "MCP is served at POST /mcp.".into()));
    assert_eq!(server.client.get(format!("{}/mcp", server.base)).send().await.unwrap().status(), 405);
}

#[tokio::test]
async fn discovery_needs_no_credential_and_a_call_needs_its_own() {
    let slow = Slow::start().await;
    let pinned = host::write_private(slow.world.scratch(), slow.world.admin.credential_file());
    let server = slow.serve(&[("CREDENTIAL_FILE", &pinned)]).await;
    let listed = reply(server.request("tools/list", json!({}))).await.to_string();
    assert!(listed.contains("create_issue") && !listed.contains("credential_file"));

    let user = &slow.world.writer;
    let (login, password, token) = (&user.login, &user.password, &user.token);
    let whoami = || server.call("whoami", json!({}));
    let as_token = whoami().header("authorization", format!("token {token}"));
    for call in [whoami().bearer_auth(token), as_token, whoami().basic_auth(login, Some(password))] {
        answer(call).await.has(json!({"login": login}));
    }
    answer(whoami()).await.is(json!({"reason": "credential_missing"}));
    answer(whoami().header("authorization", token)).await.is(json!({"reason": "credential_malformed"}));
    let earlier = slow.world.tap.count();
    let rejected =
        server.call("get_repository", json!({"owner": "acme", "repo": "rocket"})).bearer_auth("wrong");
    answer(rejected).await.is(json!({"reason": "credential_rejected"}));
    assert_eq!(slow.world.tap.count(), earlier + 1);
    assert_eq!(refusal(whoami().bearer_auth(token).bearer_auth(&slow.world.admin.token)).await.0, 400);

    let by_file = answer(server.call("whoami", json!({"credential_file": pinned}))).await;
    by_file.is(json!({"outcome": "refused"}));
}

#[tokio::test]
async fn the_demo_says_how_to_connect_and_takes_writes() {
    let server = demo(&[]).await;
    assert!(logged(&server, "Connect an MCP client").await.contains(&format!("{}/mcp", server.base)));
    let issue = json!({"owner": "acme", "repo": "rocket", "title": "Hello"});
    answer(server.call("create_issue", issue)).await.is(json!({"verification": "confirmed"}));
}

#[tokio::test]
async fn a_bad_listener_setting_stops_the_start_and_is_named_but_not_echoed() {
    let (_taken, address) = loopback::listen().await;
    for (name, value) in [
        ("HTTP_PORT", "s3cret"),
        ("HTTP_PORT", address.rsplit_once(':').unwrap().1),
        ("HTTP_HOST", "${s3cret}"),
        ("HTTP_ALLOWED_ORIGINS", "https://s3cret.example/path"),
        ("HTTP_ALLOWED_HOSTS", "https://s3cret.example"),
        ("HTTP_MAX_CALLS", "0"),
        ("TLS_CERT", "/s3cret.pem"),
    ] {
        let mut process = host::Host::start(binary(&["serve", "--demo"], [(name, value)]));
        assert_eq!(process.exit().await.code(), Some(1), "{name}");
        assert!(process.log().contains(name) && !process.log().contains("s3cret"), "{}", process.log());
    }
}

#[tokio::test]
async fn any_other_bad_setting_leaves_it_serving_and_refuses_calls() {
    let server = Server::start(binary(&["serve"], [("URL", "ftp://forge.example")])).await;
    let refused = answer(server.call("whoami", json!({})).bearer_auth("any")).await;
    refused.is(json!({"reason": "server_not_configured"})).says("VBCDX_FORGEJO_URL");
}

#[tokio::test]
async fn healthcheck_follows_the_servers_state() {
    let server = demo(&[]).await;
    let check =
        async |port: &str| binary(&["healthcheck"], [("HTTP_PORT", port)]).output().await.unwrap().status;
    assert_eq!(check(server.port()).await.code(), Some(0));
    let stranger = loopback::serve(axum::Router::new()).await;
    assert_eq!(check(stranger.rsplit_once(':').unwrap().1).await.code(), Some(1));
}
