//! `ForgejoApi` over HTTP.

use std::error::Error;
use std::time::Duration;
use std::{io, iter, mem};

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt};
use http::HeaderValue;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, USER_AGENT};
use rustls::pki_types::CertificateDer;
use secrecy::ExposeSecret;
use url::Url;

use super::pool::Pool;
use crate::ports::credentials::Auth;
use crate::ports::forgejo::{ForgejoApi, NetworkFault, Request, Response, SendError};

const AGENT: HeaderValue = HeaderValue::from_static(concat!("vbcdx-forgejo/", env!("CARGO_PKG_VERSION")));

pub struct HttpForgejo {
    base: Url,
    pool: Pool,
}

impl HttpForgejo {
    pub fn new(base: &Url, extra_roots: Vec<CertificateDer<'static>>, connect_timeout: Duration) -> Self {
        Self { base: base.clone(), pool: Pool::new(base.scheme() == "https", extra_roots, connect_timeout) }
    }

    /// Only the path and the query are set, so no target can take the credential to another host.
    fn url_of(&self, target: &str) -> Option<Url> {
        let (path, query) =
            target.split_once('?').map_or((target, None), |(path, query)| (path, Some(query)));
        let mut url = path.starts_with('/').then(|| self.base.clone())?;
        url.set_path(&[self.base.path().trim_end_matches('/'), path].concat());
        url.set_query(query);
        Some(url)
    }

    fn outgoing(&self, request: Request, auth: &Auth) -> Option<reqwest::Request> {
        let url = self.url_of(&request.target)?;
        let Request { method, mut headers, body, .. } = request;
        headers.insert(USER_AGENT, AGENT);
        if let Some(secret) = auth.header_value() {
            let mut value = HeaderValue::from_str(secret.expose_secret()).ok()?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        // Some proxies answer 411 to a write that states no length.
        if body.is_empty() && !method.is_safe() {
            headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
        }
        let mut outgoing = reqwest::Request::new(method, url);
        *outgoing.headers_mut() = headers;
        *outgoing.body_mut() = (!body.is_empty()).then(|| body.into());
        Some(outgoing)
    }
}

#[async_trait]
impl ForgejoApi for HttpForgejo {
    async fn send(&self, request: Request, auth: &Auth) -> Result<Response, SendError> {
        let client = self.pool.client_for(&request.method).ok_or(SendError::NotSent(NetworkFault::Tls))?;
        let departure = request.departure.clone();
        let outgoing = self.outgoing(request, auth).ok_or(SendError::NotSent(NetworkFault::Unreachable))?;
        departure.mark();
        let mut reply = client.execute(outgoing).await.map_err(|error| classify(&error))?;
        self.pool.heard(reply.headers());
        Ok(Response {
            status: reply.status(),
            headers: mem::take(reply.headers_mut()),
            body: reply.bytes_stream().map_err(|_| NetworkFault::Broken).boxed(),
        })
    }
}

pub(crate) fn classify(error: &reqwest::Error) -> SendError {
    if !error.is_connect() && !error.is_builder() {
        return SendError::MaybeSent(NetworkFault::Broken);
    }
    let mut causes = iter::successors(Some::<&(dyn Error + 'static)>(error), |error| cause(*error));
    SendError::NotSent(match causes.find_map(|error| error.downcast_ref::<rustls::Error>()) {
        Some(rustls::Error::InvalidCertificate(_)) => NetworkFault::UntrustedCertificate,
        Some(_) => NetworkFault::Tls,
        None => NetworkFault::Unreachable,
    })
}

/// `io::Error::source` skips the error that it wraps.
fn cause<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}
