//! Spans, metrics and audit lines.

use std::sync::Mutex;

use nix::sys::signal::Signal;

use super::*;
use crate::support::collector::Collector;
use crate::support::server::{answer, reply};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT: &str = "00f067aa0ba902b7";

fn traceparent() -> String {
    format!("00-{TRACE}-{PARENT}-01")
}

/// Nothing is exported before this, so each test also shows that the exit flushes.
async fn stop(server: &mut Server) {
    server.process.signal(Signal::SIGTERM);
    assert!(server.process.exit().await.success());
}

#[track_caller]
fn one(records: &[Value], pattern: Value) -> &Value {
    let found: Vec<_> = records.iter().filter(|record| fits(record, &pattern)).collect();
    assert_eq!(found.len(), 1, "expected one {pattern} in {}", json!(records));
    found[0]
}

#[tokio::test]
async fn a_write_joins_its_callers_trace_and_carries_it_to_forgejo() {
    let (slow, collector) = (Slow::start().await, Collector::start().await);
    slow.release();
    let passed_on = Arc::new(Mutex::new(Vec::new()));
    let seen = passed_on.clone();
    slow.world.tap.inject(move |request| {
        seen.lock().unwrap().push(request.headers["traceparent"].to_str().unwrap().to_owned());
        None
    });
    let command =
        binary(&["serve"], [("URL", slow.url.as_str()), ("WRITES", "write"), ("LOG_LEVEL", "debug")]);
    let mut server = Server::start(collector.receives_from(command)).await;
    answer(slow.create_issue(&server).header("traceparent", traceparent()))
        .await
        .is(json!({"outcome": "ok"}));
    stop(&mut server).await;

    let spans = collector.spans();
    let call = one(
        &spans,
        json!({
            "name": "tools/call create_issue", "kind": 2, "traceId": TRACE, "parentSpanId": PARENT,
            "mcp.method.name": "tools/call", "gen_ai.tool.name": "create_issue",
            "gen_ai.operation.name": "execute_tool", "jsonrpc.request.id": "1", "network.transport": "tcp",
            "client.address": "127.0.0.1", "forgejo.outcome": "ok", "error.type": null,
        }),
    );
    for (method, phase) in [("POST", "write"), ("GET", "read_back")] {
        let child =
            one(&spans, json!({"name": method, "forgejo.phase": phase, "parentSpanId": call["spanId"]}));
        assert!(passed_on.lock().unwrap().contains(&format!("00-{TRACE}-{}-01", string(&child["spanId"]))));
    }
    one(&collector.points("mcp.server.operation.duration"), json!({"gen_ai.tool.name": "create_issue"}));
    one(&collector.points("http.client.request.duration"), json!({"forgejo.phase": "write"}));

    let audit = logged(&server, "audit").await;
    assert!(
        audit.contains(r#"tool="create_issue" target="acme/rocket" outcome="ok""#) && audit.contains(TRACE)
    );
    for private in ["A private title", &slow.world.writer.token] {
        assert!(collector.count(private) == 0 && !server.process.log().contains(private), "{private}");
    }
    assert_eq!(collector.count("rocket"), 0);
}

#[tokio::test]
async fn failures_carry_their_reason_and_none_of_the_callers_text() {
    let collector = Collector::start().await;
    let mut server =
        Server::start(collector.receives_from(binary(&["serve", "--demo"], [("LOG_LEVEL", "debug")]))).await;
    answer(server.call("get_repository", json!({"owner": "acme", "repo": "confidential"}))).await;
    reply(server.call("confidential_tool", json!({}))).await;
    stop(&mut server).await;

    let spans = collector.spans();
    let failed =
        json!({"forgejo.outcome": "failed", "forgejo.reason": "not_found", "error.type": "tool_error"});
    assert_eq!(one(&spans, failed)["status"]["code"], 2);
    one(&spans, json!({"name": "tools/call", "error.type": "-32602"}));
    assert!(collector.count("confidential") == 0 && !server.process.log().contains("confidential"));
}

#[tokio::test]
async fn the_service_keeps_its_name_unless_an_attribute_gives_another() {
    for (attributes, name) in
        [("service.namespace=team", "vbcdx-forgejo"), ("a=b, service.name=agents", "agents")]
    {
        let collector = Collector::start().await;
        let mut command = collector.receives_from(binary(&["call", "whoami", "--demo"], [("WRITES", "")]));
        assert!(command.env("OTEL_RESOURCE_ATTRIBUTES", attributes).output().await.unwrap().status.success());
        assert_eq!(collector.service()["service.name"], name);
    }
}

#[tokio::test]
async fn stdio_is_traced_from_meta() {
    let collector = Collector::start().await;
    let mut command = collector.receives_from(binary(&["mcp", "--demo"], [("WRITES", "")]));
    command.env("OTEL_SERVICE_NAME", "agents");
    let mut host = host::Host::start(command);
    host.initialize("2025-11-25").await;
    host.request("tools/call", json!({"name": "whoami", "_meta": {"traceparent": traceparent()}})).await;
    host.close_input();
    assert!(host.exit().await.success());

    let expected =
        json!({"parentSpanId": PARENT, "network.transport": "pipe", "mcp.protocol.version": "2025-11-25"});
    assert_eq!(one(&collector.spans(), expected)["traceId"], TRACE);
    assert!(collector.count(r#""agents""#) > 0);
}

#[tokio::test]
async fn the_standard_switches_turn_each_signal_off() {
    for (name, value, expected) in [
        ("OTEL_SDK_DISABLED", "true", (false, false)),
        ("OTEL_TRACES_EXPORTER", "none", (false, true)),
        ("OTEL_METRICS_EXPORTER", "none", (true, false)),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", (false, false)),
    ] {
        let collector = Collector::start().await;
        let mut command = collector.receives_from(binary(&["call", "whoami", "--demo"], [("WRITES", "")]));
        assert!(command.env(name, value).output().await.unwrap().status.success());
        assert_eq!(
            (collector.count("resourceSpans") > 0, collector.count("resourceMetrics") > 0),
            expected,
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_collector_that_never_answers_holds_neither_a_call_nor_the_exit() {
    let (silent, address) = loopback::listen().await;
    let mut command = binary(&["serve", "--demo"], [("WRITES", "")]);
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{address}")).envs([
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000"),
        ("OTEL_BSP_SCHEDULE_DELAY", "1"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "8"),
    ]);
    let mut server = Server::start(command).await;
    answer(server.call("whoami", json!({}))).await;
    let _stuck_export = silent.accept().await.unwrap();
    for _ in 0..50 {
        answer(server.call("whoami", json!({}))).await.is(json!({"outcome": "ok"}));
    }
    stop(&mut server).await;
    logged(&server, "the collector did not take the last telemetry").await;
}

#[tokio::test]
async fn a_refused_write_is_audited_at_every_log_level_with_the_callers_trace() {
    let mut host =
        host::Host::start(binary(&["mcp", "--demo"], [("LOG_LEVEL", "error"), ("WRITE_REPOS", "alice/*")]));
    host.call("whoami", json!({})).await;
    let issue = json!({"owner": "acme", "repo": "rocket", "title": "Hello"});
    let call = json!({"name": "create_issue", "arguments": issue, "_meta": {"traceparent": traceparent()}});
    host.request("tools/call", call).await;

    let log = host.log();
    let audits: Vec<_> = log.lines().filter_map(|line| Some(line.split_once(" audit ")?.1)).collect();
    let expected =
        r#"tool="create_issue" target="acme/rocket" outcome="refused" reason="write_gate_disabled""#;
    assert_eq!(audits, [format!(r#"{expected} trace_id="{TRACE}""#)]);
}

#[tokio::test]
async fn a_token_given_as_a_name_stays_out_of_a_refused_writes_audit_line() {
    let mut host = host::Host::start(binary(&["mcp", "--demo"], [("WRITE_REPOS", "alice/*")]));
    let token = "0123456789abcdef".repeat(2) + "01234567";
    let issue = json!({"owner": "acme", "repo": token, "title": "Hello"});
    host.call("create_issue", issue).await.is(json!({"outcome": "refused"}));

    let log = host.log();
    assert!(log.contains(&format!(r#"target="acme/{}""#, "*".repeat(40))) && !log.contains(&token), "{log}");
}

#[tokio::test]
async fn a_password_given_as_a_name_stays_out_of_a_refusal_and_its_audit_line() {
    let (folder, password) = (host::private_folder(), "correct-horse-battery");
    let file = host::write_private(
        folder.path(),
        format!("VBCDX_AGENTS_USER=alice\nVBCDX_AGENTS_PASSWORD={password}"),
    );
    let mut host = host::Host::start(binary(&["mcp"], [("CREDENTIAL_FILE", file.as_str())]));
    let answer =
        host.call("create_issue", json!({"owner": "acme", "repo": password, "title": "Hello"})).await;
    let mask = "*".repeat(password.len());
    answer.is(json!({"reason": "write_gate_disabled"})).says(&format!("/repos/acme/{mask}/issues"));

    let log = host.log();
    assert!(log.contains(&format!(r#"target="acme/{mask}""#)) && !log.contains(password), "{log}");
}
