//! Rules for the whole catalogue, checked on the bytes that a host receives.

use std::fs;

use vbcdx_forgejo::app::reference::tool_reference;

use crate::support::host::{Host, binary};
use crate::support::sources::{assert_generated, project_path};
use crate::support::*;

/// What the strictest host accepts. One other keyword turns its checks off.
const KEYWORDS: [&str; 11] = [
    "type",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "const",
    "description",
    "title",
    "default",
    "examples",
];

/// Each tool's effect, the scope it needs, and its arguments. `?` marks an optional one.
const CONTRACT: &str = include_str!("catalog_core.txt");

async fn listed(toolsets: &str) -> Vec<Value> {
    let mut host = Host::ready(binary(&["mcp"], [("TOOLSETS", toolsets)])).await;
    serde_json::from_value(host.request("tools/list", json!({})).await["result"]["tools"].take()).unwrap()
}

/// Everything in a schema that some host would reject or drop.
fn lint(schema: &Value, at: &str) -> Vec<String> {
    let Some(keywords) = schema.as_object() else { return vec![format!("{at} is not an object")] };
    let mut problems: Vec<_> = keywords
        .keys()
        .filter(|keyword| !KEYWORDS.contains(&keyword.as_str()))
        .map(|keyword| format!("{at} has {keyword}"))
        .collect();
    let mut require =
        |holds: bool, what: &str| problems.extend((!holds).then(|| format!("{at} needs {what}")));
    require(keywords.get("type").is_none_or(Value::is_string), "one type");
    require(
        keywords.get("additionalProperties").is_none_or(Value::is_boolean),
        "a boolean additionalProperties",
    );
    require(schema["type"] != "array" || keywords.contains_key("items"), "items");
    let required = schema["required"].as_array().into_iter().flatten();
    require(
        required.map(string).all(|name| schema["properties"].get(name).is_some()),
        "its required properties",
    );

    let properties = schema["properties"].as_object().into_iter().flatten();
    for (name, inner) in properties.chain(keywords.iter().filter(|(keyword, _)| *keyword == "items")) {
        problems.extend(lint(inner, &format!("{at}.{name}")));
    }
    problems
}

#[tokio::test]
async fn every_schema_stays_inside_the_subset_that_hosts_accept() {
    let mut problems = Vec::new();
    for tool in listed("all").await {
        let name = string(&tool["name"]);
        for side in ["inputSchema", "outputSchema"] {
            assert_eq!(tool[side]["type"], "object", "{name} {side}");
            problems.extend(lint(&tool[side], &format!("{name}.{side}")));
        }
        assert_eq!(tool["inputSchema"]["additionalProperties"], false, "{name}");
        let arguments = tool["inputSchema"]["properties"].as_object().unwrap();
        assert!(
            arguments.values().all(|argument| argument["type"].is_string()),
            "{name} has an untyped argument"
        );
        assert!(
            name.len() <= 50 && name.chars().all(|letter| letter.is_ascii_lowercase() || letter == '_'),
            "{name}"
        );
        assert!((10..2048).contains(&string(&tool["description"]).len()), "{name}'s description");
    }
    assert!(problems.is_empty(), "{problems:#?}");
}

#[test]
fn the_lint_rejects_what_hosts_reject() {
    for bad in [
        json!({"$ref": "#/$defs/A"}),
        json!({"type": "integer", "minimum": 1}),
        json!({"type": ["string", "null"]}),
        json!({"type": "array"}),
        json!({"type": "array", "items": {"type": "string", "format": "uri"}}),
        json!({"type": "object", "additionalProperties": {"type": "string"}}),
        json!({"type": "object", "required": ["a"]}),
        json!(true),
    ] {
        assert!(!lint(&json!({"type": "object", "properties": {"a": bad}}), "tool").is_empty(), "{bad}");
    }
}

#[tokio::test]
async fn the_default_tools_are_the_contracts() {
    let manifest = binary(&["manifest"], [("TOOLSETS", "")]).output().await.unwrap().stdout;
    let manifest: Value = serde_json::from_slice(&manifest).unwrap();
    let describe = |tool: &Value| {
        let schema = &tool["inputSchema"];
        let is_required =
            |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let names =
            schema["properties"].as_object().unwrap().keys().filter(|name| *name != "credential_file");
        // A missing `confirm` has a refusal of its own, so the schema may or may not demand it.
        let mut arguments: Vec<_> = names
            .map(
                |name| if is_required(name) || name == "confirm" { name.clone() } else { format!("{name}?") },
            )
            .collect();
        arguments.sort();
        let mut scopes: Vec<_> =
            tool["required_permissions"].as_array().unwrap().iter().map(string).collect();
        scopes.sort();
        format!(
            "{} | {} | {} | {}",
            string(&tool["name"]),
            string(&tool["effect"]),
            scopes.join(" "),
            arguments.join(" ")
        )
    };
    let found: Vec<_> = manifest["tools"].as_array().unwrap().iter().map(describe).collect();
    assert_eq!(found.len(), CONTRACT.lines().count());
    for (found, expected) in found.iter().zip(CONTRACT.lines()) {
        assert_eq!(found.trim_end(), expected);
    }
}

#[tokio::test]
async fn annotations_and_confirmations_follow_the_effect() {
    let catalogue = every_tool();
    for tool in listed("all").await {
        let known = catalogue.as_array().unwrap().iter().find(|known| known["name"] == tool["name"]).unwrap();
        let (reads, destroys) = (known["effect"] == "read", known["effect"] == "destructive");
        assert!(
            fits(&tool["annotations"], &json!({"readOnlyHint": reads, "destructiveHint": destroys})),
            "{}",
            tool["name"]
        );
        assert!(!destroys || tool["inputSchema"]["properties"]["confirm"].is_object(), "{}", tool["name"]);
    }
}

#[tokio::test]
async fn a_default_tool_costs_a_model_under_780_bytes() {
    let tools = listed("core").await;
    let shown = |tool: &Value| json!({"name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"]});
    let average = tools.iter().map(|tool| shown(tool).to_string().len()).sum::<usize>() / tools.len();
    assert!(average < 780, "{average} bytes on average");
}

#[test]
fn the_tool_reference_is_current() {
    assert_generated("docs/tools.md", &tool_reference());
}

#[test]
fn the_settings_reference_is_current() {
    const START: &str = "<!-- Generated from src/app/settings/table.rs. -->\n";
    const END: &str = "<!-- End of the generated table. -->";
    let page = fs::read_to_string(project_path("docs/settings.md")).unwrap();
    let (before, after) = (page.split_once(START).unwrap().0, page.split_once(END).unwrap().1);
    let table = vbcdx_forgejo::app::settings::markdown_table();
    assert_generated("docs/settings.md", &format!("{before}{START}\n{table}\n{END}{after}"));
}

#[test]
fn all_toolsets_together_stay_within_the_128_tools_that_hosts_take() {
    assert!(every_tool().as_array().unwrap().len() <= 128);
}
