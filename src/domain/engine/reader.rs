//! The handle that tools read through. It can only GET.

use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use http::{HeaderMap, Method, StatusCode};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;

use super::Context;
use super::context::{MAX_JSON_BYTES, collect};
use crate::domain::config::Config;
use crate::domain::failure::{Failure, Reason, Result};
use crate::domain::forgejo::{Route, web};
use crate::domain::text::Secrets;
use crate::ports::forgejo::{Response, SendError};

/// A board is one unpaged page, of about 3 KB a card.
const MAX_PAGE_BYTES: usize = 16 * 1024 * 1024;
/// Timestamps and the `Date` header are whole seconds.
const CLOCK_GRAIN: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub(super) context: &'a Context<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context }
    }

    pub async fn get<T: DeserializeOwned>(self, route: Route) -> Result<T> {
        self.get_within(route, MAX_JSON_BYTES).await
    }

    /// Like `get`, but gives up with `response_too_large` beyond `limit` bytes.
    pub async fn get_within<T: DeserializeOwned>(self, route: Route, limit: usize) -> Result<T> {
        Ok(self.get_with_headers(&route, limit).await?.0)
    }

    /// Like `get`, but an item that does not exist is `None`.
    pub async fn find<T: DeserializeOwned>(self, route: Route) -> Result<Option<T>> {
        match self.get(route).await {
            Err(failure) if failure.reason == Reason::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// Turns a refusal to show something that the call can do without into a note.
    pub fn optional<T>(self, what: &str, read: Result<T>) -> Result<Option<T>> {
        match read {
            Err(failure) if failure.reason == Reason::PermissionDenied => {
                self.note(format!("Could not read {what}. {failure}"));
                Ok(None)
            }
            read => read.map(Some),
        }
    }

    pub(super) async fn get_with_headers<T: DeserializeOwned>(
        self,
        route: &Route,
        limit: usize,
    ) -> Result<(T, HeaderMap)> {
        let (body, headers) = self.get_bytes(route, limit).await?;
        // Checking the encoding once is faster than letting the parser check each name and value.
        let parsed = simdutf8::basic::from_utf8(&body).ok().and_then(|json| serde_json::from_str(json).ok());
        Ok((parsed.ok_or_else(|| not_from_forgejo(route))?, headers))
    }

    /// Boxed, so that each tool's future holds a pointer and not a copy of all that a request can do.
    fn get_bytes<'r>(self, route: &'r Route, limit: usize) -> BoxFuture<'r, Result<(Bytes, HeaderMap)>>
    where
        'a: 'r,
    {
        let read = move |mut response: Response| async move {
            // Forgejo answers so for an id that is a timeline event and not a comment.
            if response.status == StatusCode::NO_CONTENT {
                return Err(Reason::NotFound.because(format!("Nothing is at {}.", route.path())));
            }
            Ok((collect(&mut response, limit).await?, response.headers))
        };
        self.open(route, HeaderMap::new(), read).map(Result::flatten).boxed()
    }

    /// GETs `route`, whatever method it names, and lets `read` have a successful reply.
    pub(super) async fn open<Reading: Future>(
        self,
        route: &Route,
        headers: HeaderMap,
        read: impl FnOnce(Response) -> Reading,
    ) -> Result<Reading::Output> {
        let read_if_success = async |response: Response| {
            if response.status.is_success() { Ok(read(response).await) } else { Err(response) }
        };
        match self.exchange(route, headers, read_if_success).await? {
            Ok(read) => Ok(read),
            Err(response) => Err(self.refusal(route, response).await),
        }
    }

    async fn refusal(self, route: &Route, response: Response) -> Failure {
        self.context.refusal(self.context.deadline, &route.clone().with_method(Method::GET), response).await
    }

    /// A web page's markup.
    pub async fn html(self, route: Route) -> Result<String> {
        let (body, _) = self.get_bytes(&route, MAX_PAGE_BYTES).await?;
        String::from_utf8(body.into()).map_err(|_| web::unrecognised(&route))
    }

    /// The path that a web route sends its visitors on to, or `None` if it answers them itself.
    pub async fn redirect(self, route: Route) -> Result<Option<String>> {
        let response = self.exchange(&route, HeaderMap::new(), ready).await?;
        match response.redirect().filter(|_| response.detour().is_none()) {
            Some(path) => Ok(Some(path.to_owned())),
            None if response.status.is_success() => Ok(None),
            None => Err(self.refusal(&route, response).await),
        }
    }

    /// Sends the GET, and lets `read` have the reply within the same race against the stop signal.
    async fn exchange<Reading: Future>(
        self,
        route: &Route,
        headers: HeaderMap,
        read: impl FnOnce(Response) -> Reading,
    ) -> Result<Reading::Output> {
        let context = self.context;
        let route = &route.clone().with_method(Method::GET);
        let mut request = route.request(context.ledger().phase)?;
        request.headers = headers;
        let mut unanswered = Some(request.departure.clone());
        let work = async {
            let (attempted, sent): (_, Result<_>) = match context.send(request, route.access()).await {
                Ok(response) => (true, Ok(response)),
                Err(SendError::NotSent(fault)) => (false, Err(fault.into())),
                Err(SendError::NotSignedIn(problem)) => (false, Err(problem.into())),
                Err(SendError::MaybeSent(fault)) => (true, Err(fault.into())),
            };
            context.ledger().record_read(
                route,
                attempted,
                sent.as_ref().ok().map(|response| response.status),
            );
            unanswered = None;
            Ok(read(sent?).await)
        };
        let ended = context.until(context.deadline, work).await;
        if let Some(departure) = unanswered {
            context.ledger().record_read(route, departure.happened(), None);
        }
        ended?
    }

    /// The time by the server's clock, if a reply of this call has told it.
    pub fn server_time(self) -> Option<Timestamp> {
        let (date, received) = self.context.ledger().server_date.clone()?;
        let date = DateTimeParser::new().parse_timestamp(date.as_bytes()).ok()?;
        date.checked_add(self.context.engine.clock.now().saturating_duration_since(received)).ok()
    }

    /// By the server's clock, a time just before this call began.
    pub fn began(self) -> Option<Timestamp> {
        let elapsed = self.context.engine.clock.now().saturating_duration_since(self.context.started);
        self.server_time()?.checked_sub(elapsed).ok()?.checked_sub(CLOCK_GRAIN).ok()
    }

    /// Whether something may have been made since this call began. True when the times are unknown.
    pub fn is_new(self, created_at: Option<&str>) -> bool {
        let created = created_at.and_then(|time| time.parse::<Timestamp>().ok());
        created.zip(self.began()).is_none_or(|(created, began)| created >= began)
    }

    /// The time by this machine's clock.
    pub fn wall_time(self) -> Timestamp {
        self.context.engine.clock.wall().try_into().unwrap_or_default()
    }

    pub fn time_left(self) -> Duration {
        self.context.deadline.saturating_duration_since(self.context.engine.clock.now())
    }

    pub async fn pause(self, duration: Duration) -> Result<()> {
        self.context.until(self.context.deadline, self.context.engine.clock.sleep(duration)).await
    }

    pub async fn progress(self, message: &str) {
        self.context.caller.progress(message).await;
    }

    pub fn note(self, note: impl Into<String>) {
        let (note, mut ledger) = (note.into(), self.context.ledger());
        if !ledger.notes.contains(&note) {
            ledger.notes.push(note);
        }
    }

    /// Whether web pages are read signed in.
    pub fn has_password(self) -> bool {
        self.context.admitted.credential.password().is_some()
    }

    /// Whether the result is given as JSON too.
    pub fn is_structured(self) -> bool {
        self.context.engine.is_structured_for(self.context.caller)
    }

    pub fn config(self) -> &'a Config {
        &self.context.engine.config
    }

    pub fn secrets(self) -> &'a Secrets {
        self.context.secrets
    }
}

fn not_from_forgejo(route: &Route) -> Failure {
    Reason::UnexpectedResponse.because(format!(
        "The reply to {} is not what Forgejo sends. Check that VBCDX_FORGEJO_URL is the instance's own address, \
         with no sign-in page in front of it.",
        route.path()
    ))
}
