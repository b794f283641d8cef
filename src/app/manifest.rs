//! The tools as other programs install them.

use std::io;

use serde_json::{Value, json};

use super::settings::{Mode, Settings};
use super::wiring;
use crate::domain::catalog::Toolsets;

/// The toolsets that are on, whatever is wrong with the other settings.
pub fn toolsets(lookup: impl Fn(&str) -> Option<String>) -> io::Result<Toolsets> {
    let settings =
        Settings::demo(Mode::Mcp, |name| lookup(name).filter(|_| name == "VBCDX_FORGEJO_TOOLSETS"));
    settings.engine.problem.map_or(Ok(settings.engine.toolsets), |problem| Err(io::Error::other(problem)))
}

pub const CONTRACT: &str = "vbcdx.forgejo/1";

/// Depends on `TOOLSETS` alone.
pub fn manifest(lookup: impl Fn(&str) -> Option<String>) -> io::Result<String> {
    let mut tools = wiring::catalogue(toolsets(lookup)?);
    tools.sort_by_key(|tool| tool.name);
    let tools = tools.into_iter().map(|tool| {
        json!({
            "name": tool.name,
            "description": tool.description,
            "inputSchema": tool.input_schema,
            "outputSchema": tool.output_schema,
            "effect": tool.effect,
            "required_permissions": tool.required_permissions,
        })
    });
    let manifest = json!({
        "schema_version": 1,
        "service": "forgejo",
        "contract": CONTRACT,
        "package_version": env!("CARGO_PKG_VERSION"),
        "tools": tools.collect::<Value>(),
    });
    Ok(format!("{manifest:#}"))
}
