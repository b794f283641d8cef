//! One running call: its credential, its deadline, and the only place that touches `ForgejoApi`.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use bytes::Bytes;
use futures_util::future::{Either, select};
use futures_util::stream::TryChunksError;
use futures_util::{StreamExt, TryStreamExt};
use http::StatusCode;

use super::Engine;
use super::admission::{Admitted, Report};
use super::ledger::Ledger;
use crate::domain::failure::{Failure, Reason, Result};
use crate::domain::forgejo::{self, Access, Route, web};
use crate::domain::text::Secrets;
use crate::ports::credentials::Auth;
use crate::ports::forgejo::{Request, Response, SendError};
use crate::ports::transport::Caller;

pub const MAX_JSON_BYTES: usize = 8 * 1024 * 1024;
const MAX_ERROR_BYTES: usize = 64 * 1024;
/// However short a chunk is, it keeps alive the whole buffer that it was read into.
const MOST_HELD_CHUNKS: usize = 64;

pub struct Context<'a> {
    pub(super) engine: &'a Engine,
    pub(super) admitted: &'a Admitted,
    pub(super) secrets: &'a Secrets,
    pub(super) caller: &'a dyn Caller,
    pub(super) started: Instant,
    pub(super) deadline: Instant,
    fell_back: AtomicBool,
    ledger: Mutex<Ledger>,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        engine: &'a Engine,
        admitted: &'a Admitted,
        caller: &'a dyn Caller,
        started: Instant,
        report: &'a Report,
    ) -> Self {
        let ledger = Mutex::new(Ledger::open(&report.envelope, &admitted.arguments));
        let deadline = started + engine.config.timeout;
        let (secrets, fell_back) = (&report.secrets, AtomicBool::new(false));
        Self { engine, admitted, secrets, caller, started, deadline, fell_back, ledger }
    }

    pub(super) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn into_ledger(self) -> Ledger {
        self.ledger.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Races one phase against the stop signal. `work` does not start once the call has been stopped.
    pub(super) async fn until<T>(&self, deadline: Instant, work: impl Future<Output = T>) -> Result<T> {
        let timed_out = || {
            let allowed = self.engine.config.timeout.as_millis();
            Reason::Timeout
                .because(format!("Forgejo did not answer in time (VBCDX_FORGEJO_TIMEOUT_MS is {allowed})."))
        };
        let left = deadline.saturating_duration_since(self.engine.clock.now());
        if left.is_zero() {
            return Err(timed_out());
        }
        match select(select(self.caller.interrupted(), self.engine.clock.sleep(left)), pin!(work)).await {
            Either::Right((done, _)) => Ok(done),
            Either::Left((Either::Right(_), _)) => Err(timed_out()),
            Either::Left((Either::Left(_), _)) => {
                Err(Reason::Timeout.because("The call was cancelled, or the server is shutting down."))
            }
        }
    }

    /// The part of the credential that is in use.
    pub(super) fn auth(&self) -> &'a Auth {
        let credential = &self.admitted.credential;
        credential
            .fallback
            .as_ref()
            .filter(|_| self.fell_back.load(Ordering::Relaxed))
            .unwrap_or(&credential.first)
    }

    /// Changes to the fallback, if there is one, and gives what is then in use.
    pub(super) fn fall_back(&self) -> &'a Auth {
        self.fell_back.store(true, Ordering::Relaxed);
        self.auth()
    }

    /// Sends with the call's credential. Only a 401 brings the fallback, which then lasts for this call.
    pub(super) async fn send(&self, mut request: Request, access: Access) -> Result<Response, SendError> {
        let (api, credential) = (&self.engine.api, &self.admitted.credential);
        request.deadline = Some(self.deadline);
        let (auth, fallback) = match (access, &credential.fallback) {
            (Access::Anonymous, _) => (&Auth::Anonymous, None),
            (Access::Web, _) => (credential.password().unwrap_or(&Auth::Anonymous), None),
            (Access::Rest, Some(fallback)) if self.fell_back.load(Ordering::Relaxed) => (fallback, None),
            (Access::Rest, fallback) => (&credential.first, fallback.as_ref()),
        };
        let again = fallback.map(|fallback| (request.clone(), fallback));
        let mut response = api.send(request, auth).await?;
        if let Some((request, fallback)) = again.filter(|_| response.status == StatusCode::UNAUTHORIZED) {
            // An open reply holds one of the places for requests.
            drop(response);
            self.fall_back();
            response = api.send(request, fallback).await?;
        }
        if let Some(date) = response.headers.get(http::header::DATE) {
            self.ledger().server_date = Some((date.clone(), self.engine.clock.now()));
        }
        Ok(response)
    }

    /// Explains a reply that is not a success. A body that fails to arrive only costs the detail.
    pub(super) async fn refusal(&self, deadline: Instant, route: &Route, mut response: Response) -> Failure {
        let body = self.until(deadline, collect(&mut response, MAX_ERROR_BYTES)).await.flatten();
        let body = body.unwrap_or_default();
        // A proxy whose backend has gone may answer 404 to everything, and that would pass for a deletion.
        let is_foreign =
            response.status == StatusCode::NOT_FOUND && !route.is_web() && !body.starts_with(b"{");
        if is_foreign && self.ledger().reply_lost {
            return forgejo::explain_status(response.status.as_u16());
        }
        let has_password = self.admitted.credential.password().is_some();
        web::explain(route, &response, has_password)
            .unwrap_or_else(|| forgejo::explain(route, &response, &body))
    }
}

/// Reads a whole body, and stops as soon as it is known to be over `limit`.
pub(super) async fn collect(response: &mut Response, limit: usize) -> Result<Bytes> {
    let too_large = || {
        let message =
            format!("Forgejo's reply is over {} KiB. Ask for less, such as a lower `limit`.", limit / 1024);
        Reason::ResponseTooLarge.because(message)
    };
    let announced = response.header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0);
    if announced > limit {
        return Err(too_large());
    }
    let mut length = 0;
    let within_limit = response.body.by_ref().map(|chunk| {
        let chunk = chunk?;
        length += chunk.len();
        if length > limit { Err(too_large()) } else { Ok(chunk) }
    });
    // Joined late: among many calls, bodies that grew with each chunk would take far more memory.
    let (mut batches, mut body) = (within_limit.try_chunks(MOST_HELD_CHUNKS), Vec::new());
    while let Some(batch) = batches.try_next().await.map_err(|TryChunksError(_, failure)| failure)? {
        body.reserve(batch.iter().map(Bytes::len).sum());
        batch.iter().for_each(|chunk| body.extend_from_slice(chunk));
    }
    Ok(body.into())
}
