//! The questions that `login` and `doctor` put to an instance, and what to do about each bad answer.

use std::sync::Arc;

use futures_util::StreamExt;
use http::StatusCode;
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::app::settings::Settings;
use crate::app::wiring;
use crate::domain::arguments::Login;
use crate::domain::failure::Failure;
use crate::domain::forgejo::{Route, Server, explain};
use crate::ports::credentials::Auth;
use crate::ports::forgejo::{ForgejoApi, NetworkFault, Phase, Response, SendError};

const MAX_REPLY_BYTES: usize = 64 * 1024;
const PARENTS_TRIED: usize = 5;
const VERSION: &str = "/api/v1/version";

#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}\nfix: {fix}")]
pub struct Problem {
    pub cause: String,
    pub fix: String,
}

impl Problem {
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), fix: fix.into() }
    }
}

pub struct Instance {
    /// The root, without a trailing slash.
    pub address: String,
    settings: Settings,
    api: Arc<dyn ForgejoApi>,
}

pub struct Answer {
    route: Route,
    response: Response,
    body: Vec<u8>,
}

impl Answer {
    pub fn status(&self) -> StatusCode {
        self.response.status
    }

    pub fn refusal(&self) -> Failure {
        explain(&self.route, &self.response, &self.body)
    }

    fn forbids_with(&self, words: &str) -> bool {
        let says = |body: Value| Some(body.get("message")?.as_str()?.contains(words));
        self.status() == StatusCode::FORBIDDEN
            && serde_json::from_slice(&self.body).ok().and_then(says) == Some(true)
    }

    fn data<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.body).ok().filter(|_| self.status().is_success())
    }

    fn is_from_the_api(&self) -> bool {
        self.data::<Server>().is_some() || self.forbids_with("signed in")
    }
}

impl Instance {
    pub fn new(settings: &Settings) -> Self {
        let address = settings.url.as_ref().map_or("", Url::as_str).trim_end_matches('/').to_owned();
        Self { address, settings: settings.clone(), api: wiring::http_api(settings) }
    }

    pub fn token_page(&self) -> String {
        format!("{}/user/settings/applications", self.address)
    }

    pub async fn ask(&self, route: Route, auth: &Auth) -> Result<Answer, Problem> {
        let request = route.request(Phase::Read).map_err(|failure| Problem::new(failure.message, ""))?;
        let exchange = async {
            let mut response = self.api.send(request, auth).await.map_err(|error| match error {
                SendError::NotSent(fault) | SendError::MaybeSent(fault) => fault,
                // Only a web page needs a session, and none is asked for here.
                SendError::NotSignedIn(_) => NetworkFault::Broken,
            })?;
            let mut body = Vec::new();
            while body.len() < MAX_REPLY_BYTES
                && let Some(chunk) = response.body.next().await
            {
                body.extend(chunk?);
            }
            Ok(Answer { route, response, body })
        };
        let late = |_| {
            let fix = "Check the port and the proxy settings, or raise VBCDX_FORGEJO_TIMEOUT_MS.";
            Problem::new(format!("{} did not answer in time.", self.address), fix)
        };
        let answer = tokio::time::timeout(self.settings.engine.timeout, exchange).await.map_err(late)?;
        answer.map_err(|fault| self.unreached(fault))
    }

    pub async fn ask_version(&self, auth: &Auth) -> Result<Answer, Problem> {
        self.ask(Route::api("version"), auth).await
    }

    /// Which server this is, or `None` if it tells only those who are signed in.
    pub async fn server(&self, auth: &Auth) -> Result<Option<Server>, Problem> {
        let answer = self.ask_version(auth).await?;
        if answer.is_from_the_api() { Ok(answer.data()) } else { Err(self.not_the_api(&answer).await) }
    }

    /// Whose credential it is, or `None` for a good token that lacks `read:user`.
    pub async fn user(&self, auth: &Auth) -> Result<Option<Login>, Problem> {
        #[derive(serde::Deserialize)]
        struct Account {
            login: Login,
        }
        let answer = self.ask(Route::api("user"), auth).await?;
        if let Some(Account { login }) = answer.data() {
            return Ok(Some(login));
        }
        let fix = match (answer.status(), auth) {
            _ if answer.forbids_with("scope") => return Ok(None),
            (StatusCode::UNAUTHORIZED, Auth::Token(_)) => {
                format!("Make a new token at {}", self.token_page())
            }
            (StatusCode::UNAUTHORIZED, Auth::Basic { password, .. })
                if password.expose_secret().contains(" #") =>
            {
                "A comment after the password counts as part of it. Put it on a line of its own.".to_owned()
            }
            (StatusCode::UNAUTHORIZED, _) => "Check the user's name and password.".to_owned(),
            _ => format!("Sign in at {} with a browser, to see what it asks for.", self.address),
        };
        Err(Problem::new(answer.refusal().message, fix))
    }

    fn unreached(&self, fault: NetworkFault) -> Problem {
        let fix = match fault {
            NetworkFault::Unreachable => {
                "Check the host and port in VBCDX_FORGEJO_URL, that the server is up, and HTTPS_PROXY if you need a proxy."
            }
            NetworkFault::UntrustedCertificate => {
                "Name the PEM file of the authority that signed it in VBCDX_FORGEJO_CA_FILE. The certificate must \
                 also be in date, and name this host."
            }
            NetworkFault::Tls | NetworkFault::Broken => {
                "Check the scheme and port in VBCDX_FORGEJO_URL: one side may speak http and the other https."
            }
        };
        Problem::new(format!("No reply from {}: {fault}.", self.address), fix)
    }

    async fn not_the_api(&self, answer: &Answer) -> Problem {
        let (asked, status) = (format!("{}{VERSION}", self.address), answer.status());
        let moved = answer.response.header("location").and_then(|to| Url::parse(&asked).ok()?.join(to).ok());
        let moved =
            moved.and_then(|to| Some(to.origin().ascii_serialization() + to.path().strip_suffix(VERSION)?));
        let cause = match status.as_u16() {
            200..300 => {
                format!("{asked} answers with a web page or another service, not with Forgejo's API.")
            }
            300..400 => format!("{asked} answers with a redirect, which is never followed."),
            404 => format!("There is no API at {asked} (HTTP 404)."),
            code => format!("{asked} answers HTTP {code}."),
        };
        let root = match moved.filter(|root| *root != self.address) {
            None => self.root_above().await,
            moved => moved,
        };
        let fix = match (root, status.as_u16()) {
            (Some(root), _) => &format!("Set VBCDX_FORGEJO_URL to {root}"),
            (_, 404) => "Set VBCDX_FORGEJO_URL to the instance's front page, with its subpath if it has one.",
            (_, 400) => "If this port speaks TLS, start VBCDX_FORGEJO_URL with https://.",
            (_, 429 | 500..) => "The server, or a proxy before it, is down or busy. Try again later.",
            _ => {
                "Set VBCDX_FORGEJO_URL to the instance's own address. If a sign-in page stands in front of it, \
                 have that let /api/ through."
            }
        };
        Problem::new(cause, fix)
    }

    /// People paste the address of a repository or an issue.
    async fn root_above(&self) -> Option<String> {
        let mut settings = self.settings.clone();
        for _ in 0..PARENTS_TRIED {
            let url = settings.url.as_mut().filter(|url| url.path() != "/")?;
            url.path_segments_mut().ok()?.pop();
            let parent = Self::new(&settings);
            if parent.ask_version(&Auth::Anonymous).await.ok()?.is_from_the_api() {
                return Some(parent.address);
            }
        }
        None
    }
}
