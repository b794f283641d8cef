//! Lists as a header and a row each. What all rows share, or what follows from a number, is said once.

use std::borrow::Cow;
use std::fmt::Write;

use serde_json::Value;

use super::{literal, render};

/// Objects with more fields than this get a table, not a cell.
const MOST_KEYS_IN_CELL: usize = 2;
const NUMBERING: [&str; 3] = ["number", "index_in_repo", "id"];

struct Column<'a> {
    /// The objects that the field is nested in.
    parents: Vec<&'a str>,
    name: &'a str,
    cells: Vec<Option<&'a Value>>,
}

/// Whether a value needs lines of its own.
pub fn needs_block(name: &str, value: &Value) -> bool {
    let is_wide = |item: &Value| match item {
        Value::Object(fields) => {
            fields.len() > MOST_KEYS_IN_CELL
                || fields
                    .iter()
                    .any(|(name, value)| value.is_array() || value.is_object() || needs_block(name, value))
        }
        _ => false,
    };
    match value {
        Value::String(text) => literal::needs_fence(name, text),
        Value::Array(items) => items.iter().any(is_wide),
        _ => false,
    }
}

/// A table inside a row is indented as its `prefix` is.
pub fn write(out: &mut String, prefix: &str, rows: &[Value]) {
    let indent = " ".repeat(prefix.len() - prefix.trim_start().len());
    let (mut columns, mut parents) = (Vec::new(), Vec::new());
    for (row, value) in rows.iter().enumerate() {
        gather(&mut columns, &mut parents, value, row, rows.len());
    }
    let (blocks, mut columns): (Vec<_>, Vec<_>) = columns
        .into_iter()
        .partition(|column| column.cells.iter().flatten().any(|cell| needs_block(column.name, cell)));
    if rows.len() > 1 {
        say_once(out, &indent, &mut columns);
    }
    if rows.is_empty() {
        return;
    }
    let keys: Vec<_> =
        columns.iter().map(|column| inner_keys(column.cells.iter().flatten().copied())).collect();
    out.push_str(&indent);
    for (column, keys) in columns.iter().zip(&keys) {
        let _ = write!(out, "|{}{}", column.parent(), heading(column.name, keys));
    }
    out.push('\n');
    for row in 0..rows.len() {
        out.push_str(&indent);
        for (column, keys) in columns.iter().zip(&keys) {
            out.push('|');
            if let Some(value) =
                column.at(row).filter(|value| value.as_array().is_none_or(|items| !items.is_empty()))
            {
                cell(out, value, keys, b"|");
            }
        }
        out.push('\n');
        for column in &blocks {
            if let Some(value) = column.at(row) {
                render::field(out, &format!("{indent} {}", column.parent()), column.name, value);
            }
        }
    }
}

impl<'a> Column<'a> {
    /// What comes before the name, with its dots.
    fn parent(&self) -> String {
        self.parents.iter().flat_map(|parent| [parent, "."]).collect()
    }

    fn at(&self, row: usize) -> Option<&'a Value> {
        *self.cells.get(row)?
    }

    fn shared(&self) -> Option<&'a Value> {
        let first = self.at(0)?;
        self.cells.iter().all(|cell| *cell == Some(first)).then_some(first)
    }

    /// The text that every cell has before its row's number.
    fn before_number(&self, numbers: &Column<'_>) -> Option<&'a str> {
        let mut digits = String::new();
        let mut prefixes = self.cells.iter().zip(&numbers.cells).map(|(cell, number)| {
            digits.clear();
            let _ = write!(digits, "{}", (*number)?.as_u64()?);
            match (*cell)? {
                Value::String(text) => text.strip_suffix(&digits).filter(|_| self.name.ends_with("url")),
                value => (Some(value) == *number).then_some(""),
            }
        });
        let first = prefixes.next()??;
        prefixes.all(|prefix| prefix == Some(first)).then_some(first)
    }
}

fn gather<'a>(
    columns: &mut Vec<Column<'a>>,
    parents: &mut Vec<&'a str>,
    value: &'a Value,
    row: usize,
    rows: usize,
) {
    for (name, value) in value.as_object().into_iter().flatten() {
        if value.is_object() {
            parents.push(name);
            gather(columns, parents, value, row, rows);
            parents.pop();
            continue;
        }
        let known = columns.iter().position(|column| column.name == name && column.parents == *parents);
        let at = known.unwrap_or_else(|| {
            columns.push(Column { parents: parents.clone(), name, cells: vec![None; rows] });
            columns.len() - 1
        });
        if let Some(cell) = columns.get_mut(at).and_then(|column| column.cells.get_mut(row)) {
            *cell = Some(value);
        }
    }
}

/// Takes out the columns that one `all:` line can state. The first that differs always stays, so each row has a line.
fn say_once(out: &mut String, indent: &str, columns: &mut Vec<Column<'_>>) {
    let numbering: Vec<_> = NUMBERING
        .iter()
        .filter_map(|name| {
            columns.iter().position(|column| column.name == *name && column.parents.is_empty())
        })
        .collect();
    let anchor =
        numbering.first().copied().or_else(|| columns.iter().position(|column| column.shared().is_none()));
    let (mut line, mut said) = (String::new(), Vec::new());
    for (at, column) in columns.iter().enumerate() {
        let derived = || {
            let mut numbers =
                numbering.iter().filter(|number| **number != at).filter_map(|at| columns.get(*at));
            numbers.find_map(|numbers| Some((column.before_number(numbers)?, numbers.name)))
        };
        let stays = at == anchor.unwrap_or(0);
        let before = line.len();
        if let Some(value) = column.shared().filter(|_| !stays) {
            let keys = inner_keys([value]);
            let _ = write!(line, " {}{}=", column.parent(), heading(column.name, &keys));
            cell(&mut line, value, &keys, b" {");
        } else if let Some((prefix, number)) = derived().filter(|_| !stays) {
            let _ = write!(line, " {}{}=", column.parent(), column.name);
            literal::inline(&mut line, &format!("{prefix}{{{number}}}"), b" ");
        }
        said.push(line.len() > before);
    }
    let mut said = said.into_iter();
    columns.retain(|_| said.next() != Some(true));
    if !line.is_empty() {
        let _ = writeln!(out, "{indent}all:{line}");
    }
}

/// The fields of the small objects in these lists, such as a label's `id` and `name`.
pub fn inner_keys<'a>(lists: impl IntoIterator<Item = &'a Value>) -> Vec<&'a str> {
    let mut keys = Vec::new();
    let objects = lists.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_object);
    for key in objects.flat_map(|object| object.keys()) {
        if !keys.contains(&key.as_str()) {
            keys.push(key.as_str());
        }
    }
    keys
}

pub fn heading<'a>(name: &'a str, keys: &[&str]) -> Cow<'a, str> {
    if keys.len() > 1 { [name, "(", &keys.join(":"), ")"].concat().into() } else { name.into() }
}

/// A scalar, or a list on one line: `1:bug,2:ui`.
pub fn cell(out: &mut String, value: &Value, keys: &[&str], separators: &[u8]) {
    let Value::Array(items) = value else { return literal::scalar(out, value, separators) };
    if items.is_empty() {
        out.push_str("[]");
    }
    let separators = [separators, b",[:"].concat();
    // The last part of an item may hold a colon, since nothing follows it.
    let in_last = separators.split_last().map_or(&[][..], |(_, rest)| rest);
    for (at, item) in items.iter().enumerate() {
        out.push_str(if at > 0 { "," } else { "" });
        if !item.is_object() {
            literal::scalar(out, item, in_last);
            continue;
        }
        for (position, key) in keys.iter().enumerate() {
            out.push_str(if position > 0 { ":" } else { "" });
            if let Some(part) = field_of(item, key) {
                literal::scalar(out, part, if position + 1 == keys.len() { in_last } else { &separators });
            }
        }
    }
}

/// These objects are so small that comparing their names is quicker than hashing one.
fn field_of<'a>(object: &'a Value, wanted: &str) -> Option<&'a Value> {
    object.as_object()?.iter().find_map(|(name, value)| (name == wanted).then_some(value))
}
