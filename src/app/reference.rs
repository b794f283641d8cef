//! The tool reference, `docs/tools.md`, written from the schemas that hosts get.

use serde_json::{Map, Value};

use super::wiring;
use crate::domain::catalog::Toolsets;
use crate::ports::transport::ToolInfo;

const INTRODUCTION: &str = "# Tools

This page is generated from the tools' own schemas. On `mcp` and `call`, every tool also takes `credential_file`, \
unless a [setting](settings.md) pins one. [Results](results.md) describes the envelope around each tool's data.
";

pub fn tool_reference() -> String {
    let tools = wiring::catalogue(Toolsets::all());
    let sections = Toolsets::all().names().into_iter().map(|toolset| {
        let members = || tools.iter().filter(|tool| tool.toolset == toolset);
        let index: Vec<_> = members().map(|tool| format!("[`{0}`](#{0})", tool.name)).collect();
        format!(
            "\n## Toolset `{toolset}`\n\n{}\n{}",
            index.join(", "),
            members().map(entry).collect::<String>()
        )
    });
    INTRODUCTION.to_owned() + &sections.collect::<String>()
}

fn entry(tool: &ToolInfo) -> String {
    let effect: &str = tool.effect.into();
    let mut text = format!("\n### {}\n\n{}\n\nEffect: `{effect}`.", tool.name, tool.description);
    if !tool.required_permissions.is_empty() {
        text += &format!(" Token scopes: {}.", code_list(tool.required_permissions.iter().copied()));
    }
    let data =
        tool.output_schema.as_ref().and_then(|schema| schema.get("properties")?.get("data")?.as_object());
    if let Some(data) = data.filter(|data| properties(data).next().is_some()) {
        text += &format!(" Data: {}.", code_list(properties(data).map(|(name, _)| name.as_str())));
    }
    let rows = rows("", &tool.input_schema);
    if !rows.is_empty() {
        text += "\n\n| Argument | Type | Required | Meaning |\n|---|---|---|---|";
    }
    text + &rows + "\n"
}

/// A row for each property, followed by those of the objects in it.
fn rows(prefix: &str, schema: &Map<String, Value>) -> String {
    let required = schema.get("required").and_then(Value::as_array);
    properties(schema)
        .filter(|(name, _)| *name != "credential_file")
        .map(|(name, property)| {
            let is_required = required.is_some_and(|names| names.iter().any(|required| required == name));
            let meaning = property.get("description").and_then(Value::as_str).unwrap_or_default();
            let items = property.get("items").and_then(Value::as_object);
            format!(
                "\n| `{prefix}{name}` | {} | {} | {} |{}",
                kind(property),
                if is_required { "yes" } else { "" },
                meaning.replace('|', "\\|").replace('\n', " "),
                items.map(|items| rows(&format!("{prefix}{name}[]."), items)).unwrap_or_default()
            )
        })
        .collect()
}

fn properties(schema: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

fn kind(schema: &Value) -> String {
    match (schema.get("items"), schema.get("enum").and_then(Value::as_array)) {
        (Some(item), _) => format!("list of {}", kind(item)),
        (_, Some(choices)) => code_list(choices.iter().filter_map(Value::as_str)),
        _ => schema.get("type").and_then(Value::as_str).unwrap_or("any").to_owned(),
    }
}

fn code_list<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}
