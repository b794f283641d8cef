//! Coercion by declared type: `"7"` is 7 where an integer is declared, and stays text elsewhere.

use serde_json::Value;

use super::invalid;
use crate::domain::failure::{Failure, Reason, Result};
use crate::domain::schema::KEEP_EMPTY;
use crate::ports::transport::JsonObject;

/// The largest integer that every JSON reader holds exactly.
const MAX_INTEGER: u64 = (1 << 53) - 1;
const MAX_ITEMS: u64 = 1000;
/// Shorter than a token, which is not echoed even when it is sent as a name.
const ECHOED_NAME_CHARS: usize = 32;

/// An optional argument that was empty.
pub struct Ignored {
    pub path: String,
    pub value: Value,
}

pub fn object(
    given: JsonObject,
    schema: &JsonObject,
    path: &str,
    taken: &[&str],
    ignored: &mut Vec<Ignored>,
) -> Result<JsonObject> {
    let properties = schema.get("properties").and_then(Value::as_object);
    let required: Vec<_> = required(schema).collect();
    let path_of = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    let mut result = JsonObject::with_capacity(given.len());
    for (name, value) in given {
        let Some(property) = properties.and_then(|properties| properties.get(&name)?.as_object()) else {
            let declared = properties.into_iter().flat_map(JsonObject::keys).map(String::as_str);
            return Err(unknown(&path_of(&name), &declared.chain(taken.iter().copied()).collect::<Vec<_>>()));
        };
        let optional = !required.contains(&name.as_str());
        let unset = value.is_null() || (value == "" && type_of(property) != "string");
        let value =
            if unset { Value::Null } else { coerce(value, property, &path_of(&name), optional, ignored)? };
        if optional && (unset || is_filler(&value, property)) {
            ignored.push(Ignored { path: path_of(&name), value });
        } else if !unset {
            result.insert(name, value);
        }
    }
    let missing: Vec<_> =
        required.into_iter().filter(|name| !result.contains_key(*name)).map(path_of).collect();
    match missing.len() {
        0 => Ok(result),
        count => Err(invalid(&missing.join("`, `"), if count == 1 { "is required" } else { "are required" })),
    }
}

pub fn required(schema: &JsonObject) -> impl Iterator<Item = &str> {
    strings(schema.get("required"))
}

pub fn strings(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

pub fn type_of(schema: &JsonObject) -> &str {
    schema.get("type").and_then(Value::as_str).unwrap_or_default()
}

fn bound(schema: &JsonObject, keyword: &str) -> Option<u64> {
    schema.get(keyword)?.as_u64()
}

/// Models fill optionals that they do not use. Zero is filler only where it is not a valid value.
fn is_filler(value: &Value, schema: &JsonObject) -> bool {
    let empty = match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Number(number) => number.as_u64() == Some(0) && bound(schema, "minimum") > Some(0),
        _ => false,
    };
    empty && !schema.contains_key(KEEP_EMPTY)
}

fn coerce(
    value: Value,
    schema: &JsonObject,
    path: &str,
    optional: bool,
    ignored: &mut Vec<Ignored>,
) -> Result<Value> {
    match (type_of(schema), value) {
        ("integer", value) => integer(&value, schema, path, optional),
        ("string", Value::String(text)) if optional && text.is_empty() => Ok(text.into()),
        ("string", Value::String(text)) => choice(text, schema, path),
        ("string", Value::Number(number)) if !number.is_f64() => choice(number.to_string(), schema, path),
        ("string", _) => Err(invalid(path, "must be text")),
        ("boolean", value) => match decoded(value) {
            Value::Bool(flag) => Ok(flag.into()),
            _ => Err(invalid(path, "must be true or false")),
        },
        ("array", value) => match decoded(value) {
            Value::Array(items) => array(items, schema, path, ignored),
            _ => Err(invalid(path, "must be a list, in square brackets")),
        },
        ("object", value) => match decoded(value) {
            Value::Object(fields) if schema.contains_key("properties") => {
                object(fields, schema, path, &[], ignored).map(Value::Object)
            }
            Value::Object(fields) => Ok(fields.into()),
            _ => Err(invalid(path, "must be an object, in curly brackets")),
        },
        (_, value) => Ok(value),
    }
}

/// Reads JSON that was sent as a string.
fn decoded(value: Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value)
}

fn integer(value: &Value, schema: &JsonObject, path: &str, optional: bool) -> Result<Value> {
    let least = bound(schema, "minimum").unwrap_or(0);
    let most = bound(schema, "maximum");
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    let whole = number.filter(|number| number.fract() == 0.0 && *number >= 0.0).map(|number| number as u64);
    match (whole, most) {
        (Some(0), _) if optional => Ok(0.into()),
        (Some(number), _) if (least..=most.unwrap_or(MAX_INTEGER)).contains(&number) => Ok(number.into()),
        (_, Some(most)) => Err(invalid(path, &format!("must be a whole number from {least} to {most}"))),
        (_, None) => Err(invalid(path, &format!("must be a whole number, at least {least} and below 2^53"))),
    }
}

fn choice(text: String, schema: &JsonObject, path: &str) -> Result<Value> {
    let Some(choices) = schema.get("enum") else { return Ok(text.into()) };
    match strings(Some(choices)).find(|choice| choice.eq_ignore_ascii_case(text.trim())) {
        Some(choice) => Ok(choice.into()),
        None => {
            let choices: Vec<_> = strings(Some(choices)).collect();
            Err(invalid(path, &format!("must be one of: {}", choices.join(", "))))
        }
    }
}

fn array(items: Vec<Value>, schema: &JsonObject, path: &str, ignored: &mut Vec<Ignored>) -> Result<Value> {
    let most = bound(schema, "maxItems").unwrap_or(MAX_ITEMS);
    if items.len() as u64 > most {
        return Err(invalid(path, &format!("holds at most {most} items; split the call")));
    }
    let Some(item_schema) = schema.get("items").and_then(Value::as_object) else { return Ok(items.into()) };
    let coerced = |(at, item)| coerce(item, item_schema, &format!("{path}[{at}]"), false, ignored);
    items.into_iter().enumerate().map(coerced).collect()
}

fn unknown(path: &str, valid: &[&str]) -> Failure {
    let name: String = path.chars().take(ECHOED_NAME_CHARS).collect();
    let valid = if valid.is_empty() { "none".to_owned() } else { valid.join(", ") };
    Reason::ValidationFailed
        .because(format!("`{name}` is not an argument of this tool. Valid names: {valid}."))
}
