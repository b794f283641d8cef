//! A long call reports progress while it runs, to a client that asked for it.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;

/// A wait for a pending check, and that check's commit.
async fn waiting_call(slow: &Slow) -> (Value, String) {
    let w = &slow.world;
    let sha = w.commit("main", &[("a.txt", "a")]).await;
    w.status(&sha, "test", "pending").await;
    let arguments = json!({"owner": w.org, "repo": w.repo, "ref": sha, "wait_seconds": 25});
    (json!({"name": "wait_for_checks", "arguments": arguments, "_meta": {"progressToken": "mine"}}), sha)
}

#[track_caller]
fn assert_progress_then_failure(messages: &[Value]) {
    let (last, earlier) = messages.split_last().unwrap();
    assert_eq!(last["result"]["structuredContent"]["data"]["state"], "failure", "{last}");
    assert!(!earlier.is_empty());
    for (message, step) in earlier.iter().zip(1..) {
        assert!(fits(
            message,
            &json!({"method": "notifications/progress", "params": {"progressToken": "mine"}})
        ));
        assert_eq!(message["params"]["progress"].as_f64(), Some(f64::from(step)));
    }
}

#[tokio::test]
async fn over_http_the_reply_becomes_an_event_stream() {
    let slow = Slow::start().await;
    let (call, sha) = waiting_call(&slow).await;
    let server = slow.serve(&[("TOOLSETS", "ci"), ("POLL_MS", "50")]).await;
    let response =
        server.request("tools/call", call).bearer_auth(&slow.world.writer.token).send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    assert_eq!(response.headers()["x-accel-buffering"], "no");

    slow.world.status(&sha, "test", "failure").await;
    let events = response.text().await.unwrap();
    let data = events.lines().filter_map(|line| line.strip_prefix("data: "));
    assert_progress_then_failure(&data.map(|json| serde_json::from_str(json).unwrap()).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_request_that_queues_behind_a_stream_does_not_cut_it_short() {
    let slow = Slow::start().await;
    let (call, sha) = waiting_call(&slow).await;
    let server = slow.serve(&[("TOOLSETS", "ci"), ("POLL_MS", "50"), ("HTTP_READ_TIMEOUT_MS", "1000")]).await;
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).to_string();
    let request = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: token {}\r\ncontent-type: application/json\r\n\
         accept: application/json, text/event-stream\r\ncontent-length: {}\r\n\r\n{body}",
        slow.world.writer.token,
        body.len()
    );
    let mut socket = TcpStream::connect(server.address()).await.unwrap();
    socket.write_all(request.as_bytes()).await.unwrap();
    socket.readable().await.unwrap();
    socket.write_all(b"GET /healthz HTTP/1.1\r\nconnection: close\r\n\r\n").await.unwrap();
    // Each ends only once the read limit has passed for a younger connection.
    for _ in 0..2 {
        TcpStream::connect(server.address()).await.unwrap().read_to_end(&mut Vec::new()).await.unwrap();
    }

    slow.world.status(&sha, "test", "failure").await;
    let mut heard = String::new();
    socket.read_to_string(&mut heard).await.unwrap();
    assert!(heard.contains(r#""state":"failure""#) && heard.ends_with(r#"{"status":"ok"}"#), "{heard}");
}

#[tokio::test]
async fn over_stdio_notifications_come_before_the_reply() {
    let slow = Slow::start().await;
    let (call, sha) = waiting_call(&slow).await;
    let file = host::write_private(slow.world.scratch(), slow.world.writer.credential_file());
    let settings =
        [("URL", slow.url.as_str()), ("TOOLSETS", "ci"), ("POLL_MS", "50"), ("CREDENTIAL_FILE", &file)];
    let mut host = host::Host::ready(binary(&["mcp"], settings)).await;
    let id = host.begin("tools/call", call).await;
    let mut messages = vec![host.next().await.unwrap()];

    slow.world.status(&sha, "test", "failure").await;
    while messages.last().unwrap()["id"] != id {
        messages.push(host.next().await.unwrap());
    }
    assert_progress_then_failure(&messages);
}
