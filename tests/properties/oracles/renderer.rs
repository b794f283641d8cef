//! The text channel and the budget, held against a reader that knows only what `docs/results.md` says.

use serde_json::{Value, json};
use vbcdx_forgejo::domain::envelope::Envelope;
use vbcdx_forgejo::domain::failure::Reason;
use vbcdx_forgejo::domain::text::present;
use vbcdx_forgejo::ports::transport::{Effect, Outcome};

const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

fn success(effect: Effect, data: Value) -> Envelope {
    Envelope { outcome: Outcome::Ok, data: Some(data), ..Envelope::new(effect) }
}

/// The lines outside fences, and what is inside each fence. Anything that could close a fence does.
fn read(text: &str) -> (Vec<&str>, Vec<String>) {
    let (mut outside, mut fenced) = (Vec::new(), Vec::new());
    let mut lines = text.split_inclusive(LINE_BREAKS);
    while let Some(line) = lines.next() {
        if !line.starts_with("```") {
            outside.push(line.strip_suffix('\n').unwrap_or(line));
            continue;
        }
        fenced.push(lines.by_ref().take_while(|inside| !inside.trim().starts_with(line.trim())).collect());
    }
    (outside, fenced)
}

/// A row's cells, with their quoting undone. A backslash takes the meaning off a bar wherever it stands.
fn cells(row: &str) -> Vec<String> {
    let mut cells: Vec<String> = Vec::new();
    for part in row.split('|').skip(1) {
        match cells.last_mut().filter(|cell| cell.ends_with('\\')) {
            Some(cell) => cell.extend(["|", part]),
            None => cells.push(part.to_owned()),
        }
    }
    cells
}

fn unquoted(cell: &str) -> String {
    let Some(quoted) = cell.strip_prefix('"') else { return cell.to_owned() };
    let (mut chars, mut text) = (quoted.strip_suffix('"').unwrap().chars(), String::new());
    while let Some(next) = chars.next() {
        assert_ne!(next, '"', "a quote ends {cell} early");
        text.push(match (next == '\\').then(|| chars.next().unwrap()) {
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('u') => {
                let code: String = chars.by_ref().skip(1).take_while(|digit| *digit != '}').collect();
                char::from_u32(u32::from_str_radix(&code, 16).unwrap()).unwrap()
            }
            escaped => escaped.unwrap_or(next),
        });
    }
    text
}

/// Each row is a title, a label and a body. The first two are at most 255 bytes, as Forgejo keeps them.
pub fn rows_forge_nothing(rows: &[(String, String, String)], note: String) {
    let item = |((title, label, body), number): (&(String, String, String), u64)| json!({"number": number, "title": title, "labels": [{"id": 1, "name": label}], "body": body});
    let items: Value = rows.iter().zip(1..).map(item).collect();
    let mut envelope = success(Effect::Read, json!({"items": items, "count": rows.len()}));
    envelope.notes.push(note);
    let text = present(&mut envelope, 40960, true);

    let (table, others): (Vec<_>, Vec<_>) = read(&text).0.into_iter().partition(|line| line.starts_with('|'));
    let count = |start: &str| others.iter().filter(|line| line.starts_with(start)).count();
    assert_eq!((count("ok"), count("count="), count("note: ")), (1, 1, envelope.notes.len()), "{text}");
    assert_eq!(others.len(), 2 + count("note: ") + count("all: ") + count(" body:"), "{text}");
    assert_eq!(table.len(), 1 + rows.len(), "{text}");
    let header = cells(table[0]);
    for (row, (title, ..)) in table[1..].iter().zip(rows) {
        assert_eq!(cells(row).len(), header.len(), "{text}");
        if header.get(1).is_some_and(|name| name == "title") {
            assert_eq!(&unquoted(&cells(row)[1]), title);
        }
    }
}

pub fn file_stays_in_its_fence(path: &str, content: String) {
    let text = present(&mut success(Effect::Read, json!({"path": path, "content": content})), 40960, true);
    let (outside, fenced) = read(&text);
    let is_open_ended = outside.last() == Some(&"content (no final newline):");
    assert_eq!(fenced, [content + if is_open_ended { "\n" } else { "" }], "{text}");
    assert_eq!(outside.iter().filter(|line| !line.starts_with("note: ")).count(), 3, "{text}");
}

pub fn error_fits_under_one_status_line(message: String, names: Vec<String>) {
    let mut envelope = Envelope::new(Effect::Write);
    envelope
        .fail(Outcome::Unverified, Reason::VerificationFailed.because(message).with("not_applied", names));
    let text = fitted(&mut envelope, 4096);
    let unindented: Vec<_> = read(&text).0.into_iter().filter(|line| !line.starts_with("  ")).collect();
    assert!(unindented[0].starts_with("unverified"), "{text}");
    assert!(unindented[1..].iter().all(|line| line.starts_with("evidence.")), "{text}");
}

#[track_caller]
fn fitted(envelope: &mut Envelope, budget: usize) -> String {
    let text = present(envelope, budget, true);
    let json = envelope.clone().into_value().to_string();
    assert!(text.len().max(json.len()) <= budget, "{} and {} bytes\n{text}", text.len(), json.len());
    text
}

pub fn write_fits_and_succeeds(title: &str, body: &str, labels: &[String], budget: usize) {
    let labels: Value = labels.iter().map(|name| json!({"id": 1, "name": name})).collect();
    let mut envelope =
        success(Effect::Write, json!({"number": 7, "title": title, "labels": labels, "body": body}));
    fitted(&mut envelope, budget);
    assert!(envelope.outcome == Outcome::Ok && envelope.data.unwrap()["number"] == 7);
}

pub fn window_fits_and_says_where_it_was_cut(bodies: &[String], offset: usize, budget: usize) {
    let items: Value = bodies.iter().zip(1..).map(|(body, id)| json!({"id": id, "body": body})).collect();
    let window = json!({"items": items, "count": bodies.len(), "offset": offset, "next_offset": null});
    let mut envelope = success(Effect::Read, window);
    fitted(&mut envelope, budget);
    let data = envelope.data.unwrap();
    let shown = data["items"].as_array().unwrap();
    assert_eq!(data["next_offset"], json!((shown.len() < bodies.len()).then_some(offset + shown.len())));
    for (item, body) in shown.iter().zip(bodies) {
        let end = item["body_next_offset"].as_u64().map_or(body.len(), |end| end as usize);
        assert_eq!(item["body"].as_str(), body.get(..end));
    }
}
