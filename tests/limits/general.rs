//! The limits that hold for every tool.

use std::fs::File;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use vbcdx_forgejo::ports::forgejo::Response;

use super::{CAP_KIB, MIB, capped, capped_host, in_rocket};
use crate::support::fault::reply;
use crate::support::host::write_private;
use crate::support::server::{self, Server};
use crate::support::*;

/// A call that fills most of a message with one list.
fn call_of_two_million_values() -> String {
    let labels = "1,".repeat(2_000_000);
    let params = format!(r#"{{"name":"set_issue_labels","arguments":{{"labels":[{labels}1]}}}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":99,"method":"tools/call","params":{params}}}"#)
}

/// A body that never ends.
fn endless(status: u16, line: &str) -> Response {
    let body = stream::repeat(Bytes::from(line.repeat(4096))).map(Ok).boxed();
    Response { body, ..reply(status, &[], Bytes::new()) }
}

#[tokio::test]
async fn arguments() {
    let w = World::on_loopback().await;
    let mut host = capped_host(&w).await;
    // Commas and quotes in a text are not values.
    let long = "a,\",".repeat(MIB / 8);
    let files = vec![json!({"path": "a", "content": "a"}); 101];
    for (tool, arguments, limit) in [
        ("create_issue", json!({"title": long}), "255 bytes"),
        ("create_issue", json!({"title": "New", "body": long}), "128 KiB"),
        ("create_issue", json!({"title": "New", "assignees": [long]}), "100 letters"),
        ("create_issue", json!({"title": "New", "labels": vec![1; 49_000]}), "1000 items"),
        ("get_file", json!({"path": long}), "1024 bytes"),
        ("list_issues", json!({"limit": 1_000_000}), "to 50"),
        ("commit_files", json!({"branch": "main", "message": "Many", "files": files}), "100"),
    ] {
        host.call(tool, in_rocket(arguments)).await.is(json!({"outcome": "refused"})).says(limit);
    }
    assert_eq!(w.tap.count(), 0);
}

#[tokio::test]
async fn messages_on_stdio() {
    let w = World::on_loopback().await;
    let mut host = capped_host(&w).await;
    for (line, limit) in
        [("x".repeat(CAP_KIB * 1024 + MIB), "4 MiB"), (call_of_two_million_values(), "50,000")]
    {
        host.send_line(&line).await;
        let refusal = host.next().await.unwrap_or_else(|| panic!("{}", host.log()));
        assert!(string(&refusal["error"]["message"]).contains(limit), "{refusal}");
    }
    host.call("whoami", json!({})).await.has(json!({"login": "bob"}));
}

#[tokio::test]
async fn messages_on_http() {
    let server = Server::start(capped(&host::binary(&["serve", "--demo"], [("LOG_LEVEL", "info")]))).await;
    let refusal = server::reply(server.post().body(call_of_two_million_values())).await;
    assert!(string(&refusal["error"]["message"]).contains("50,000"), "{refusal}");

    // The server hangs up on these, and the reset may overtake its answer.
    let flood = reqwest::Body::wrap_stream(endless(200, " ").body);
    for (request, status) in
        [(server.post().body(flood), 413), (server.post().header("filler", "x".repeat(MIB)), 431)]
    {
        let heard = request.send().await;
        assert!(heard.as_ref().map_or(true, |heard| heard.status() == status), "{heard:?}");
    }
    server::answer(server.call("whoami", json!({}))).await.is(json!({"outcome": "ok"}));
}

#[tokio::test]
async fn replies_that_never_end() {
    let w = World::on_loopback().await.with("TIMEOUT_MS", 80_000);
    let mut host = capped_host(&w).await;
    let (spaces, lines) =
        (Fault::Custom(|| endless(200, " ")), Fault::Custom(|| endless(200, "diff --git a/a b/a\n")));
    let (too_large, first_part) = (json!({"reason": "response_too_large"}), json!({"outcome": "ok"}));
    for (path, fault, tool, arguments, envelope) in [
        ("/issues", &spaces, "list_issues", json!({}), &too_large),
        ("/projects/1", &spaces, "get_project", json!({"project_id": 1}), &too_large),
        (
            "/issues",
            &Fault::Custom(|| endless(500, " ")),
            "list_issues",
            json!({}),
            &json!({"reason": "upstream_error"}),
        ),
        ("/a.txt", &spaces, "get_file", json!({"path": "a.txt", "ref": "main"}), &first_part),
        (".diff", &lines, "get_pull_request_diff", json!({"index": 1}), &first_part),
        ("/logs", &spaces, "get_job_log", json!({"job_id": 1}), &first_part),
    ] {
        w.tap.on("GET", path, fault.clone());
        host.call(tool, in_rocket(arguments)).await.is(envelope.clone());
    }
}

#[tokio::test]
async fn a_list_that_never_ends() {
    let w = World::on_loopback().await.with("TIMEOUT_MS", 80_000);
    let mut host = capped_host(&w).await;
    let mut numbers = 1..;
    w.tap.inject(move |sent| {
        let page = json!([{"id": numbers.next(), "number": numbers.next(), "head": {"ref": "other"}}]);
        let fault =
            Fault::Answer(200, vec![("x-total-count", "1000000".to_owned())], page.to_string().into());
        sent.path().ends_with("/pulls").then_some(fault)
    });
    let answer = host.call("list_pull_requests", in_rocket(json!({"head": "topic"}))).await;
    answer.is(json!({"reason": "response_too_large"})).says("200 pages");
}

#[tokio::test]
async fn files_of_a_gigabyte() {
    let w = World::on_loopback().await;
    let file = write_private(w.scratch(), "");
    File::options().write(true).open(&file).unwrap().set_len(1 << 30).unwrap();
    let mut as_credential = w.command(&["call", "whoami"]);
    as_credential.env("VBCDX_FORGEJO_CREDENTIAL_FILE", &file);
    for (command, limit) in [(as_credential, "64 KiB"), (w.command(&["--env-file", &file, "mcp"]), "1 MiB")] {
        let output = capped(&command).output().await.unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!output.status.success() && said.contains(limit), "{said}");
    }
}
