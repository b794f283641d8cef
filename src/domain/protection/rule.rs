//! A rule keeps every field that the server sent, since the policy must also see those that it does not know.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::domain::forgejo::or_default;
use crate::ports::transport::JsonObject;

const CONTEXTS: &str = "status_check_contexts";
/// Shown in a list even when they are off.
const HEADLINES: [&str; 4] = ["enable_push", "enable_status_check", CONTEXTS, "required_approvals"];
const NAMED_AT_MOST: usize = 5;

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(from = "Reported")]
pub struct Rule {
    pub rule_name: String,
    /// Empty for a glob.
    branch_name: String,
    #[serde(flatten)]
    pub(super) fields: JsonObject,
}

#[derive(Deserialize, JsonSchema)]
struct Reported {
    rule_name: String,
    #[serde(default, deserialize_with = "or_default")]
    branch_name: String,
    #[serde(flatten)]
    fields: JsonObject,
}

impl From<Reported> for Rule {
    fn from(Reported { rule_name, branch_name, mut fields }: Reported) -> Self {
        // A field's name is shown as it is, so it must be one that cannot forge a line.
        let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        fields.retain(|name, _| is_plain(name) && !matches!(name.as_str(), "created_at" | "updated_at"));
        // Go writes an empty list as null.
        fields.values_mut().filter(|value| value.is_null()).for_each(|value| *value = json!([]));
        Self { rule_name, branch_name, fields }
    }
}

impl Rule {
    /// The rule that a create with no fields makes.
    pub fn blank(name: &str) -> Self {
        Self { rule_name: name.to_owned(), ..Self::default() }
    }

    /// Without what is off or empty, so that a page of rules fits a result.
    pub fn brief(mut self) -> Self {
        self.fields.retain(|name, value| HEADLINES.contains(&name.as_str()) || !is_blank(value));
        self
    }

    pub fn is_on(&self, field: &str) -> bool {
        self.fields.get(field).is_some_and(|value| !is_blank(value))
    }

    /// The fields in which two rules differ. A missing field is one that is off.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        let only_theirs = other.fields.keys().filter(|field| !self.fields.contains_key(*field));
        self.fields.keys().chain(only_theirs).map(String::as_str).filter(|field| !self.agrees(other, field))
    }

    pub fn agrees(&self, other: &Self, field: &str) -> bool {
        match (self.fields.get(field), other.fields.get(field)) {
            (Some(Value::Array(_)), Some(Value::Array(_))) => self.members(field) == other.members(field),
            (ours, theirs) => ours == theirs || !(self.is_on(field) || other.is_on(field)),
        }
    }

    /// Names what this rule's list has and the other's lacks, if anything.
    pub fn beyond(&self, other: &Self, field: &str) -> Option<String> {
        let (ours, theirs) = (self.members(field), other.members(field));
        let extra: Vec<_> = ours.difference(&theirs).collect();
        let named: Vec<_> = extra.iter().take(NAMED_AT_MOST).map(|member| format!("{member:.100}")).collect();
        let more = if extra.len() > named.len() { " and more" } else { "" };
        (!named.is_empty()).then(|| named.join(", ") + more)
    }

    pub(super) fn number(&self, field: &str) -> i64 {
        self.fields.get(field).and_then(Value::as_i64).unwrap_or(0)
    }

    /// The items of a list or of `a;b` patterns. The server ignores letter case in all but contexts.
    fn members(&self, field: &str) -> BTreeSet<String> {
        let fold = |text: &str| if field == CONTEXTS { text.to_owned() } else { text.trim().to_lowercase() };
        match self.fields.get(field) {
            Some(Value::Array(items)) => {
                items.iter().map(|item| item.as_str().map_or_else(|| item.to_string(), fold)).collect()
            }
            Some(Value::String(text)) => text.split(';').map(fold).filter(|item| !item.is_empty()).collect(),
            _ => BTreeSet::new(),
        }
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value == false
        || value == 0
        || value == ""
        || value.as_array().is_some_and(Vec::is_empty)
}
