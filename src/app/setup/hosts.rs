//! How each MCP host registers the server. `login` prints this, and `config/hosts` is made from it.

use serde_json::{Value, json};

use super::quoted;
use crate::app::settings::PREFIX;

/// Above the longest deadline that can be set, so that the host never gives up on a write first.
const HOST_TIMEOUT_SECONDS: u32 = 130;

pub struct Host {
    pub id: &'static str,
    title: &'static str,
    /// Where the host reads it.
    place: &'static str,
    format: Format,
    /// The host's own command that does the same, up to the first option.
    command: Option<&'static str>,
    /// Given both channels, the host shows its model only the longer, structured one.
    wants_text: bool,
}

enum Format {
    /// The document, from the program's path and its environment.
    Json(fn(&str, Value) -> Value),
    CodexToml,
    CordisPatch,
}

pub const HOSTS: &[Host] = &[
    Host {
        id: "dsh",
        title: "DSH",
        place: "$DSH_HOME/cordis.patch.yml, unless you use the plugin",
        format: Format::CordisPatch,
        command: None,
        wants_text: false,
    },
    Host {
        id: "claude-code",
        title: "Claude Code",
        place: ".mcp.json",
        format: Format::Json(|program, env| json!({"mcpServers": stdio_server(program, env)})),
        command: Some("claude mcp add --scope user forgejo"),
        wants_text: true,
    },
    Host {
        id: "codex",
        title: "Codex",
        place: "~/.codex/config.toml",
        format: Format::CodexToml,
        command: Some("codex mcp add forgejo"),
        wants_text: true,
    },
    Host {
        id: "opencode",
        title: "OpenCode",
        place: "~/.config/opencode/opencode.json",
        format: Format::Json(
            |program, env| json!({"mcp": {"forgejo": {"type": "local", "command": [program, "mcp"], "environment": env}}}),
        ),
        command: Some("opencode mcp add forgejo"),
        wants_text: false,
    },
    Host {
        id: "vscode",
        title: "VS Code",
        place: ".vscode/mcp.json",
        format: Format::Json(|program, env| json!({"servers": stdio_server(program, env)})),
        command: None,
        wants_text: true,
    },
    Host {
        id: "cursor",
        title: "Cursor",
        place: "~/.cursor/mcp.json",
        format: Format::Json(|program, env| json!({"mcpServers": stdio_server(program, env)})),
        command: None,
        wants_text: false,
    },
];

fn stdio_server(program: &str, env: Value) -> Value {
    json!({"forgejo": {"type": "stdio", "command": program, "args": ["mcp"], "env": env}})
}

/// What a host must start. Values are literal, since a host leaves a `${NAME}` that it lacks in place.
pub struct Launch {
    pub program: String,
    /// By name, without the prefix.
    pub settings: Vec<(&'static str, String)>,
}

/// The name and content of each file in `config/hosts`.
pub fn examples() -> impl Iterator<Item = (String, String)> {
    let settings = [
        ("URL", "https://forgejo.example"),
        ("WRITES", "off"),
        ("CREDENTIAL_FILE", "/home/alice/.config/vbcdx/forgejo.env"),
    ];
    let settings = settings.map(|(name, value)| (name, value.to_owned())).into();
    let launch = Launch { program: "/home/alice/.cargo/bin/vbcdx-forgejo".into(), settings };
    HOSTS.iter().map(move |host| {
        let extension = match host.format {
            Format::Json(_) => "json",
            Format::CodexToml => "toml",
            Format::CordisPatch => "yml",
        };
        (format!("{}.{extension}", host.id), host.file(&launch, |document| format!("{document:#}")) + "\n")
    })
}

impl Host {
    /// A heading, and what to run or paste.
    pub fn instructions(&self, launch: &Launch) -> String {
        let Some(command) = self.command else {
            return format!(
                "# {}: add to {}\n{}",
                self.title,
                self.place,
                self.file(launch, Value::to_string)
            );
        };
        let options = self.variables(launch).map(|(name, value)| format!(" --env {name}={}", quoted(value)));
        format!(
            "# {}: run\n{command}{} -- {} mcp",
            self.title,
            options.collect::<String>(),
            quoted(&launch.program)
        )
    }

    fn variables<'a>(&self, launch: &'a Launch) -> impl Iterator<Item = (String, &'a str)> {
        let given = launch.settings.iter().map(|(name, value)| (*name, value.as_str()));
        let output = self.wants_text.then_some(("OUTPUT", "text"));
        let all = given.filter(move |(name, _)| output.is_none() || *name != "OUTPUT").chain(output);
        all.map(|(name, value)| (format!("{PREFIX}{name}"), value))
    }

    /// A JSON string is also a TOML string and a YAML string.
    fn file(&self, launch: &Launch, write_json: fn(&Value) -> String) -> String {
        let program = json!(launch.program);
        let lines = |indent: &str, separator: &str| -> String {
            self.variables(launch)
                .map(|(name, value)| format!("\n{indent}{name}{separator}{}", json!(value)))
                .collect()
        };
        match self.format {
            Format::Json(document) => {
                write_json(&document(&launch.program, self.variables(launch).collect()))
            }
            Format::CodexToml => format!(
                "[mcp_servers.forgejo]\ncommand = {program}\nargs = [\"mcp\"]\ntool_timeout_sec = {HOST_TIMEOUT_SECONDS}\n\n\
                 [mcp_servers.forgejo.env]{}",
                lines("", " = ")
            ),
            Format::CordisPatch => format!(
                "- insert:
    - id: mcp-forgejo
      name: \"@deepseek-ai/dsh-mcp-client\"
      config:
        serverName: forgejo
        transport: stdio
        command: {program}
        args: [mcp]
        toolCallTimeoutMs: {HOST_TIMEOUT_SECONDS}000
        env:{}",
                lines("          ", ": ")
            ),
        }
    }
}
