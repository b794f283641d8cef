//! The ways in which one request can go wrong.

use std::future::pending;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, StatusCode};
use serde_json::{Map, Value};
use vbcdx_forgejo::ports::forgejo::{NetworkFault, Request, Response, SendError};

#[derive(Clone, Debug)]
pub enum Fault {
    // The server never sees the request.
    NotSent,
    /// The request leaves and is lost on the way.
    Lost,
    /// Something else answers, with this status, these headers and this body.
    Answer(u16, Vec<(&'static str, String)>, Bytes),
    /// Something else answers, with this status and a body that comes in these pieces.
    Chunks(u16, Vec<Bytes>),
    /// Something else answers, as this function says.
    Custom(fn() -> Response),

    // The server applies the request, and then its reply is spoilt.
    Reset,
    Hang,
    BadGateway,
    Html,
    HalfJson,
    /// The body breaks off half way.
    BrokenBody,
    /// This function edits the JSON.
    Rewrite(fn(&mut Value)),
    /// This function sends the body on, in pieces and at a pace of its own.
    Restream(fn(Bytes) -> BoxStream<'static, Bytes>),

    // The server applies a part of the request.
    /// It acknowledges the request, but ignores this field.
    Ignore(String),
    /// It writes only this field, and then rejects the request.
    RejectAfter(&'static str),
    /// It does not know the web session.
    WithoutCookies,
}

impl Fault {
    /// Answers with a status and a JSON error, as Forgejo would.
    pub fn status(status: u16) -> Self {
        Self::Answer(status, Vec::new(), r#"{"message":"injected"}"#.into())
    }

    pub(super) async fn apply<F>(
        self,
        mut request: Request,
        deliver: impl FnOnce(Request) -> F,
    ) -> Result<Response, SendError>
    where
        F: Future<Output = Result<(Response, Bytes), SendError>>,
    {
        let broken = SendError::MaybeSent(NetworkFault::Broken);
        if matches!(self, Self::NotSent) {
            return Err(SendError::NotSent(NetworkFault::Unreachable));
        }
        request.departure.mark();
        match &self {
            Self::Lost => return Err(broken),
            Self::Answer(status, headers, body) => return Ok(reply(*status, headers, body.clone())),
            Self::Chunks(status, chunks) => {
                let body = stream::iter(chunks.clone()).map(Ok).boxed();
                return Ok(Response { body, ..reply(*status, &[], Bytes::new()) });
            }
            Self::Custom(make) => return Ok(make()),
            Self::Ignore(field) => keep_fields(&mut request, |name| name != field),
            Self::WithoutCookies => drop(request.headers.remove("cookie")),
            Self::RejectAfter(field) => keep_fields(&mut request, |name| name == *field),
            _ => {}
        }

        let (response, body) = deliver(request).await?;
        let half = body.slice(..body.len() / 2);
        let html = [("content-type", "text/html".to_owned())];
        let with_body = |chunks: Vec<Result<Bytes, NetworkFault>>| {
            let mut headers = response.headers.clone();
            headers.remove("content-length");
            Ok(Response { status: response.status, headers, body: stream::iter(chunks).boxed() })
        };
        match self {
            Self::Reset => Err(broken),
            Self::Hang => pending().await,
            Self::BadGateway => Ok(reply(502, &html, "<h1>Bad Gateway</h1>".into())),
            Self::Html => Ok(reply(200, &html, "<!DOCTYPE html><h1>Checking your browser</h1>".into())),
            Self::HalfJson => with_body(vec![Ok(half)]),
            Self::BrokenBody => with_body(vec![Ok(half), Err(NetworkFault::Broken)]),
            Self::Rewrite(edit) => {
                let mut json = serde_json::from_slice(&body).unwrap();
                edit(&mut json);
                with_body(vec![Ok(json.to_string().into())])
            }
            Self::Restream(send) => {
                with_body(Vec::new()).map(|head| Response { body: send(body).map(Ok).boxed(), ..head })
            }
            Self::RejectAfter(_) => Ok(reply(422, &[], r#"{"message":"injected"}"#.into())),
            _ => Ok(response),
        }
    }
}

/// A whole reply, which claims to be JSON unless the headers say otherwise.
pub fn reply(status: u16, extra_headers: &[(&'static str, String)], body: Bytes) -> Response {
    let mut headers = HeaderMap::new();
    headers.insert("content-type", "application/json".parse().unwrap());
    for (name, value) in extra_headers {
        headers.insert(*name, value.parse().unwrap());
    }
    Response {
        status: StatusCode::from_u16(status).unwrap(),
        headers,
        body: stream::iter([Ok(body)]).boxed(),
    }
}

fn is_form(request: &Request) -> bool {
    request.headers.get("content-type").is_some_and(|kind| kind == "application/x-www-form-urlencoded")
}

/// The body as JSON, whether it was sent so or as a form. Null for any other, and for a password's.
pub(super) fn fields(request: &Request) -> Value {
    if is_form(request) && request.target != "/user/login" {
        return form_urlencoded::parse(&request.body).into_owned().collect();
    }
    serde_json::from_slice(&request.body).unwrap_or_default()
}

fn keep_fields(request: &mut Request, keep: impl Fn(&str) -> bool) {
    let mut fields: Map<String, Value> = serde_json::from_value(fields(request)).unwrap();
    fields.retain(|name, _| keep(name));
    request.body = if is_form(request) {
        let pairs = fields.iter().map(|(name, value)| (name, value.as_str().unwrap()));
        form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish().into()
    } else {
        Value::Object(fields).to_string().into()
    };
}
