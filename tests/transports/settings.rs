use crate::support::*;

#[tokio::test]
async fn a_bad_setting_leaves_discovery_working_and_is_named_but_never_echoed() {
    let w = World::on_loopback().await;
    for (name, value) in [
        ("URL", "ftp://127.0.0.1/hunter2"),
        ("URL", "https://bob:hunter2@127.0.0.1:1"),
        ("URL", "https://127.0.0.1:1/?hunter2"),
        ("URL", "https://127.0.0.1:1/#hunter2"),
        ("URL", "https://127.0.0.1:1/hun\tter2"),
        ("URL", "hunter2"),
        ("TIMEOUT_MS", "999"),
        ("TIMEOUT_MS", "120001"),
        ("TIMEOUT_MS", "hunter2"),
        ("TOOLSETS", "core,hunter2"),
        ("OUTPUT", "hunter2"),
        ("MAX_RESULT_BYTES", "262145"),
        ("MAX_CONCURRENCY", "0"),
        ("RPS", "-1"),
        ("CA_FILE", "/hunter2/missing.pem"),
        ("WRITE_REPOS", "hunter2"),
        ("WRITE_REPOS", "${VBCDX_FORGEJO_WRITE_REPOS}"),
    ] {
        let mut host = w.with(name, value).host().await;
        assert!(
            host.request("tools/list", json!({})).await["result"]["tools"].as_array().unwrap().len() >= 35
        );
        let answer = host.call("whoami", json!({})).await;
        let variable = format!("VBCDX_FORGEJO_{name}");
        answer.is(json!({"outcome": "refused", "reason": "server_not_configured"})).says(&variable);
        assert!(host.log().contains(&variable), "{name} is not in the log: {}", host.log());
        assert!(!format!("{answer}{}", host.log()).contains("hunter2"), "{answer}{}", host.log());
    }
    assert_eq!(w.tap.count(), 0);
}

#[tokio::test]
async fn empty_or_unexpanded_means_unset() {
    let w = World::on_loopback().await;
    for unset in ["", "${SOME_NAME}"] {
        let names = ["WRITES", "TIMEOUT_MS", "TOOLSETS", "OUTPUT", "MAX_RESULT_BYTES", "CA_FILE", "RPS"];
        let defaults = names.iter().fold(w.clone(), |w, name| w.with(name, unset));
        defaults.ok("whoami", json!({})).await.has(json!({"writes": "off", "toolsets": ["core"]}));
        w.with("URL", unset)
            .refused("whoami", json!({}), "server_not_configured")
            .await
            .says("VBCDX_FORGEJO_URL");
    }
    let unpinned = w.with("CREDENTIAL_FILE", "${SOME_NAME}");
    unpinned
        .refused("whoami", json!({}), "server_not_configured")
        .await
        .says("VBCDX_FORGEJO_CREDENTIAL_FILE");
}

#[tokio::test]
async fn plain_http_is_reported_once() {
    let w = World::on_loopback().await;
    let mut host = w.host().await;
    for _ in 0..2 {
        host.call("whoami", json!({})).await.is(json!({"outcome": "ok"}));
    }
    assert_eq!(
        host.log().lines().filter(|line| line.contains("VBCDX_FORGEJO_URL")).count(),
        1,
        "{}",
        host.log()
    );
}

#[tokio::test]
async fn text_output_drops_the_structured_channel() {
    let w = World::on_loopback().await.with("OUTPUT", "text");
    let mut host = w.host().await;
    let listed = host.request("tools/list", json!({})).await;
    assert!(
        listed["result"]["tools"].as_array().unwrap().iter().all(|tool| tool.get("outputSchema").is_none())
    );
    let answer = host.call("whoami", json!({})).await;
    assert!(answer.envelope.is_null() && answer.text.contains("bob"), "{answer}");
}

#[tokio::test]
async fn text_output_keeps_no_room_for_escapes_but_a_resource_does() {
    let w = World::on_loopback().await.with("MAX_RESULT_BYTES", 8192);
    let quotes = "\"\"\"\n".repeat(1500);
    w.commit("main", &[("quotes.txt", &quotes)]).await;
    let arguments = json!({"owner": "acme", "repo": "rocket", "path": "quotes.txt"});
    w.host().await.call("get_file", arguments.clone()).await.has(json!({"truncated": true}));

    let mut host = w.with("OUTPUT", "text").host().await;
    let text = host.call("get_file", arguments).await.text;
    assert!(text.contains(&quotes) && text.len() <= 8192, "{text}");
    let read =
        host.request("resources/read", json!({"uri": "forgejo://repo/acme/rocket/file/quotes.txt"})).await;
    let json = string(&read["result"]["contents"][0]["text"]);
    assert!(json.contains("next_offset") && json.len() <= 8192, "{read}");
}
