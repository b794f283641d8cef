//! Real MCP hosts, each in an empty home folder. Only the model is played.

use std::path::Path;

use axum::Router;
use bytes::Bytes;
use tokio::process::Command;

use super::{pack, succeed};
use crate::support::host::{private_folder, write_private};
use crate::support::*;

fn host(name: &str, home: &Path) -> Command {
    let mut command = Command::new(name);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home).current_dir(home);
    command.env("npm_config_offline", "true");
    command
}

/// A model that asks who it is, and then repeats the answer.
async fn model(request: Bytes) -> String {
    let request: Value = serde_json::from_slice(&request).unwrap();
    let result = request["messages"].as_array().unwrap().iter().find(|message| message["role"] == "tool");
    let whoami =
        json!({"index": 0, "id": "1", "function": {"name": "mcp__forgejo__whoami", "arguments": "{}"}});
    let choice = match result {
        None => json!({"delta": {"tool_calls": [whoami]}, "finish_reason": "tool_calls"}),
        Some(result) => json!({"delta": {"content": result["content"]}, "finish_reason": "stop"}),
    };
    format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [choice]}))
}

#[tokio::test]
#[ignore = "run by .ci/run hosts"]
async fn dsh_loads_the_packed_plugin_and_asks_a_real_server() {
    let (w, home) = (World::new(Backend::Real, Via::Library).await, private_folder());
    let model = loopback::serve(Router::new().fallback(model)).await;
    let dsh = |arguments: &[&str]| {
        let mut command = host("dsh", home.path());
        command.args(arguments).env("DSH_TELEMETRY_DISABLED", "1");
        command.envs([("DEEPSEEK_BASE_URL", model.as_str()), ("DEEPSEEK_API_KEY", "unused")]);
        command.env("VBCDX_FORGEJO_URL", w.setting("URL")).env("VBCDX_FORGEJO_WRITES", "write");
        command.env("VBCDX_FORGEJO_CREDENTIAL_FILE", write_private(w.scratch(), w.writer.credential_file()));
        command
    };
    succeed(&mut dsh(&["plugin", "--profile", "headless", "add", &pack(home.path()).await])).await;

    let said = succeed(&mut dsh(&["--profile", "headless", "go"])).await;
    for expected in ["ok GET /api/v1/user 200", &format!("login: {}", w.writer.login), "writes: write"] {
        assert!(said.contains(expected), "{said}");
    }
    // DSH would withhold this variable for its name; the server can only object to it if it arrives.
    let said = succeed(
        dsh(&["--profile", "headless", "go"]).env("VBCDX_FORGEJO_WEBHOOK_SECRET_FILE", "not a full path"),
    )
    .await;
    assert!(said.contains("server_not_configured") && said.contains("WEBHOOK_SECRET_FILE"), "{said}");
}

#[tokio::test]
#[ignore = "run by .ci/run hosts"]
async fn opencode_connects() {
    let home = private_folder();
    let opencode = |arguments: &[&str]| {
        let mut command = host("opencode", home.path());
        let switches = ["PURE", "DISABLE_AUTOUPDATE", "DISABLE_MODELS_FETCH", "DISABLE_DEFAULT_PLUGINS"];
        command.args(arguments).envs(switches.map(|name| (format!("OPENCODE_{name}"), "1")));
        command
    };
    succeed(&mut opencode(&["mcp", "add", "forgejo", "--", &program(), "mcp", "--demo"])).await;
    let said = succeed(&mut opencode(&["mcp", "list"])).await;
    assert!(said.contains("forgejo") && said.contains("connected"), "{said}");
}

#[tokio::test]
#[ignore = "run by .ci/run hosts"]
async fn the_inspectors_strict_lint_passes_with_every_toolset_on() {
    let home = private_folder();
    for era in ["legacy", "modern"] {
        let mut inspector = host("mcp-inspector", home.path());
        inspector.args([
            "--cli",
            &program(),
            "mcp",
            "-e",
            "VBCDX_FORGEJO_TOOLSETS=all",
            "--protocol-era",
            era,
        ]);
        let listed: Value =
            serde_json::from_str(&succeed(inspector.args(["--method", "tools/list", "--strict"])).await)
                .unwrap();
        assert_eq!(listed["tools"].as_array().unwrap().len(), every_tool().as_array().unwrap().len());
    }
}
