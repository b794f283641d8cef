//! What an empty optional means. Mostly nothing; but a list or a milestone that is a call's only change is erased.

use serde_json::{Value, json};

use super::coerce::{Ignored, required, strings, type_of};
use crate::ports::transport::JsonObject;

const CLEAR: &str = "clear";
const NAMED_IN_NOTE: usize = 12;

/// Moves a lone empty into `clear`, and returns the note about those that stay ignored.
pub fn resolve(arguments: &mut JsonObject, schema: &JsonObject, mut ignored: Vec<Ignored>) -> Option<String> {
    if ignored.is_empty() {
        return None;
    }
    let property = |name: &str| schema.get("properties")?.get(name)?.as_object();
    let erasable = |empty: &Ignored| {
        strings(property(CLEAR).and_then(|clear| clear.get("items")?.get("enum")))
            .any(|name| name == empty.path)
    };
    let asks_to_erase = |empty: &&Ignored| {
        erasable(empty) && (empty.value.is_array() || property(&empty.path).map(type_of) == Some("integer"))
    };
    let is_guard = |name: &str| name.starts_with("expected_") || name == "confirm";
    let is_change = |name: &String| !is_guard(name) && !required(schema).any(|other| other == name);

    let asked: Vec<_> = ignored.iter().filter(asks_to_erase).map(|empty| empty.path.clone()).collect();
    if let [only] = asked.as_slice()
        && !arguments.keys().any(is_change)
    {
        arguments.insert(CLEAR.into(), json!([only]));
    }
    ignored.retain(|empty| !strings(arguments.get(CLEAR)).any(|name| name == empty.path));
    ignored.retain(|empty| empty.path != CLEAR || !arguments.get(CLEAR).is_some_and(Value::is_array));

    let names: Vec<_> = ignored.iter().take(NAMED_IN_NOTE).map(|empty| empty.path.as_str()).collect();
    let hint = if ignored.iter().any(erasable) { " To erase a field, name it in `clear`." } else { "" };
    (!names.is_empty()).then(|| format!("Ignored as empty: {}.{hint}", names.join(", ")))
}
