//! The text channel: a status line, then the whole answer in few bytes.

use std::fmt::Write;

use serde_json::Value;

use super::{is_raw, literal, table};
use crate::domain::envelope::{Envelope, Verification};
use crate::domain::forgejo::GIT;
use crate::ports::transport::JsonObject;

pub fn render(envelope: &Envelope) -> String {
    let mut out = String::with_capacity(1024);
    status_line(&mut out, envelope);
    // Our messages may span lines (a credential template). Indented, none can pass for a status line or a row.
    for line in envelope.message.iter().flat_map(|message| message.split('\n')) {
        let _ = writeln!(out, "  {}", literal::one_line(line));
    }
    for note in &envelope.notes {
        let _ = writeln!(out, "note: {}", literal::one_line(note));
    }
    if let Some(evidence) = &envelope.evidence {
        object(&mut out, "evidence.", evidence);
    }
    match &envelope.data {
        Some(Value::Object(data)) if data.contains_key("items") => collection(&mut out, "", data),
        Some(Value::Object(data)) => object(&mut out, "", data),
        Some(data) => field(&mut out, "", "data", data),
        None => {}
    }
    out.pop();
    out
}

fn status_line(out: &mut String, envelope: &Envelope) {
    out.push_str(envelope.outcome.into());
    if let Some(reason) = envelope.reason {
        let _ = write!(out, " {}", <&str>::from(reason));
    }
    if envelope.verification != Verification::NotApplicable {
        let _ = write!(out, " ({})", <&str>::from(envelope.verification));
    }
    if let Some((method, path)) = envelope.request.method.as_ref().zip(envelope.request.path.as_ref()) {
        out.extend([" ", method, " ", path]);
    }
    let _ = match (envelope.http_status, envelope.request.attempted) {
        (Some(status), _) => writeln!(out, " {status}"),
        (None, true) if envelope.request.method.as_deref() == Some(GIT) => writeln!(out),
        (None, true) => writeln!(out, ", no reply"),
        (None, false) => writeln!(out, ", not sent"),
    };
}

/// Short fields first, so that nothing is buried behind a long text or a table.
fn object(out: &mut String, prefix: &str, fields: &JsonObject) {
    let mut long = Vec::new();
    for (name, value) in fields {
        if value.get("items").is_some() || table::needs_block(name, value) {
            long.push((name, value));
        } else {
            field(out, prefix, name, value);
        }
    }
    for (name, value) in long {
        field(out, prefix, name, value);
    }
}

pub fn field(out: &mut String, prefix: &str, name: &str, value: &Value) {
    match value {
        Value::Object(fields) if fields.contains_key("items") => {
            collection(out, &format!("{prefix}{name}: "), fields)
        }
        Value::Object(fields) => object(out, &[prefix, name, "."].concat(), fields),
        Value::String(text) if is_raw(name) || literal::needs_fence(name, text) => {
            out.push_str(prefix);
            literal::fenced(out, name, text);
        }
        Value::Array(rows) if table::needs_block(name, value) => {
            let _ = writeln!(out, "{prefix}{name}:");
            table::write(out, prefix, rows);
        }
        _ => {
            let keys = table::inner_keys([value]);
            out.extend([prefix, &table::heading(name, &keys), ": "]);
            table::cell(out, value, &keys, &[]);
            out.push('\n');
        }
    }
}

/// A page or a window: its counters on one line, then its rows.
fn collection(out: &mut String, label: &str, fields: &JsonObject) {
    let is_counter = |value: &Value| matches!(value, Value::Null | Value::Bool(_) | Value::Number(_));
    let counters = fields.iter().filter(|(_, value)| is_counter(value));
    let counters: Vec<_> = counters.map(|(name, value)| format!("{name}={value}")).collect();
    let _ = writeln!(out, "{label}{}", counters.join(" "));
    for (name, value) in fields.iter().filter(|(_, value)| !is_counter(value)) {
        match value {
            Value::Array(rows) if name == "items" && rows.iter().all(Value::is_object) => {
                table::write(out, "", rows)
            }
            _ => field(out, "", name, value),
        }
    }
}
