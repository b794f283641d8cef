//! JSON Schemas in the subset that every MCP host accepts.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::ports::transport::JsonObject;

/// Marks an optional argument whose empty value is a real value: `#[schemars(extend("x-keep-empty" = true))]`.
pub const KEEP_EMPTY: &str = "x-keep-empty";

const INPUT_KEYWORDS: &[&str] = &["type", "description", "properties", "required", "items", "enum"];
const OUTPUT_KEYWORDS: &[&str] = &["type", "properties", "required", "items", "enum"];

pub fn of_input<T: JsonSchema>() -> JsonObject {
    generate::<T>(SchemaSettings::draft07().for_deserialize())
}

pub fn of_output<T: JsonSchema>() -> JsonObject {
    let mut schema = generate::<T>(SchemaSettings::draft07().for_serialize());
    visit(&mut schema, &|schema| schema.retain(|key, _| OUTPUT_KEYWORDS.contains(&key.as_str())));
    schema
}

fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> JsonObject {
    settings.inline_subschemas = true;
    settings.transforms.clear();
    let mut schema = into_object(settings.into_generator().into_root_schema_for::<T>().to_value());
    visit(&mut schema, &drop_null);
    schema
}

/// Splits a tool's own schema into its description and the schema that hosts see.
pub fn publish_input(own: &JsonObject) -> (String, JsonObject) {
    let mut schema = own.clone();
    visit(&mut schema, &|schema| {
        schema.retain(|key, _| INPUT_KEYWORDS.contains(&key.as_str()));
        if let Some(Value::String(description)) = schema.get_mut("description") {
            *description = description.replace('\n', " ");
        }
    });
    let description = schema.shift_remove("description");
    schema.entry("properties").or_insert_with(|| json!({}));
    schema.insert("additionalProperties".into(), false.into());
    (description.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned(), schema)
}

/// Adds a required text argument that the engine reads, not the tool.
pub fn require_text(schema: &mut JsonObject, name: &str, description: &str) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.insert(name.into(), json!({"type": "string", "description": description}));
    }
    if let Value::Array(required) = schema.entry("required").or_insert_with(|| json!([])) {
        required.push(name.into());
    }
}

pub fn into_object(value: Value) -> JsonObject {
    match value {
        Value::Object(object) => object,
        _ => JsonObject::new(),
    }
}

/// An optional value is one that may be absent: hosts reject the type lists that say "or null".
fn drop_null(schema: &mut JsonObject) {
    if let Some(Value::Array(choices)) = schema.shift_remove("anyOf") {
        for (key, value) in choices.into_iter().next().map(into_object).unwrap_or_default() {
            schema.entry(key).or_insert(value);
        }
    }
    if let Some(types) = schema.get_mut("type")
        && let Some(first) = types.get(0)
    {
        *types = first.clone();
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
}

fn visit(schema: &mut JsonObject, change: &impl Fn(&mut JsonObject)) {
    change(schema);
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().filter_map(Value::as_object_mut).for_each(|property| visit(property, change));
    }
    if let Some(Value::Object(items)) = schema.get_mut("items") {
        visit(items, change);
    }
}
