//! Sends a write once, reads it back and records what happened.

use std::ops::Deref;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::classify::{
    Delivery, Judged, Miss, classify_status, identity, judge_acknowledged, judge_lost, judge_rejected_midway,
};
use super::context::{MAX_JSON_BYTES, collect};
use super::{Context, Mutation, Reader, Verdict, Verified};
use crate::domain::failure::{Reason, Result};
use crate::domain::forgejo::web;
use crate::domain::policy::Target;
use crate::ports::forgejo::{Phase, SendError};

/// Kept back from the deadline, so that a lost reply can still be looked into.
const MOST_TIME_TO_LOOK: Duration = Duration::from_secs(5);
/// More would only queue for the server's database, and time out there.
const WRITES_AT_ONCE: usize = 8;

/// A [`Reader`] that can also hand writes to the engine.
#[derive(Clone, Copy)]
pub struct Writer<'a>(Reader<'a>);

impl<'a> Deref for Writer<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.0
    }
}

impl<'a> Writer<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self(Reader::new(context))
    }

    /// Names the fields that several steps will write, so that a failure can list those it never reached.
    pub fn plan(self, fields: impl IntoIterator<Item = &'static str>) {
        self.context.ledger().planned.extend(fields);
    }

    /// Checks `WRITE_REPOS` for a target that only a preflight could name.
    pub fn permit(self, target: &Target) -> Result<()> {
        self.context.engine.config.write_repos.as_ref().map_or(Ok(()), |patterns| patterns.permit(target))
    }

    /// Adds to the evidence that is given if the call ends in doubt.
    pub fn identify(self, key: &str, value: impl Into<Value>) {
        self.context.ledger().item.insert(key.to_owned(), value.into());
    }

    /// Ends a call whose preflight read the requested state, so that there is nothing to send.
    pub fn already<T>(self, seen: T) -> Verified<T> {
        self.note("It was already as asked, so nothing was written.");
        Verified(seen)
    }

    /// Sends `mutation` and then runs `read_back`, which gets the server's reply, or `None` if there was no good one.
    /// Use `()` or `IgnoredAny` for a reply that says nothing useful.
    pub async fn apply<A, T, F>(
        self,
        mutation: Mutation,
        read_back: impl FnOnce(Option<A>) -> F,
    ) -> Result<Verified<T>>
    where
        A: DeserializeOwned,
        T: Serialize,
        F: Future<Output = Result<Verdict<T>>>,
    {
        self.require_no_doubt()?;
        let delivery = match self.deliver(&mutation).boxed().await? {
            Ok(reply) => self.acknowledgement(&mutation, &reply),
            Err(miss) => Err(miss),
        };
        self.conclude(&mutation, delivery, read_back).await
    }

    /// Sends changes that do not depend on each other side by side, and then runs `read_back` once. They are
    /// judged as one write, covering what the first covers, that got the worst of their replies.
    pub async fn apply_together<T: Serialize>(
        self,
        changes: &[Mutation],
        read_back: impl Future<Output = Result<Verdict<T>>>,
    ) -> Result<Option<Verified<T>>> {
        self.require_no_doubt()?;
        let Some(first) = changes.first() else { return Ok(None) };
        let sends: Vec<_> = changes.iter().map(|change| self.deliver(change).boxed()).collect();
        let replies: Vec<_> = stream::iter(sends).buffered(WRITES_AT_ONCE).collect().await;
        let misses = replies.into_iter().filter_map(|reply| {
            reply
                .map_err(Miss::Rejected)
                .flatten()
                .and_then(|reply| self.acknowledgement::<IgnoredAny>(first, &reply))
                .err()
        });
        let misses: Vec<_> = misses.collect();
        let is_mixed = misses.len() < changes.len();
        let delivery = match misses.into_iter().min_by_key(|miss| !matches!(miss, Miss::Lost(_))) {
            Some(Miss::Rejected(cause)) if is_mixed => Err(Miss::RejectedMidway(cause)),
            worst => worst.map_or(Ok(()), Err),
        };
        self.conclude(first, delivery, async |_| Ok(read_back.await?.touched(|_| true))).await.map(Some)
    }

    /// No write follows one that is in doubt.
    pub(super) fn require_no_doubt(self) -> Result<()> {
        self.context.ledger().doubt.as_ref().map_or(Ok(()), |(_, earlier)| Err(earlier.clone()))
    }

    pub(super) fn write_deadline(self) -> Instant {
        self.context.deadline - MOST_TIME_TO_LOOK.min(self.context.engine.config.timeout / 4)
    }

    /// Reads back a write that has been sent, and records the judgement.
    pub(super) async fn conclude<A, T: Serialize, F: Future<Output = Result<Verdict<T>>>>(
        self,
        mutation: &Mutation,
        delivery: Delivery<A>,
        read_back: impl FnOnce(Option<A>) -> F,
    ) -> Result<Verified<T>> {
        self.context.ledger().phase = Phase::ReadBack;
        self.context.ledger().reply_lost = matches!(delivery, Err(Miss::Lost(_)));
        let judged = match delivery {
            Err(Miss::Rejected(cause)) => return Err(cause),
            Ok(ack) => {
                self.context.ledger().pending |= mutation.asynchronous;
                judge_acknowledged(read_back(Some(ack)).await)
            }
            Err(Miss::RejectedMidway(cause)) => match read_back(None).await {
                Ok(verdict) if !verdict.touched => return Err(cause),
                looked => Err(judge_rejected_midway(cause, looked)),
            },
            Err(Miss::Lost(cause)) => judge_lost(mutation, cause, read_back(None).await).inspect(|_| {
                self.note("Forgejo's reply was lost or was an error, but the requested state reads back.");
            }),
        };
        self.settle(mutation, judged)
    }

    fn settle<T>(self, mutation: &Mutation, judged: Judged<T>) -> Result<Verified<T>> {
        let mut ledger = self.context.ledger();
        ledger.planned.retain(|field| !mutation.fields.contains(field));
        (ledger.phase, ledger.reply_lost) = (Phase::Preflight, false);
        match judged {
            Ok(seen) => {
                ledger.writes_confirmed += 1;
                ledger.done.extend(&mutation.fields);
                Ok(Verified(seen))
            }
            Err((doubt, failure)) => {
                ledger.doubt = Some((doubt, failure.clone()));
                Err(failure)
            }
        }
    }

    async fn deliver(self, mutation: &Mutation) -> Result<Delivery<Bytes>> {
        let (context, route) = (self.context, &mutation.route);
        if let target @ Target::Repo { .. } = &mutation.target {
            self.permit(target)?;
        }
        let mut request = route.request(Phase::Write)?;
        if let Some(body) = &mutation.body {
            request.headers.insert(CONTENT_TYPE, HeaderValue::from_static(mutation.content_type));
            request.body = body.clone();
        }
        let departure = request.departure.clone();
        let deadline = self.write_deadline();
        let sent = match context.until(deadline, context.send(request, route.access())).await {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(SendError::NotSent(fault))) => Err(Miss::Rejected(fault.into())),
            Ok(Err(SendError::NotSignedIn(problem))) => Err(Miss::Rejected(problem.into())),
            Ok(Err(SendError::MaybeSent(fault))) => Err(Miss::Lost(fault.into())),
            Err(stopped) if departure.happened() => Err(Miss::Lost(stopped)),
            Err(stopped) => Err(Miss::Rejected(stopped)),
        };
        let attempted = !matches!(sent, Err(Miss::Rejected(_)));
        context.ledger().record_write(route, attempted, sent.as_ref().ok().map(|response| response.status));
        let mut response = match sent {
            Ok(response) => response,
            Err(miss) => return Ok(Err(miss)),
        };
        let status = response.status;
        if status.is_success() {
            let body = context.until(deadline, collect(&mut response, MAX_JSON_BYTES)).await.flatten();
            return Ok(match body {
                Ok(page) if route.is_web() && web::is_refused_form(&page) => Err(Miss::Rejected(
                    Reason::ValidationFailed
                        .because("Forgejo refused the form: a value is too long or not allowed."),
                )),
                body => body.map_err(Miss::Lost),
            });
        }
        if route.is_web() && web::is_accepted_form(&response) {
            return Ok(Ok(Bytes::new()));
        }
        let never_reached = route.is_web() && response.detour().is_some();
        let cause = context.refusal(deadline, route, response).await;
        if never_reached {
            return Ok(Err(Miss::Rejected(cause)));
        }
        Ok(Err(classify_status(status, mutation.half_applies, cause)))
    }

    fn acknowledgement<A: DeserializeOwned>(self, mutation: &Mutation, reply: &[u8]) -> Delivery<A> {
        let reply =
            if reply.trim_ascii().is_empty() { Ok(Value::Null) } else { serde_json::from_slice(reply) };
        let Ok((ack, reply)) = reply.and_then(|reply| Ok((A::deserialize(&reply)?, reply))) else {
            return Err(Miss::Lost(
                Reason::UnexpectedResponse.because("The reply was not what Forgejo sends."),
            ));
        };
        if mutation.creates {
            let mut ledger = self.context.ledger();
            for (key, value) in identity(&reply) {
                ledger.item.entry(key).or_insert(value);
            }
        }
        Ok(ack)
    }
}
