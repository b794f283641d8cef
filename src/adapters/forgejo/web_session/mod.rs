//! A `ForgejoApi` that carries web requests in a signed-in session. REST requests pass through untouched.

mod peek;
mod session;
mod store;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use secrecy::SecretString;
use tokio::time::{Instant, sleep, timeout};

use self::peek::look_for;
use self::session::Session;
use self::store::Store;
use crate::ports::credentials::Auth;
use crate::ports::forgejo::{ForgejoApi, Request, Response, SIGN_IN, SendError, SignInProblem};

/// The end of a tag, so that an issue's title cannot pass for it. A page without it only costs a question.
const SIGN_OUT_LINK: &str = r#"/user/logout">"#;
const READ_RETRIES: usize = 2;
const DEFAULT_WAIT: Duration = Duration::from_secs(2);
/// Signing out is a courtesy, and must not hold up the exit.
const TIME_TO_SIGN_OUT: Duration = Duration::from_millis(500);

pub struct WebSessions {
    inner: Arc<dyn ForgejoApi>,
    store: Store,
}

impl WebSessions {
    pub fn new(inner: Arc<dyn ForgejoApi>) -> Self {
        Self { inner, store: Store::default() }
    }

    /// Ends every session on the server too.
    pub async fn sign_out(&self) {
        let sessions = self.store.take_all();
        let each = sessions.iter().map(|session| session.sign_out(&*self.inner));
        let _ = timeout(TIME_TO_SIGN_OUT, join_all(each)).await;
    }

    async fn send_web(&self, request: Request, auth: &Auth) -> Result<Response, SendError> {
        for _ in 0..READ_RETRIES {
            let response = self.send_once(request.clone(), auth).await?;
            let Some(wait) = wait_for(&request, &response) else { return Ok(response) };
            drop(response);
            sleep(wait).await;
        }
        self.send_once(request, auth).await
    }

    async fn send_once(&self, request: Request, auth: &Auth) -> Result<Response, SendError> {
        match auth {
            Auth::Basic { user, password } => self.send_signed_in(request, user, password).await,
            // Web pages ignore a token, so it has no reason to travel.
            Auth::Token(_) | Auth::Anonymous => self.inner.send(request, &Auth::Anonymous).await,
        }
    }

    async fn send_signed_in(
        &self,
        mut request: Request,
        user: &str,
        password: &SecretString,
    ) -> Result<Response, SendError> {
        let api = &*self.inner;
        let account = self.store.account(user, password);
        let session = account.session(None, Session::sign_in(api, user, password)).await?;
        if request.target == SIGN_IN {
            return Ok(Response {
                status: StatusCode::OK,
                headers: HeaderMap::new(),
                body: stream::empty().boxed(),
            });
        }
        // A 404 then comes as a whole page, which shows whether the session held.
        request.headers.insert(ACCEPT, HeaderValue::from_static("text/html, */*"));
        let (sign, response) = sign_of_expiry(&request, session.send(api, request.clone()).await?).await;
        match sign {
            None => return Ok(response),
            Some(Expiry::Certain) => drop(response),
            Some(Expiry::Possible) => match session.confirm(api).await {
                Ok(()) => return Ok(response),
                Err(SendError::NotSignedIn(SignInProblem::SignedOut)) => drop(response),
                // A read must not pass off "not found" as a fact. A write did nothing either way.
                Err(error) if request.method == Method::GET => return Err(error),
                Err(_) => return Ok(response),
            },
        }
        // The request was turned away before any handler ran, so even a write can go again.
        let session = account.session(Some(&session), Session::sign_in(api, user, password)).await?;
        session.send(api, request).await
    }
}

enum Expiry {
    Certain,
    Possible,
}

/// Without its session, a private page is a 404 and a public one is a visitor's view of it.
async fn sign_of_expiry(request: &Request, response: Response) -> (Option<Expiry>, Response) {
    let is_page = response.header("content-type").is_some_and(|kind| kind.starts_with("text/html"));
    match response.status {
        _ if response.detour() == Some(SignInProblem::SignedOut) => (Some(Expiry::Certain), response),
        StatusCode::BAD_REQUEST => {
            let (stale_token, response) = look_for(response, Some("CSRF")).await;
            (stale_token.then_some(Expiry::Certain), response)
        }
        StatusCode::OK if !is_page || request.method != Method::GET => (None, response),
        StatusCode::OK | StatusCode::NOT_FOUND => {
            let (signed_in, response) = look_for(response, Some(SIGN_OUT_LINK)).await;
            ((!signed_in).then_some(Expiry::Possible), response)
        }
        _ => (None, response),
    }
}

/// How long to wait before reading again, if the server is busy and the call has that long.
fn wait_for(request: &Request, response: &Response) -> Option<Duration> {
    let is_busy = matches!(response.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
    let wait = response.retry_after().unwrap_or(DEFAULT_WAIT);
    let left = request.deadline?.saturating_duration_since(Instant::now().into_std());
    (is_busy && request.method == Method::GET && wait < left).then_some(wait)
}

#[async_trait]
impl ForgejoApi for WebSessions {
    async fn send(&self, request: Request, auth: &Auth) -> Result<Response, SendError> {
        if !request.is_web() {
            return self.inner.send(request, auth).await;
        }
        // Boxed, or every REST request would carry room for a whole sign-in.
        Box::pin(self.send_web(request, auth)).await
    }
}
