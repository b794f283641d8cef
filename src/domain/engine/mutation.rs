//! What a write tool hands to the engine: an inert request, and a verdict on what was read back.

use std::ops::Deref;

use bytes::Bytes;
use serde::Serialize;

use crate::domain::forgejo::{Route, ascii_json};
use crate::domain::policy::Target;

pub struct Mutation {
    pub(super) route: Route,
    pub(super) target: Target,
    pub(super) body: Option<Bytes>,
    pub(super) content_type: &'static str,
    pub(super) creates: bool,
    pub(super) half_applies: bool,
    pub(super) asynchronous: bool,
    pub(super) fields: Vec<&'static str>,
}

impl Mutation {
    /// An edit, delete or merge: the end state alone shows whether it happened.
    pub fn change(route: Route) -> Self {
        Self {
            target: route.target(),
            route,
            body: None,
            content_type: "application/json",
            creates: false,
            half_applies: false,
            asynchronous: false,
            fields: Vec::new(),
        }
    }

    /// Makes a new item. After a lost reply, a matching item is evidence but not proof.
    pub fn create(route: Route) -> Self {
        Self { creates: true, ..Self::change(route) }
    }

    pub fn json(mut self, body: impl Serialize) -> Self {
        self.body = ascii_json(&body).ok().map(Bytes::from);
        self
    }

    /// A body as a web page's form sends it.
    pub fn form(mut self, fields: &[(&str, &str)]) -> Self {
        self.body =
            Some(form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish().into());
        self.content_type = "application/x-www-form-urlencoded";
        self
    }

    /// For a write that changes another repository than the one in its route, as a fork does.
    pub fn aimed_at(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// The server may write part of this and then answer 4xx, so a refusal is read back too.
    /// The verdict must then say whether anything was [`touched`](Verdict::touched).
    pub fn half_applies(mut self) -> Self {
        self.half_applies = true;
        self
    }

    /// The server only acknowledges this, so the outcome is `accepted`.
    pub fn asynchronous(mut self) -> Self {
        self.asynchronous = true;
        self
    }

    /// The fields of the tool's [`plan`](super::Writer::plan) that this step writes.
    pub fn covering(mut self, fields: &[&'static str]) -> Self {
        self.fields = fields.to_vec();
        self
    }
}

/// What was read back, against what was asked for.
pub struct Verdict<T> {
    pub(super) seen: Option<T>,
    pub(super) not_applied: Vec<String>,
    pub(super) touched: bool,
}

impl<T> Verdict<T> {
    pub fn of(seen: T) -> Self {
        Self::found(Some(seen))
    }

    /// The result of looking for an item that may not exist.
    pub fn found(seen: Option<T>) -> Self {
        Self { seen, not_applied: Vec::new(), touched: false }
    }

    pub fn check(mut self, field: &str, applied: impl FnOnce(&T) -> bool) -> Self {
        if !self.seen.as_ref().is_some_and(applied) {
            self.not_applied.push(field.to_owned());
        }
        self
    }

    /// Checks a field only if the caller gave it.
    pub fn check_given<V>(self, field: &str, wanted: Option<V>, applied: impl FnOnce(&T, V) -> bool) -> Self {
        match wanted {
            Some(wanted) => self.check(field, |seen| applied(seen, wanted)),
            None => self,
        }
    }

    /// Says whether anything differs from before the write.
    pub fn touched(mut self, differs: impl FnOnce(&T) -> bool) -> Self {
        self.touched = self.seen.as_ref().is_some_and(differs);
        self
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Verdict<U> {
        Verdict { seen: self.seen.map(change), not_applied: self.not_applied, touched: self.touched }
    }
}

/// State that the engine read back after a write and found as asked.
pub struct Verified<T>(pub(super) T);

impl<T> Verified<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Verified<U> {
        Verified(change(self.0))
    }
}

impl<T> Deref for Verified<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
