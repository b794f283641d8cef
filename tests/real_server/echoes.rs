//! A credential that comes back is in no result, log or span.

use secrecy::ExposeSecret;

use super::{behind_a_proxy, in_repository};
use crate::support::collector::Collector;
use crate::support::host::Host;
use crate::support::*;

behind_a_proxy!(in_what_others_wrote, in_the_servers_own_errors, in_a_proxys_pages_and_headers);

/// `mcp` with all of its records on.
struct Watched {
    host: Host,
    collector: Collector,
    results: String,
}

impl Watched {
    async fn start(w: &World) -> Self {
        let collector = Collector::start().await;
        let command = collector.receives_from(w.with("LOG_LEVEL", "debug").command(&["mcp"]));
        Self { host: Host::ready(command).await, collector, results: String::new() }
    }

    async fn call(&mut self, w: &World, tool: &str, arguments: Value) -> Answer {
        let answer = self.host.call(tool, in_repository(w, arguments)).await;
        self.results += &format!("{}{}", answer.envelope, answer.text);
        answer
    }

    async fn never_showed(mut self, secrets: &[&str]) {
        self.host.close_input();
        self.host.exit().await;
        eventually("the spans", async || (self.collector.count("tools/call ") > 0).then_some(())).await;
        for secret in secrets {
            assert!(!self.results.contains(secret), "{}", self.results);
            assert!(!self.host.log().contains(secret), "{}", self.host.log());
            assert_eq!(self.collector.count(secret), 0);
        }
    }
}

async fn in_what_others_wrote(w: World) {
    let pasted = format!("curl -H 'Authorization: token {}'", w.writer.token);
    let masked = format!("Authorization: token {}", "*".repeat(w.writer.token.len()));
    let index = w.issue_with(json!({"title": pasted, "body": pasted})).await;
    w.comment(index, &pasted).await;
    let pull = w.pull_with("topic", &[("try.sh", &pasted)]).await;

    let mut mcp = Watched::start(&w).await;
    for (tool, arguments) in [
        ("list_issues", json!({})),
        ("list_comments", json!({"index": index})),
        ("get_file", json!({"path": "try.sh", "ref": "topic"})),
        ("get_pull_request_diff", json!({"index": pull.number})),
        ("search_code", json!({"query": "curl", "ref": "topic"})),
    ] {
        mcp.call(&w, tool, arguments).await.says(&masked);
    }
    mcp.never_showed(&[&w.writer.token]).await;
}

/// The server quotes a name that it cannot find, and a token is easily pasted into the wrong argument.
async fn in_the_servers_own_errors(w: World) {
    w.commit("main", &[("a.txt", "a")]).await;
    let token = &w.writer.token;
    let (_, error) = w.rest(http::Method::GET, &format!("contents/a.txt?ref={token}"), Value::Null).await;
    assert!(error.to_string().contains(token), "{error}");

    let mut mcp = Watched::start(&w).await;
    for (tool, arguments) in [
        ("get_file", json!({"path": "a.txt", "ref": token})),
        ("get_file", json!({"path": token})),
        ("list_issues", json!({"labels": [token]})),
        ("create_pull_request", json!({"title": "New", "head": token, "base": "main"})),
    ] {
        mcp.call(&w, tool, arguments).await.is(json!({"data": null}));
    }
    mcp.never_showed(&[token]).await;
}

async fn in_a_proxys_pages_and_headers(w: World) {
    let w = w.by(&w.writer.with_token(""));
    let header = w.writer.basic().header_value().unwrap().expose_secret().to_owned();
    let (pair, password) = (header.trim_start_matches("Basic "), &w.writer.password);
    let page = format!("<h1>Blocked</h1><pre>Authorization: {header} ({password})</pre>");

    let mut mcp = Watched::start(&w).await;
    for (status, name, value) in [
        (400, "www-authenticate", header.clone()),
        (302, "location", format!("/sign-in?authorization={pair}")),
        (301, "location", format!("/api/v1/repos/{}/{password}/issues", w.org)),
        (429, "retry-after", header.clone()),
    ] {
        let echo = Fault::Answer(status, vec![(name, value)], page.clone().into());
        w.tap.inject(move |sent| (sent.method == "GET").then(|| echo.clone()));
        mcp.call(&w, "list_issues", json!({})).await.is(json!({"outcome": "failed"}));
        mcp.call(&w, "create_issue", json!({"title": "New"})).await.is(json!({"outcome": "unverified"}));
    }
    mcp.never_showed(&[pair, password]).await;
}
