use tokio::process::Command;

use crate::support::host::binary;
use crate::support::*;

const NO_SETTINGS: [(&str, &str); 0] = [];

pub struct Run {
    status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Run {
    pub async fn of(mut command: Command) -> Self {
        command.stdin(std::process::Stdio::null()).output().await.unwrap().into()
    }

    /// The binary with no settings at all, given the words of a command line.
    pub async fn bare(line: &str) -> Self {
        Self::of(binary(&line.split(' ').collect::<Vec<_>>(), NO_SETTINGS)).await
    }

    /// `call` on the world's repository.
    async fn call(w: &World, line: &str) -> Self {
        let line = format!("call {line} --owner acme --repo rocket");
        Self::of(w.command(&line.split(' ').collect::<Vec<_>>())).await
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

fn keys(object: &Value) -> Vec<&String> {
    object.as_object().unwrap().keys().collect()
}

#[tokio::test]
async fn the_manifest_has_the_contracts_shape_and_the_same_bytes_every_time() {
    let run = Run::bare("manifest").await.exits(0);
    let manifest = run.json();
    assert_eq!(keys(&manifest), ["schema_version", "service", "contract", "package_version", "tools"]);
    let head = json!({"schema_version": 1, "service": "forgejo", "contract": "vbcdx.forgejo/1", "package_version": env!("CARGO_PKG_VERSION")});
    assert!(fits(&manifest, &head));

    let tools = manifest["tools"].as_array().unwrap();
    assert!(tools.len() == 35 && tools.is_sorted_by_key(|tool| string(&tool["name"])));
    for tool in tools {
        assert_eq!(
            keys(tool),
            ["name", "description", "inputSchema", "outputSchema", "effect", "required_permissions"]
        );
    }

    let w = World::on_loopback().await;
    let configured =
        binary(&["manifest"], [("URL", w.setting("URL")), ("WRITES", "full"), ("TIMEOUT_MS", "bad")]);
    assert!(Run::of(configured).await.exits(0).stdout == run.stdout);
    assert_eq!(w.tap.count(), 0);
}

#[tokio::test]
async fn help_and_version_succeed() {
    assert!(Run::bare("--version").await.exits(0).stdout.contains(env!("CARGO_PKG_VERSION")));
    let help = Run::bare("--help").await.exits(0).stdout;
    assert!(["mcp", "manifest", "call"].iter().all(|command| help.contains(command)), "{help}");
    let help = Run::bare("call update_issue --help").await.exits(0).stdout;
    assert!(["--owner", "--index", "--json"].iter().all(|flag| help.contains(flag)), "{help}");
}

#[tokio::test]
async fn a_usage_error_has_status_2_and_leaves_stdout_empty() {
    for line in [
        "paint",
        "--colour",
        "mcp extra",
        "manifest --demo",
        "call",
        "call list_isues",
        "call whoami --colour red",
    ] {
        let run = Run::bare(line).await.exits(2);
        assert!(run.stdout.is_empty() && !run.stderr.is_empty(), "{line}");
    }
}

#[tokio::test]
async fn call_takes_lists_as_repeated_flags_or_json() {
    let w = World::on_loopback().await;
    let (bug, ui) = (w.label("bug").await, w.label("ui").await);
    for labels in [
        format!("--labels {bug} --labels {ui}"),
        format!("--labels [{bug},{ui}]"),
        "--add-labels bug --add_labels ui".into(),
    ] {
        let envelope = Run::call(&w, &format!("create_issue --title 7 --body [1,2] {labels} --json"))
            .await
            .exits(0)
            .json();
        let data = json!({"title": "7", "body": "[1,2]", "labels": [{"id": bug}, {"id": ui}]});
        assert!(fits(&envelope, &json!({"outcome": "ok", "data": data})), "{envelope}");
    }
    let printed = Run::call(&w, "get_issue --index 2").await.exits(0).stdout;
    assert_eq!(printed.trim_end(), w.ok("get_issue", json!({"index": 2})).await.text.trim_end());
}

#[tokio::test]
async fn the_exit_status_follows_the_outcome() {
    let w = World::on_loopback().await;
    let bug = w.label("bug").await;
    w.workflow("main", &["test"]).await;
    let ends = async |w: &World, line: &str, outcome: &str, status: i32| {
        assert_eq!(Run::call(w, &format!("{line} --json")).await.exits(status).json()["outcome"], outcome);
    };
    ends(&w, "dispatch_workflow --workflow ci.yml --ref main", "accepted", 0).await;
    ends(&w.with("WRITES", "off"), "create_issue --title New", "refused", 1).await;
    ends(&w, "get_issue --index 9", "failed", 1).await;
    ends(&w.by(&w.reader), &format!("create_issue --title New --labels {bug}"), "unverified", 3).await;
    w.tap.on("POST", "/issues", Fault::BadGateway);
    ends(&w, "create_issue --title New", "indeterminate", 3).await;
}

#[tokio::test]
async fn the_demo_needs_nothing_and_says_what_it_is() {
    for line in [
        "call --demo list_issues --owner acme --repo rocket --json",
        "call list_issues --owner acme --repo rocket --json --demo",
    ] {
        let run = Run::bare(line).await.exits(0);
        assert!(
            number(&run.json()["data"]["count"]) > 0 && run.stderr.to_lowercase().contains("demo"),
            "{}",
            run.stderr
        );
    }
    let mut host = host::Host::ready(binary(&["mcp", "--demo"], NO_SETTINGS)).await;
    let created =
        host.call("create_issue", json!({"owner": "acme", "repo": "rocket", "title": "Mine"})).await;
    let read =
        host.call("get_issue", json!({"owner": "acme", "repo": "rocket", "index": created["number"]})).await;
    read.has(json!({"title": "Mine"}));
}

#[tokio::test]
async fn the_demo_is_never_a_fallback_and_never_reaches_the_configured_server() {
    assert_eq!(Run::bare("call whoami --json").await.exits(1).json()["reason"], "server_not_configured");
    let w = World::on_loopback().await;
    Run::call(&w, "create_issue --title Mine --demo").await.exits(0);
    assert_eq!(w.tap.count(), 0);
}
