//! The tools as other programs install them.

use std::io;

use serde_json::{Value, json};

use super::settings::{Mode, Settings};
use super::wiring;

/// Depends on `TOOLSETS` alone.
pub fn manifest(lookup: impl Fn(&str) -> Option<String>) -> io::Result<String> {
    let settings =
        Settings::demo(Mode::Mcp, |name| lookup(name).filter(|_| name == "VBCDX_FORGEJO_TOOLSETS"));
    if let Some(problem) = settings.engine.problem {
        return Err(io::Error::other(problem));
    }
    let mut tools = wiring::catalogue(settings.engine.toolsets);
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
        "contract": "vbcdx.forgejo/1",
        "package_version": env!("CARGO_PKG_VERSION"),
        "tools": tools.collect::<Value>(),
    });
    Ok(format!("{manifest:#}"))
}
