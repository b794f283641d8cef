//! This program against forgejo-mcp-rs, in turns, on replies recorded from a real server.

use std::process::Command;
use std::time::Instant;

use crate::inputs::Inputs;
use crate::process::{StdioServer, cpu_of, median};
use crate::replay;
use crate::support::host::write_private;
use crate::support::*;
use crate::usage::peak_bytes;

const ROUNDS: usize = 21;
const CALLS_A_ROUND: usize = 300;
const STARTS: usize = 61;
const IN_FLIGHT: usize = 64;
const CALLS_UNDER_LOAD: usize = 2000;

struct Contender {
    command: Command,
    server: StdioServer,
    file_tool: &'static str,
}

pub async fn compare(program: &str, peer: &str, inputs: &mut Inputs) {
    let w = World::new(Backend::Real, Via::Library).await;
    seed(&w, inputs).await;
    let (url, file) =
        (replay::start(w.setting("URL")), write_private(w.scratch(), w.writer.credential_file()));
    let ours = |output: &str| {
        let mut command = Command::new(program);
        let settings = [("URL", url.as_str()), ("CREDENTIAL_FILE", &file), ("OUTPUT", output)];
        command.env_clear().envs(settings.map(|(name, value)| (format!("VBCDX_FORGEJO_{name}"), value)));
        (command, "get_file")
    };
    let mut theirs = Command::new(peer);
    theirs.env_clear().env("FORGEJO_URL", &url).env("FORGEJO_TOKEN", &w.writer.token);
    let mut all =
        [(theirs, "get_file_contents"), ours("text"), ours("both")].map(|(mut command, file_tool)| {
            Contender { server: StdioServer::start(&mut command), command, file_tool }
        });

    let call = |tool: &str, mut arguments: Value| {
        (arguments["owner"], arguments["repo"]) = (json!(w.org), json!(w.repo));
        json!({"name": tool, "arguments": arguments})
    };
    let (get, list) =
        (call("get_issue", json!({"index": 7})), call("list_issues", json!({"limit": 25, "page": 1})));
    let read = |it: &Contender| call(it.file_tool, json!({"path": "src/engine.rs"}));

    println!("| Measure | Peer | `OUTPUT=text` | Default output | Ratio |\n|---|---|---|---|---|");
    row("CPU: get one issue, µs", &mut all, ROUNDS, |it| cpu_a_call(it, &get));
    row("CPU: list 25 issues, µs", &mut all, ROUNDS, |it| cpu_a_call(it, &list));
    row("CPU: read a 29 KB file, µs", &mut all, ROUNDS, |it| cpu_a_call(it, &read(it)));
    row("Text for 25 issues, bytes", &mut all, 1, |it| text_of(it, &list).len() as f64);
    row("Name, description and input schema, bytes a tool", &mut all, 1, bytes_a_tool);
    row("Start to first tool list, ms", &mut all, STARTS, start_time);
    row("Peak memory, one call at a time, MB", &mut all, 1, |it| peak_bytes(it.server.id()).unwrap() / 1e6);
    row("Calls a second, 64 in flight: get one issue", &mut all, ROUNDS, |it| calls_a_second(it, &get));
    row("Peak memory, 64 in flight, MB", &mut all, 1, |it| peak_bytes(it.server.id()).unwrap() / 1e6);
    row("The same load: list 25 issues", &mut all, ROUNDS, |it| calls_a_second(it, &list));
    row("The same load: read a 29 KB file", &mut all, ROUNDS, |it| calls_a_second(it, &read(it)));
    row("Peak memory after all three, MB", &mut all, 1, |it| peak_bytes(it.server.id()).unwrap() / 1e6);
}

async fn seed(w: &World, inputs: &mut Inputs) {
    let mut labels = Vec::new();
    for name in ["bug", "enhancement", "documentation", "priority/high", "needs triage"] {
        labels.push(w.label(name).await);
    }
    let milestone = w.milestone("v1.0").await;
    for _ in 0..60 {
        let labels = [labels[inputs.below(3)], labels[2 + inputs.below(3)]];
        let assignees = &[&w.writer.login][..inputs.below(2)];
        let (title, body, milestone) =
            (inputs.words(5), inputs.prose(600), milestone * inputs.below(2) as u64);
        w.issue_with(json!({"title": title, "body": body, "labels": labels, "assignees": assignees, "milestone": milestone}))
            .await;
    }
    w.commit("main", &[("src/engine.rs", inputs.code(29_000))]).await;
}

/// Measures the contenders in turns, and prints each one's median.
fn row(name: &str, all: &mut [Contender; 3], rounds: usize, measure: impl Fn(&mut Contender) -> f64) {
    let samples: Vec<[f64; 3]> = (0..rounds).map(|_| all.each_mut().map(&measure)).collect();
    let [peer, text, both] = [0, 1, 2].map(|at| median(samples.iter().map(|round| round[at]).collect()));
    let digits = usize::from(peer < 100.0);
    println!("| {name} | {peer:.digits$} | {text:.digits$} | {both:.digits$} | {:.2} |", text / peer);
}

fn text_of(it: &mut Contender, call: &Value) -> String {
    let result = it.server.ask("tools/call", call);
    assert!(result["isError"] != true && result["content"].is_array(), "{call} gave {result}");
    string(&result["content"][0]["text"])
}

/// Makes the calls, `in_flight` at a time. Every reply must be as long as a good one, so that no error is timed.
fn drive(it: &mut Contender, call: &Value, calls: usize, in_flight: usize) {
    let (least, call) = (text_of(it, call).len(), call.to_string());
    for step in 0..calls + in_flight {
        if step >= in_flight {
            assert!(it.server.receive().len() >= least, "a call failed");
        }
        if step < calls {
            it.server.send("tools/call", &call);
        }
    }
}

fn cpu_a_call(it: &mut Contender, call: &Value) -> f64 {
    let before = cpu_of(it.server.id());
    drive(it, call, CALLS_A_ROUND - 1, 1);
    (cpu_of(it.server.id()) - before).as_secs_f64() * 1e6 / CALLS_A_ROUND as f64
}

fn calls_a_second(it: &mut Contender, call: &Value) -> f64 {
    let started = Instant::now();
    drive(it, call, CALLS_UNDER_LOAD - 1, IN_FLIGHT);
    CALLS_UNDER_LOAD as f64 / started.elapsed().as_secs_f64()
}

fn bytes_a_tool(it: &mut Contender) -> f64 {
    let listed = it.server.ask("tools/list", &json!({}));
    let tools = listed["tools"].as_array().unwrap();
    let shown = |tool: &Value| json!({"name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"]});
    tools.iter().map(|tool| shown(tool).to_string().len()).sum::<usize>() as f64 / tools.len() as f64
}

fn start_time(it: &mut Contender) -> f64 {
    let started = Instant::now();
    let mut server = StdioServer::start(&mut it.command);
    server.send("tools/list", "{}");
    server.receive();
    started.elapsed().as_secs_f64() * 1e3
}
