//! One signed-in session: its cookies, and the CSRF token of the servers that want one.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use http::header::{CONTENT_TYPE, COOKIE, SET_COOKIE};
use http::{HeaderValue, Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};

use super::peek::text;
use crate::ports::credentials::Auth;
use crate::ports::forgejo::{ForgejoApi, Request, Response, SIGN_IN, SendError, SignInProblem};

/// Every page links here for a signed-in user, and for nobody else.
const SIGN_OUT: &str = "/user/logout";
const MOST_COOKIES: usize = 32;

#[derive(Default)]
pub struct Session(Mutex<State>);

#[derive(Default)]
struct State {
    /// The session cookie's name depends on the version and the settings, so all are kept.
    cookies: BTreeMap<String, SecretString>,
    /// Forgejo 11 to 13 and Gitea put one in every page; later versions check the origin instead.
    csrf_token: Option<SecretString>,
}

impl Session {
    pub async fn sign_in(
        api: &dyn ForgejoApi,
        user: &str,
        password: &SecretString,
    ) -> Result<Self, SendError> {
        let fields = [("user_name", user), ("password", password.expose_secret())];
        let mut request = Request::new(Method::POST, SIGN_IN);
        request.body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish().into();
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));

        let session = Self::default();
        let response = session.send(api, request).await.map_err(on_the_side)?;
        let (status, detour) = (response.status, response.detour());
        let page = text(response).await.map_err(SendError::NotSent)?;
        let problem = match (status, detour) {
            (StatusCode::SEE_OTHER | StatusCode::FOUND, None | Some(SignInProblem::SignedOut)) => {
                return session.confirm(api).await.map(|()| session);
            }
            (_, Some(problem)) => problem,
            (StatusCode::OK, _) if page.contains(r#"id="captcha""#) => SignInProblem::Captcha,
            (StatusCode::OK, _) if page.contains("flash-error") => SignInProblem::WrongPassword,
            (StatusCode::FORBIDDEN, _) => SignInProblem::PasswordsOff,
            _ => SignInProblem::Unexpected(status),
        };
        Err(SendError::NotSignedIn(problem))
    }

    /// Sees that the server still knows this session, and takes its CSRF token.
    pub async fn confirm(&self, api: &dyn ForgejoApi) -> Result<(), SendError> {
        let response =
            self.send(api, Request::new(Method::GET, "/user/settings")).await.map_err(on_the_side)?;
        let unexpected = SignInProblem::Unexpected(response.status);
        if response.status != StatusCode::OK {
            return Err(SendError::NotSignedIn(response.detour().unwrap_or(unexpected)));
        }
        let page = text(response).await.map_err(SendError::NotSent)?;
        if !page.contains(SIGN_OUT) {
            return Err(SendError::NotSignedIn(unexpected));
        }
        let token = page.split_once("csrfToken: '").and_then(|(_, rest)| rest.split_once('\''));
        self.state().csrf_token = token.map(|(token, _)| token.into());
        Ok(())
    }

    pub async fn sign_out(&self, api: &dyn ForgejoApi) {
        let _ = self.send(api, Request::new(Method::POST, SIGN_OUT)).await;
    }

    pub async fn send(&self, api: &dyn ForgejoApi, mut request: Request) -> Result<Response, SendError> {
        self.state().present(&mut request);
        let response = api.send(request, &Auth::Anonymous).await?;
        self.state().keep_cookies(&response);
        Ok(response)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn present(&self, request: &mut Request) {
        let pairs = self.cookies.iter().map(|(name, value)| format!("{name}={}", value.expose_secret()));
        if let Some(cookies) = sensitive(&pairs.collect::<Vec<_>>().join("; ")) {
            request.headers.insert(COOKIE, cookies);
        }
        let token = self.csrf_token.as_ref().filter(|_| request.method != Method::GET);
        if let Some(token) = token.and_then(|token| sensitive(token.expose_secret())) {
            request.headers.insert("x-csrf-token", token);
        }
    }

    fn keep_cookies(&mut self, response: &Response) {
        let lines = response.headers.get_all(SET_COOKIE).iter().filter_map(|line| line.to_str().ok());
        for (name, value) in lines.filter_map(|line| line.split(';').next()?.trim().split_once('=')) {
            self.cookies.remove(name);
            if !value.is_empty() && self.cookies.len() < MOST_COOKIES {
                self.cookies.insert(name.to_owned(), value.into());
            }
        }
    }
}

fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok().filter(|value| !value.is_empty())?;
    value.set_sensitive(true);
    Some(value)
}

/// Whatever became of a request of our own, the caller's has done nothing.
fn on_the_side(error: SendError) -> SendError {
    match error {
        SendError::MaybeSent(fault) => SendError::NotSent(fault),
        error => error,
    }
}
