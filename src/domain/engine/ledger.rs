//! What a call has done so far. The outcome is worked out from this record, never from a tool's word.

use std::time::Instant;

use http::{HeaderValue, StatusCode};
use serde_json::Value;

use crate::domain::envelope::{Envelope, RequestReport, Verification};
use crate::domain::failure::{Failure, Reason, Result};
use crate::domain::forgejo::Route;
use crate::ports::forgejo::Phase;
use crate::ports::transport::{Effect, JsonObject, Outcome};

/// How one write ended, when it may have changed something and was not confirmed.
#[derive(Clone)]
pub enum Doubt {
    /// Forgejo took it, but these fields read back otherwise.
    Mismatch { not_applied: Vec<String> },
    /// Forgejo took it, but it could not be read back.
    Unread,
    /// Whether Forgejo took it is unknown.
    Unknown,
}

pub struct Ledger {
    pub phase: Phase,
    pub notes: Vec<String>,
    /// The `Date` of the latest reply, and when it came.
    pub server_date: Option<(HeaderValue, Instant)>,
    /// The id or number of the item that is being written.
    pub item: JsonObject,
    /// What a tool with several writes has not sent yet.
    pub planned: Vec<&'static str>,
    /// What has been written and confirmed.
    pub done: Vec<&'static str>,
    pub doubt: Option<(Doubt, Failure)>,
    /// Work was acknowledged that has not finished.
    pub pending: bool,
    pub writes_confirmed: usize,
    pub reached_out: bool,
    /// A write got no good reply, so only what reads back can show that it applied.
    pub reply_lost: bool,
    /// The repository that a working copy turned out to belong to, for the audit line.
    pub late_target: Option<String>,
    request: RequestReport,
    status: Option<StatusCode>,
    /// The latest good read, reported when a dialect made a read tool go round its primary route.
    substitute: Option<(Route, StatusCode)>,
}

impl Ledger {
    pub fn open(envelope: &Envelope, arguments: &Value) -> Self {
        let is_read = envelope.effect == Effect::Read;
        let item = [("index", "number"), ("id", "id"), ("rule", "rule_name"), ("project_id", "project_id")]
            .into_iter()
            .filter(|_| !is_read)
            .filter_map(|(argument, key)| Some((key.to_owned(), arguments.get(argument)?.clone())));
        Self {
            phase: if is_read { Phase::Read } else { Phase::Preflight },
            notes: Vec::new(),
            server_date: None,
            item: item.collect(),
            planned: Vec::new(),
            done: Vec::new(),
            doubt: None,
            pending: false,
            writes_confirmed: 0,
            reached_out: false,
            reply_lost: false,
            late_target: None,
            request: envelope.request.clone(),
            status: None,
            substitute: None,
        }
    }

    pub fn record_read(&mut self, route: &Route, attempted: bool, status: Option<StatusCode>) {
        self.reached_out = true;
        if self.request.is(route) {
            self.request.attempted |= attempted;
            self.status = status;
        } else if let Some(status) = status.filter(|status| status.is_success() && self.phase == Phase::Read)
        {
            self.substitute = Some((route.clone(), status));
        }
    }

    /// Git is a read tool's primary operation, and a write tool's preflight or read-back.
    pub fn record_git_read(&mut self) {
        self.reached_out = true;
        self.request.attempted |= self.phase == Phase::Read;
    }

    /// Of several writes, the envelope reports the first, or the one that went wrong.
    pub fn record_write(&mut self, route: &Route, attempted: bool, status: Option<StatusCode>) {
        self.reached_out = true;
        let is_first = self.writes_confirmed == 0 && !self.request.attempted;
        if is_first || (attempted && !status.is_some_and(|status| status.is_success())) {
            self.request = RequestReport { attempted, ..RequestReport::of(route) };
            self.status = status;
        }
    }

    pub fn close(mut self, result: Result<Value>, envelope: &mut Envelope) {
        match (self.doubt.take(), result) {
            (Some((doubt, failure)), _) => self.report_doubt(doubt, failure, envelope),
            (None, Err(failure)) if self.writes_confirmed > 0 => {
                let message = format!("Only part of the change was made. {}", failure.message);
                let failure = Failure { message, ..failure };
                self.report_doubt(Doubt::Mismatch { not_applied: Vec::new() }, failure, envelope);
            }
            (None, Err(failure)) => {
                let local = !self.reached_out && failure.reason != Reason::Timeout;
                envelope.fail(if local { Outcome::Refused } else { Outcome::Failed }, failure);
            }
            (None, Ok(data)) => self.report_success(data, envelope),
        }
        envelope.request = self.request;
        envelope.http_status = self.status.map(|status| status.as_u16());
        envelope.notes.append(&mut self.notes);
    }

    fn report_success(&mut self, data: Value, envelope: &mut Envelope) {
        envelope.data = Some(data);
        (envelope.outcome, envelope.verification) = match (self.pending, envelope.effect) {
            (true, _) => (Outcome::Accepted, Verification::Pending),
            (false, Effect::Read) => (Outcome::Ok, Verification::NotApplicable),
            (false, _) => (Outcome::Ok, Verification::Confirmed),
        };
        if let Some((route, status)) = self.substitute.take()
            && !self.status.is_some_and(|status| status.is_success())
        {
            self.request = RequestReport { attempted: true, ..RequestReport::of(&route) };
            self.status = Some(status);
        }
    }

    fn report_doubt(&mut self, doubt: Doubt, mut failure: Failure, envelope: &mut Envelope) {
        let (outcome, verification, reason, mut not_applied) = match doubt {
            Doubt::Mismatch { not_applied } => {
                (Outcome::Unverified, Verification::Mismatch, Reason::VerificationFailed, not_applied)
            }
            Doubt::Unread => {
                (Outcome::Unverified, Verification::Unavailable, Reason::VerificationFailed, vec![])
            }
            Doubt::Unknown => {
                (Outcome::Indeterminate, Verification::Unavailable, Reason::IndeterminateWrite, vec![])
            }
        };
        not_applied.extend(self.planned.iter().map(ToString::to_string));
        failure.reason = reason;
        failure.evidence.append(&mut self.item);
        if !self.done.is_empty() {
            failure = failure.with("done", self.done.as_slice());
        }
        if !not_applied.is_empty() {
            failure = failure.with("not_applied", not_applied);
        }
        envelope.verification = verification;
        envelope.fail(outcome, failure);
    }
}
