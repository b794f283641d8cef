//! Keeps each channel within its budget, since hosts cut longer results without saying so.

use serde_json::Value;

use super::is_raw;
use super::render::render;
use crate::domain::envelope::Envelope;
use crate::domain::failure::Reason;
use crate::ports::transport::{Effect, JsonObject, Outcome};

/// Titles and URLs are shorter than this, and so are never cut.
const SHORTEST_CUT: usize = 300;
/// The last resort of a result that must be given whatever its size. A SHA is still whole.
const DESPERATE_CUT: usize = 64;
const CUT_NOTE: &str = "Text marked `_truncated` is cut and must not be saved back. For the rest of a body, \
                        get that one item with `body_offset` set to its `body_next_offset`; likewise a \
                        description or message.";
const ROWS_NOTE: &str = "Not every row fits in one result: read on from `next_offset` or `next_page`.";

struct Budget {
    bytes: usize,
    structured: bool,
}

/// Shrinks `envelope` until it fits, and returns its text.
pub fn fit(envelope: &mut Envelope, bytes: usize, structured: bool) -> String {
    let budget = Budget { bytes, structured };
    if let Some(text) = budget.text_of(envelope) {
        return text;
    }
    let Some(mut data) = envelope.data.take() else { return cut_error(envelope, &budget) };
    loop {
        if let Some((fitted, text)) = budget.longest_fit(envelope, &data) {
            *envelope = fitted;
            return text;
        }
        // A page cannot lose rows: a caller who followed `next_page` would never see them.
        let is_page = envelope.effect == Effect::Read && data.get("page").is_some();
        if is_page || !halve_longest_list(&mut data) {
            return give_up(envelope, data, is_page, &budget);
        }
        if !envelope.notes.iter().any(|note| note == ROWS_NOTE) {
            envelope.notes.push(ROWS_NOTE.into());
        }
    }
}

/// About the least that `item` can take in either channel, with every long text cut.
pub fn least_bytes(item: &impl serde::Serialize) -> usize {
    let shortest = cut(&serde_json::to_value(item).unwrap_or_default(), SHORTEST_CUT, &mut false);
    super::escape_hidden(&shortest.to_string()).len()
}

impl Budget {
    fn text_of(&self, envelope: &Envelope) -> Option<String> {
        // sonic-rs escapes a long text several times faster than serde_json, and to the same length.
        let json_fits = || sonic_rs::to_vec(envelope).is_ok_and(|json| json.len() <= self.bytes);
        Some(render(envelope)).filter(|text| text.len() <= self.bytes && (!self.structured || json_fits()))
    }

    /// Finds the highest length at which cutting every longer text makes `data` fit.
    fn longest_fit(&self, frame: &Envelope, data: &Value) -> Option<(Envelope, String)> {
        let attempt = |length| {
            let (mut envelope, mut was_cut) = (frame.clone(), false);
            envelope.data = Some(cut(data, length, &mut was_cut));
            envelope.notes.extend(was_cut.then(|| CUT_NOTE.to_owned()));
            self.text_of(&envelope).map(|text| (envelope, text))
        };
        let (mut best, mut fits, mut too_long) = (attempt(SHORTEST_CUT)?, SHORTEST_CUT, self.bytes);
        while too_long > fits + fits / 32 {
            let length = fits.midpoint(too_long);
            match attempt(length) {
                Some(fitted) => (best, fits) = (fitted, length),
                None => too_long = length,
            }
        }
        Some(best)
    }
}

/// A copy in which each text longer than `length` is cut and marked.
fn cut(value: &Value, length: usize, was_cut: &mut bool) -> Value {
    let fields = match value {
        Value::Array(items) => return items.iter().map(|item| cut(item, length, was_cut)).collect(),
        Value::Object(fields) => fields,
        scalar => return scalar.clone(),
    };
    let (mut copy, mut marks, mut cut_inside) = (JsonObject::new(), JsonObject::new(), false);
    for (name, value) in fields {
        let value = match value {
            Value::String(text) if text.len() > length && !is_raw(name) => {
                let kept = text.get(..text.floor_char_boundary(length)).unwrap_or_default();
                marks.insert(format!("{name}_truncated"), true.into());
                if matches!(name.as_str(), "body" | "description" | "message") {
                    let start = fields.get(&format!("{name}_offset")).and_then(Value::as_u64).unwrap_or(0);
                    marks.insert(format!("{name}_next_offset"), (start + kept.len() as u64).into());
                }
                kept.into()
            }
            value => cut(value, length, &mut cut_inside),
        };
        copy.insert(name.clone(), value);
    }
    if marks.contains_key("body_next_offset") {
        copy.shift_remove("body_sha256");
    }
    if cut_inside && copy.contains_key("items") {
        copy.insert("truncated".into(), true.into());
    }
    *was_cut |= cut_inside || !marks.is_empty();
    copy.append(&mut marks);
    copy.into()
}

/// Drops the later half of the list with the most rows, and corrects its counters. False if no list can shrink.
fn halve_longest_list(data: &mut Value) -> bool {
    let rows = most_rows(data);
    rows > 1 && halve_list_of(data, rows)
}

fn most_rows(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(most_rows).fold(items.len(), usize::max),
        Value::Object(fields) => fields.values().map(most_rows).max().unwrap_or(0),
        _ => 0,
    }
}

fn halve_list_of(value: &mut Value, rows: usize) -> bool {
    let fields = match value {
        Value::Array(items) => return items.iter_mut().any(|item| halve_list_of(item, rows)),
        Value::Object(fields) => fields,
        _ => return false,
    };
    let kept = rows / 2;
    let found = fields.iter_mut().find_map(|(name, value)| {
        value.as_array_mut().filter(|items| items.len() == rows)?.truncate(kept);
        Some(name.clone())
    });
    let marks: Vec<(String, Value)> = match (found, fields.get("offset").and_then(Value::as_u64)) {
        (None, _) => return fields.values_mut().any(|value| halve_list_of(value, rows)),
        (Some(name), _) if name != "items" => vec![(format!("{name}_truncated"), true.into())],
        (Some(_), offset) => {
            let mut marks = vec![("count", kept.into()), ("truncated", true.into())];
            match offset {
                Some(offset) => marks.push(("next_offset", (offset + kept as u64).into())),
                // An included first page.
                None if fields.contains_key("page") => {
                    marks.extend([
                        ("limit", kept.into()),
                        ("next_page", 2.into()),
                        ("has_more", true.into()),
                    ]);
                }
                None => {}
            }
            marks.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
        }
    };
    fields.extend(marks);
    true
}

fn give_up(envelope: &mut Envelope, data: Value, is_page: bool, budget: &Budget) -> String {
    if envelope.effect != Effect::Read {
        // A write that happened is never reported as failed.
        envelope.data = Some(cut(&data, DESPERATE_CUT, &mut false));
        envelope.notes.push(CUT_NOTE.into());
        return render(envelope);
    }
    let fix = match data.get("count").and_then(Value::as_u64).filter(|count| is_page && *count > 1) {
        Some(count) => format!("Call again with `limit` {} or lower, from page 1.", count / 2),
        None => "Ask for less, or have the operator raise it.".to_owned(),
    };
    let message = format!("The result does not fit VBCDX_FORGEJO_MAX_RESULT_BYTES. {fix}");
    envelope.fail(Outcome::Failed, Reason::ResponseTooLarge.because(message));
    cut_error(envelope, budget)
}

/// An error is only long when it quotes many names, and its first words say what is wrong.
fn cut_error(envelope: &mut Envelope, budget: &Budget) -> String {
    let mut evidence = envelope.evidence.take().map(Value::Object);
    loop {
        envelope.evidence = evidence
            .as_ref()
            .and_then(|evidence| cut(evidence, SHORTEST_CUT, &mut false).as_object().cloned());
        if let Some(text) = budget.text_of(envelope) {
            return text;
        }
        let has_shrunk = halve_message(envelope, 2 * SHORTEST_CUT)
            || evidence.as_mut().is_some_and(halve_longest_list)
            || halve_message(envelope, DESPERATE_CUT);
        if !has_shrunk {
            return render(envelope);
        }
    }
}

/// False if the message is no longer than `least` already.
fn halve_message(envelope: &mut Envelope, least: usize) -> bool {
    let Some(message) = envelope.message.as_mut().filter(|message| message.len() > least) else {
        return false;
    };
    message.truncate(message.floor_char_boundary(message.len() / 2));
    message.push('…');
    true
}
