//! The fields that a caller named, and what the server will make of them.

use serde_json::Value;

use super::Rule;
use crate::domain::arguments::invalid;
use crate::domain::failure::Result;
use crate::ports::transport::JsonObject;

/// The server reads each of these only when the same request turns on those before it, and
/// turning one off also turns off those after it.
const PUSH_FLAGS: [&str; 3] = ["enable_push", "enable_push_whitelist", "push_whitelist_deploy_keys"];

/// Lists, by the start of their names, and the flag without which they do nothing.
const SWITCHES: [(&str, &str); 4] = [
    ("push_whitelist_", "enable_push_whitelist"),
    ("merge_whitelist_", "enable_merge_whitelist"),
    ("approvals_whitelist_", "enable_approvals_whitelist"),
    ("status_check_", "enable_status_check"),
];

/// Fields by name, where null means "not named".
#[derive(Clone, Debug)]
pub struct Change(pub JsonObject);

impl Change {
    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|field| self.names(field))
    }

    pub fn names(&self, field: &str) -> bool {
        self.0.get(field).is_some_and(|value| !value.is_null())
    }

    pub fn turns_on(&self, flag: &str) -> bool {
        self.0.get(flag) == Some(&Value::Bool(true))
    }

    /// The rule as it should be afterwards. Fails for a push flag that the server would ignore.
    pub fn applied_to(&self, rule: &Rule) -> Result<Rule> {
        let mut after = rule.clone();
        after.fields.extend(self.0.clone().into_iter().filter(|(_, value)| !value.is_null()));
        for [flag, dependent] in PUSH_FLAGS.array_windows() {
            if !after.is_on(flag) && self.turns_on(dependent) {
                return Err(invalid(dependent, &format!("needs `{flag}: true`, or Forgejo would ignore it")));
            } else if !after.is_on(flag) {
                after.fields.insert((*dependent).into(), false.into());
            }
        }
        Ok(after)
    }

    /// The body of an edit: null for all that was not named, but for the push flags that a named
    /// one depends on, which repeat their present value.
    pub fn into_patch(mut self, after: &Rule) -> JsonObject {
        for [flag, dependent] in PUSH_FLAGS.array_windows().rev() {
            if self.names(dependent) && !self.names(flag) && after.is_on(flag) {
                self.0.insert((*flag).into(), true.into());
            }
        }
        self.0
    }

    /// Each named list that does nothing in `rule`, with the flag that it waits for.
    pub fn dormant<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = (&'a str, &'static str)> {
        self.named().filter(|field| rule.is_on(field)).filter_map(|field| {
            let (_, flag) = SWITCHES.iter().find(|(lists, _)| field.starts_with(lists))?;
            (!rule.is_on(flag)).then_some((field, *flag))
        })
    }
}
