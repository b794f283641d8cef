//! What a call gave back, and the assertions that scenarios make about it.

use std::collections::HashMap;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, LazyLock, Mutex};

use jsonschema::Validator;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::tap::Exchange;
use super::world::User;

/// Dereferences to the envelope's `data`, so `answer["title"]` reads a field.
pub struct Answer {
    pub tool: String,
    pub envelope: Value,
    pub text: String,
    /// What the product sent upstream during the call.
    pub requests: Vec<Exchange>,
    is_error: bool,
}

impl Answer {
    pub fn new(tool: &str, envelope: Value, text: String, is_error: bool) -> Self {
        Self { tool: tool.to_owned(), envelope, text, requests: Vec::new(), is_error }
    }

    /// From the `result` of an MCP `tools/call`.
    pub fn from_mcp(tool: &str, result: &Value) -> Self {
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"));
        Self::new(tool, result["structuredContent"].clone(), text.to_owned(), result["isError"] == true)
    }

    /// `data` [`fits`] the pattern.
    #[track_caller]
    pub fn has(&self, pattern: Value) -> &Self {
        self.is(json!({"data": pattern}))
    }

    /// The envelope [`fits`] the pattern.
    #[track_caller]
    pub fn is(&self, pattern: Value) -> &Self {
        assert!(fits(&self.envelope, &pattern), "expected {}\n{self}", brief(&pattern.to_string()));
        self
    }

    /// One field of every row in `data.items`, in order.
    pub fn column(&self, field: &str) -> Value {
        let rows = self["items"].as_array().unwrap_or_else(|| panic!("no items\n{self}"));
        rows.iter().map(|row| row[field].clone()).collect()
    }

    /// The rows in `data.items` have exactly these values in a field, in any order.
    #[track_caller]
    pub fn lists(&self, field: &str, expected: Value) -> &Self {
        let sorted = |values: &Value| {
            let mut values: Vec<_> = values.as_array().unwrap().iter().map(Value::to_string).collect();
            values.sort();
            values
        };
        assert_eq!(sorted(&self.column(field)), sorted(&expected), "\n{self}");
        self
    }

    /// Both channels hold these words.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        let quoted = json!(words).to_string();
        let in_envelope = self.envelope.to_string().contains(quoted.get(1..quoted.len() - 1).unwrap());
        assert!(in_envelope && self.text.contains(words), "expected both channels to say {words:?}\n{self}");
        self
    }

    /// A note holds these words, in both channels.
    #[track_caller]
    pub fn notes(&self, words: &str) -> &Self {
        let notes = self.envelope["notes"].as_array();
        let noted = notes.into_iter().flatten().filter_map(Value::as_str).any(|note| note.contains(words));
        assert!(noted && self.text.contains(words), "expected a note with {words:?}\n{self}");
        self
    }

    /// The call sent no write.
    #[track_caller]
    pub fn wrote_nothing(&self) -> &Self {
        assert!(self.writes().is_empty(), "expected no write\n{self}");
        self.is(json!({"request": {"attempted": false}}))
    }

    pub fn writes(&self) -> Vec<&Exchange> {
        self.requests.iter().filter(|sent| sent.is_write()).collect()
    }

    /// What holds for every call, whatever the scenario.
    pub(super) fn assert_well_formed(&self, schema: Option<&Value>, caller: &User, budget: usize) {
        if let Some(Err(error)) = schema.map(|schema| validator(&self.tool, schema).validate(&self.envelope))
        {
            panic!("the envelope does not fit outputSchema at {}: {error}\n{self}", error.instance_path());
        }
        let succeeded = self.envelope["outcome"] == "ok" || self.envelope["outcome"] == "accepted";
        assert_eq!(self.is_error, !succeeded, "isError\n{self}");
        assert_eq!(self.envelope.get("data").is_some(), succeeded, "data is for successes\n{self}");
        for field in ["reason", "message"] {
            assert_eq!(self.envelope.get(field).is_some(), !succeeded, "{field} is for errors\n{self}");
        }

        let basic = caller.basic().header_value().unwrap();
        let secrets = [&caller.token, &caller.password, basic.expose_secret().trim_start_matches("Basic ")];
        for channel in [&self.envelope.to_string(), &self.text] {
            assert!(channel.len() <= budget, "{} bytes are over the budget\n{self}", channel.len());
            let leaked = secrets.iter().any(|secret| !secret.is_empty() && channel.contains(secret));
            assert!(!leaked, "the credential is in the result\n{self}");
        }
    }
}

impl Deref for Answer {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.envelope["data"]
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{} gave {}", self.tool, brief(&self.envelope.to_string()))?;
        writeln!(out, "--- text\n{}\n--- requests", brief(&self.text))?;
        self.requests.iter().take(30).try_for_each(|sent| writeln!(out, "{sent}"))
    }
}

/// Whether a value matches a pattern. An object may have more fields than its pattern, `null` also
/// matches a missing field, and an array matches item for item (`[]` also matches Go's `null`).
pub fn fits(value: &Value, pattern: &Value) -> bool {
    match (value, pattern) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, want)| fits(&value[name], want))
        }
        (Value::Array(items), Value::Array(wanted)) => {
            items.len() == wanted.len() && items.iter().zip(wanted).all(|(item, want)| fits(item, want))
        }
        (Value::Null, Value::Array(wanted)) => wanted.is_empty(),
        _ => value == pattern,
    }
}

pub fn brief(text: &str) -> String {
    text.chars().take(2000).collect()
}

fn validator(tool: &str, schema: &Value) -> Arc<Validator> {
    static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> = LazyLock::new(Mutex::default);
    let mut compiled = COMPILED.lock().unwrap();
    compiled
        .entry(tool.to_owned())
        .or_insert_with(|| Arc::new(jsonschema::validator_for(schema).unwrap()))
        .clone()
}
