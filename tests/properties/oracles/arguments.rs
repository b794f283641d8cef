//! Coercion, held against the tool's schema.

use serde_json::{Value, json};
use vbcdx_forgejo::domain::arguments::normalise;
use vbcdx_forgejo::domain::tool::Entry;
use vbcdx_forgejo::ports::transport::JsonObject;

use super::SECRET;

/// A value of the schema's type, with every field given and `text` for each free text.
pub fn example(schema: &Value, text: &str) -> Value {
    let fields = schema["properties"].as_object().into_iter().flatten();
    match schema["type"].as_str() {
        Some("object") => fields.map(|(name, field)| (name.clone(), example(field, text))).collect(),
        Some("array") => json!([example(&schema["items"], text)]),
        Some("integer") => json!(1),
        Some("boolean") => json!(true),
        _ => schema["enum"].get(0).cloned().unwrap_or_else(|| json!(text)),
    }
}

pub fn keep_their_meaning_or_are_refused(tool: &Entry, given: &JsonObject) {
    let arguments = match normalise(given.clone(), tool.input(), &[]) {
        Ok(normalised) => normalised.arguments,
        // An unknown name is repeated, and a value never.
        Err(failure) if failure.message.contains("is not an argument") => return,
        Err(failure) => return assert!(!failure.message.contains(SECRET), "{}", failure.message),
    };
    let again = normalise(arguments.clone(), tool.input(), &[]).map(|again| again.arguments);
    assert_eq!(again.ok().as_ref(), Some(&arguments), "a second coercion changes them");
    for (name, value) in &arguments {
        means_the_same(given.get(name).unwrap_or(&Value::Null), value, &tool.input()["properties"][name]);
    }
    if let Ok(call) = (tool.parse)(&arguments.into()) {
        let route = call.route();
        let is_plain = |segment: &str| !matches!(segment, "." | "..") && !segment.contains(['?', '#']);
        assert!(route.is_git() || route.path().split('/').all(is_plain), "{}", route.path());
    }
}

fn means_the_same(given: &Value, read: &Value, schema: &Value) {
    let is_right = match (schema["type"].as_str(), read) {
        (Some("string"), Value::String(text)) => match schema["enum"].as_array() {
            Some(choices) => choices.contains(read),
            None => given == read || given.as_number().is_some_and(|number| number.to_string() == *text),
        },
        (Some("integer"), Value::Number(_)) => {
            let exact = given.as_u64().or_else(|| given.as_str()?.parse().ok());
            let bounds =
                schema["minimum"].as_u64().unwrap_or(0)..=schema["maximum"].as_u64().unwrap_or(u64::MAX);
            read.as_u64()
                .is_some_and(|number| bounds.contains(&number) && exact.is_none_or(|exact| exact == number))
        }
        (Some("boolean"), Value::Bool(flag)) => given.to_string().contains(&flag.to_string()),
        (Some("array"), Value::Array(items)) => {
            // A list in a string, or a `clear` that was not given, has nothing to compare with.
            let given = given.as_array().filter(|given| !given.is_empty()).unwrap_or(items);
            given.iter().zip(items).for_each(|(given, item)| means_the_same(given, item, &schema["items"]));
            given.len() == items.len()
        }
        (Some("object"), Value::Object(fields)) => {
            let given = if given.is_object() { given } else { read };
            fields
                .iter()
                .for_each(|(name, field)| means_the_same(&given[name], field, &schema["properties"][name]));
            true
        }
        (declared, _) => declared.is_none() && given == read,
    };
    assert!(is_right, "{given} was read as {read} for {schema}");
}
