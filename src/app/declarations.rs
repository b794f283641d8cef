//! What installers and registries are told about the program, from the same table as the settings' docs.

use serde_json::{Value, json};

use super::manifest::CONTRACT;
use super::settings::{Mode, PREFIX, Setting, TABLE};

const NPM_PACKAGE: &str = "@vbcdx/forgejo-plugin";
const REGISTRY_NAME: &str = "dev.vbcdx/forgejo";

/// The plugin's `vbcdx.json`.
pub fn installer() -> Value {
    json!({
        "schema_version": 1,
        "server_name": "forgejo",
        "contract": CONTRACT,
        "stdio": {"bin": env!("CARGO_PKG_NAME"), "args": ["mcp"]},
        "http": {"args": ["serve"], "path": "/mcp", "port_env": format!("{PREFIX}HTTP_PORT")},
        "env": TABLE.iter().filter_map(for_installer).collect::<Value>(),
        "credential_file": {"argument": "credential_file"},
        "manifest": {"args": ["manifest"]},
    })
}

fn for_installer(setting: &Setting) -> Option<Value> {
    let modes = [(Mode::Mcp, "stdio"), (Mode::Serve, "http")];
    let modes: Vec<_> =
        modes.into_iter().filter(|(mode, _)| setting.modes.contains(mode)).map(|(_, name)| name).collect();
    let mut entry = json!({
        "name": setting.variable(),
        "description": setting.meaning,
        "kind": "config",
        "required": setting.required,
    });
    if modes.len() == 1 {
        entry.as_object_mut()?.insert("modes".into(), modes.clone().into());
    }
    (!modes.is_empty()).then_some(entry)
}

/// The MCP registry's `server.json`.
pub fn registry() -> Value {
    let variable = |setting: &Setting| {
        let mut entry = json!({"name": setting.variable(), "description": setting.meaning, "isRequired": setting.required});
        if let Some((entry, default)) = entry.as_object_mut().zip(setting.default) {
            entry.insert("default".into(), default.into());
        }
        entry
    };
    let on_stdio = TABLE.iter().filter(|setting| setting.modes.contains(&Mode::Mcp));
    json!({
        "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
        "name": REGISTRY_NAME,
        "title": "Forgejo",
        "description": env!("CARGO_PKG_DESCRIPTION"),
        "version": env!("CARGO_PKG_VERSION"),
        "packages": [{
            "registryType": "npm",
            "identifier": NPM_PACKAGE,
            "version": env!("CARGO_PKG_VERSION"),
            "transport": {"type": "stdio"},
            "packageArguments": [{"type": "positional", "value": "mcp"}],
            "environmentVariables": on_stdio.map(variable).collect::<Value>(),
        }],
    })
}
