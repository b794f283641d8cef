//! A write's outcome survives a SIGTERM and a client that leaves.

use nix::sys::signal::Signal;
use tokio::net::TcpStream;

use super::*;
use crate::support::server::answer;

#[tokio::test]
async fn sigterm_stops_accepting_and_lets_a_write_finish() {
    let slow = Slow::start().await;
    let mut server = slow.serve(&[("HTTP_SHUTDOWN_MS", "600000"), ("HTTP_READ_TIMEOUT_MS", "600000")]).await;
    let _idle = TcpStream::connect(server.address()).await.unwrap();
    let call = tokio::spawn(answer(slow.create_issue(&server)));
    slow.a_write_is_applied().await;

    server.process.signal(Signal::SIGTERM);
    logged(&server, "stopping").await;
    assert!(TcpStream::connect(server.address()).await.is_err());
    slow.release();

    call.await.unwrap().is(json!({"outcome": "ok", "verification": "confirmed"}));
    assert!(server.process.exit().await.success());
}

#[tokio::test]
async fn a_write_that_outlasts_the_grace_is_answered_as_indeterminate() {
    let slow = Slow::start().await;
    let mut server = slow.serve(&[("HTTP_SHUTDOWN_MS", "100")]).await;
    let call = tokio::spawn(answer(slow.create_issue(&server)));
    slow.a_write_is_applied().await;

    server.process.signal(Signal::SIGTERM);
    call.await.unwrap().is(json!({"outcome": "indeterminate"}));
    assert!(server.process.exit().await.success());
    assert!(logged(&server, "audit").await.contains(r#"outcome="indeterminate""#));
}

#[tokio::test]
async fn the_write_of_a_client_that_left_is_still_audited() {
    let slow = Slow::start().await;
    let server = slow.serve(&[("TIMEOUT_MS", "120000")]).await;
    let call = tokio::spawn(slow.create_issue(&server).send());
    slow.a_write_is_applied().await;
    call.abort();

    let line = logged(&server, "audit").await;
    assert!(line.contains(r#"tool="create_issue" target="acme/rocket" outcome="indeterminate""#), "{line}");
}
