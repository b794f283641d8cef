//! From a write's reply and its read-back to what can honestly be said of it.

use http::StatusCode;
use serde::Serialize;
use serde_json::Value;

use super::ledger::Doubt;
use super::{Mutation, Verdict};
use crate::domain::failure::{Failure, Reason, Result};
use crate::ports::transport::JsonObject;

/// The fields that tell a caller which item is meant.
const IDENTIFIERS: &[&str] = &["id", "number", "run_id", "full_name", "rule_name", "commit_sha", "html_url"];

/// What became of a write, as far as its reply tells.
pub type Delivery<A> = Result<A, Miss>;

/// A write that was not acknowledged.
pub enum Miss {
    /// It certainly did nothing.
    Rejected(Failure),
    /// The server refused it, but may have written part of it first.
    RejectedMidway(Failure),
    /// It may have applied.
    Lost(Failure),
}

pub fn classify_status(status: StatusCode, half_applies: bool, cause: Failure) -> Miss {
    match status.as_u16() {
        // These are answered before any handler runs.
        301 | 307 | 308 | 401 | 413 | 423 | 429 => Miss::Rejected(cause),
        400..500 if half_applies => Miss::RejectedMidway(cause),
        400..500 => Miss::Rejected(cause),
        _ => Miss::Lost(cause),
    }
}

pub type Judged<T> = Result<T, (Doubt, Failure)>;

pub fn judge_acknowledged<T>(looked: Result<Verdict<T>>) -> Judged<T> {
    let unverified = |message: String| Reason::VerificationFailed.because(message);
    match looked {
        Ok(Verdict { seen: Some(seen), not_applied, .. }) if not_applied.is_empty() => Ok(seen),
        Ok(Verdict { seen: Some(_), not_applied, .. }) => {
            let message = format!(
                "Forgejo took the write, but these do not read back as asked: {}. It silently drops what the user \
                 may not set, or someone else changed it meanwhile. Read the item before trying again.",
                not_applied.join(", ")
            );
            Err((Doubt::Mismatch { not_applied }, unverified(message)))
        }
        Ok(Verdict { seen: None, not_applied, .. }) => {
            let message =
                "Forgejo took the write, but the item was not there afterwards. Look before resending.";
            Err((Doubt::Mismatch { not_applied }, unverified(message.into())))
        }
        Err(cause) => {
            let message =
                format!("Forgejo took the write, so do not resend it; but reading it back failed. {cause}");
            Err((Doubt::Unread, unverified(message)))
        }
    }
}

pub fn judge_rejected_midway<T: Serialize>(cause: Failure, looked: Result<Verdict<T>>) -> (Doubt, Failure) {
    match looked {
        Ok(verdict) => {
            let message = format!("Forgejo wrote part of the change and then refused the rest. {cause}");
            let evidence = Box::new(identity(&serde_json::to_value(&verdict.seen).unwrap_or_default()));
            (Doubt::Mismatch { not_applied: verdict.not_applied }, Failure { message, evidence, ..cause })
        }
        Err(_) => {
            let message =
                format!("Forgejo refused the write, but may have kept part of it: read the item. {cause}");
            (Doubt::Unknown, Failure { message, ..cause })
        }
    }
}

pub fn judge_lost<T: Serialize>(
    mutation: &Mutation,
    cause: Failure,
    looked: Result<Verdict<T>>,
) -> Judged<T> {
    let unknown = |advice: &str| Failure {
        message: format!("The write may have applied. {cause} {advice}"),
        ..cause.clone()
    };
    let failure = match looked {
        Ok(Verdict { seen: Some(seen), not_applied, .. }) if !mutation.creates && not_applied.is_empty() => {
            return Ok(seen);
        }
        Ok(Verdict { seen: Some(seen), .. }) if mutation.creates => {
            let found = identity(&serde_json::to_value(seen).unwrap_or_default());
            unknown("A matching item now exists (evidence.found): do not resend.").with("found", found)
        }
        Ok(_) => unknown("It does not read back yet, which proves nothing: look again before resending."),
        Err(_) => unknown("Looking for it failed too: read the item before resending."),
    };
    Err((Doubt::Unknown, failure))
}

pub fn identity(item: &Value) -> JsonObject {
    IDENTIFIERS.iter().filter_map(|key| Some(((*key).to_owned(), item.get(key)?.clone()))).collect()
}
