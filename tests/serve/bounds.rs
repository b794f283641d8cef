//! Each limit, and the refusal that it gives.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;
use crate::support::server::answer;

const MIB: usize = 1 << 20;
const HEALTH: &str = "GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n";
const HEALTHY: &str = r#"{"status":"ok"}"#;

/// Sends these bytes and no more, and gives all that the server says before it hangs up.
async fn heard(server: &Server, sent: &str) -> String {
    let mut socket = TcpStream::connect(server.address()).await.unwrap();
    socket.write_all(sent.as_bytes()).await.unwrap();
    until_hang_up(socket).await
}

async fn until_hang_up(mut socket: TcpStream) -> String {
    let mut heard = String::new();
    let hung_up = tokio::time::timeout(Duration::from_secs(60), socket.read_to_string(&mut heard)).await;
    hung_up.expect("the connection stayed open").unwrap();
    heard
}

/// Makes one request, and reads its whole reply.
async fn ask_health(socket: &mut TcpStream) {
    socket.write_all(HEALTH.as_bytes()).await.unwrap();
    let mut heard = Vec::new();
    while !heard.ends_with(HEALTHY.as_bytes()) {
        heard.push(socket.read_u8().await.unwrap());
    }
}

fn head(length: usize) -> String {
    format!("POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n\r\n")
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_whether_announced_or_streamed() {
    let server = demo(&[]).await;
    assert!(heard(&server, &head(4 * MIB + 1)).await.starts_with("HTTP/1.1 413"));

    let chunks = stream::iter(vec![Bytes::from(vec![b' '; MIB]); 5].into_iter().map(Ok::<_, std::io::Error>));
    let (status, message) = refusal(server.post().body(reqwest::Body::wrap_stream(chunks))).await;
    assert!(status == 413 && message.contains("4 MiB"), "{status} {message}");

    let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    let at_the_limit = ping.to_owned() + &" ".repeat(4 * MIB - ping.len());
    assert_eq!(server.post().body(at_the_limit).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn oversized_headers_are_refused() {
    let request =
        format!("GET /healthz HTTP/1.1\r\nhost: localhost\r\nfiller: {}\r\n\r\n", "x".repeat(200_000));
    assert!(heard(&demo(&[]).await, &request).await.starts_with("HTTP/1.1 431"));
}

#[tokio::test]
async fn headers_or_a_body_that_do_not_come_get_408() {
    let server = demo(&[("HTTP_READ_TIMEOUT_MS", "200")]).await;
    for sent in ["", "POST /mcp HTTP/1.1\r\nhost: loc", &(head(10) + "{")] {
        assert!(heard(&server, sent).await.starts_with("HTTP/1.1 408"), "{sent}");
    }
}

#[tokio::test]
async fn a_later_request_cannot_trickle_its_headers() {
    let server = demo(&[("HTTP_READ_TIMEOUT_MS", "500"), ("HTTP_IDLE_TIMEOUT_MS", "3600000")]).await;
    let mut socket = TcpStream::connect(server.address()).await.unwrap();
    ask_health(&mut socket).await;
    socket.write_all(b"GET /healthz HTTP/1.1\r\nfiller: ").await.unwrap();
    eventually("the refusal", async || {
        socket.write_all(b"x").await.unwrap();
        socket.peek(&mut [0]).now_or_never()
    })
    .await
    .unwrap();
    assert!(until_hang_up(socket).await.starts_with("HTTP/1.1 408"));
}

#[tokio::test]
async fn the_read_limit_does_not_close_an_idle_connection() {
    let server = demo(&[("HTTP_READ_TIMEOUT_MS", "500")]).await;
    let mut socket = TcpStream::connect(server.address()).await.unwrap();
    ask_health(&mut socket).await;
    socket.write_all(b"\r\n").await.unwrap();
    // Each ends only once the limit has passed for a younger connection.
    for _ in 0..2 {
        heard(&server, "").await;
    }
    ask_health(&mut socket).await;
}

#[tokio::test]
async fn an_idle_connection_is_closed() {
    let server = demo(&[("HTTP_IDLE_TIMEOUT_MS", "1000")]).await;
    let heard = heard(&server, HEALTH).await;
    assert!(heard.starts_with("HTTP/1.1 200") && heard.ends_with(HEALTHY), "{heard}");
}

#[tokio::test]
async fn a_call_may_outlast_the_read_and_idle_limits() {
    let slow = Slow::start().await;
    let server = slow.serve(&[("HTTP_READ_TIMEOUT_MS", "1000"), ("HTTP_IDLE_TIMEOUT_MS", "1000")]).await;
    let call = tokio::spawn(answer(slow.create_issue(&server)));
    slow.a_write_is_applied().await;
    // Ends only once those limits have passed for a younger connection.
    heard(&server, "").await;
    slow.release();
    call.await.unwrap().is(json!({"outcome": "ok"}));
}

#[tokio::test]
async fn calls_over_the_limit_are_shed_unstarted_and_health_is_still_answered() {
    let slow = Slow::start().await;
    let server = slow.serve(&[("HTTP_MAX_CALLS", "1")]).await;
    let first = tokio::spawn(answer(slow.create_issue(&server)));
    slow.a_write_is_applied().await;

    let shed = slow.create_issue(&server).send().await.unwrap();
    assert_eq!((shed.status().as_u16(), shed.headers()["retry-after"].to_str().unwrap()), (503, "1"));
    assert_eq!(server.client.get(format!("{}/healthz", server.base)).send().await.unwrap().status(), 200);

    slow.release();
    first.await.unwrap().has(json!({"number": 1}));
    answer(slow.create_issue(&server)).await.has(json!({"number": 2}));
}

#[tokio::test]
async fn calls_that_wait_for_forgejo_do_not_hold_others_back() {
    let slow = Slow::start().await;
    let server = slow.serve(&[]).await;
    let calls: Vec<_> = (0..40).map(|_| tokio::spawn(answer(slow.create_issue(&server)))).collect();
    for _ in &calls {
        slow.a_write_is_applied().await;
    }
    slow.release();
    for call in calls {
        call.await.unwrap().is(json!({"outcome": "ok"}));
    }
}
