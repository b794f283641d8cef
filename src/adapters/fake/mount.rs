//! The instance as an HTTP service.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::response::IntoResponse;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, StatusCode};

use super::{Fake, Version};
use crate::ports::credentials::Auth;
use crate::ports::forgejo::Request;

const MAX_BODY: usize = 256 * 1024 * 1024;

impl Fake {
    /// Serves the instance over HTTP. Call [`Self::set_root_url`] once the address is known.
    pub fn router(&self) -> Router {
        let fake = self.clone();
        Router::new().fallback(async move |incoming: http::Request<Body>| {
            let (head, body) = incoming.into_parts();
            let Ok(body) = to_bytes(body, MAX_BODY).await else {
                return StatusCode::PAYLOAD_TOO_LARGE.into_response();
            };
            let auth = presented(&head.headers, fake.state().version).unwrap_or(Auth::Anonymous);
            let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
            let request = Request { headers: head.headers, body, ..Request::new(head.method, target) };
            fake.answer(&request, &auth).map(Body::from)
        })
    }
}

/// Forgejo takes a header that it cannot read for no header.
fn presented(headers: &HeaderMap, version: Version) -> Option<Auth> {
    let (scheme, value) = headers.get("authorization")?.to_str().ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "token" if version == Version::V11 && scheme != "token" => None,
        "token" | "bearer" => Some(Auth::Token(value.trim().into())),
        "basic" => {
            let pair = String::from_utf8(STANDARD.decode(value.trim()).ok()?).ok()?;
            let (user, password) = pair.split_once(':')?;
            Some(Auth::Basic { user: user.to_owned(), password: password.into() })
        }
        _ => None,
    }
}
