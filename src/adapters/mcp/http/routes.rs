//! `POST /mcp` and `GET /healthz`, and what a request must pass before the SDK sees it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONNECTION, CONTENT_TYPE, COOKIE, PROXY_AUTHORIZATION, RETRY_AFTER};
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Body as _;
use rmcp::model::ErrorCode;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use secrecy::SecretString;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::ListenerSettings;
use super::access::Access;
use crate::adapters::mcp::caller::{Arrival, Turn};
use crate::adapters::mcp::handler::Handler;
use crate::adapters::mcp::outline::{MAX_MESSAGE_BYTES, TOO_MANY_VALUES, has_too_many_values};

const JSON: [(http::HeaderName, HeaderValue); 1] =
    [(CONTENT_TYPE, HeaderValue::from_static("application/json"))];

/// The SDK holds about 50 KB of channels for each request that it has. So when the processors are
/// behind, requests queue in front of it, and only this many at a time are on their way to a tool.
const TURNS: usize = 16;

struct Endpoint {
    sdk: StreamableHttpService<Arc<Handler>, NeverSessionManager>,
    places: Arc<Semaphore>,
    turns: Arc<Semaphore>,
    read_timeout: Duration,
}

/// Who sent a request, and every `Authorization` that it had.
#[derive(Clone)]
pub struct Sender {
    client: SocketAddr,
    authorizations: Vec<SecretString>,
}

impl Sender {
    /// The first thing done to a request, so that nothing further in can print a secret with its headers.
    pub fn attach<B>(request: &mut http::Request<B>, client: SocketAddr) {
        let headers = request.headers_mut();
        let values = headers.get_all(AUTHORIZATION).iter();
        let authorizations =
            values.map(|value| String::from_utf8_lossy(value.as_bytes()).as_ref().into()).collect();
        for secret in [AUTHORIZATION, PROXY_AUTHORIZATION, COOKIE] {
            headers.remove(secret);
        }
        request.extensions_mut().insert(Self { client, authorizations });
    }
}

pub fn router(handler: Handler, settings: &ListenerSettings) -> Router {
    let handler = Arc::new(handler);
    // `Access` checks hosts and origins, exactly and with refusals that name the setting.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts()
        .with_max_request_body_bytes(MAX_MESSAGE_BYTES);
    let endpoint = Endpoint {
        sdk: StreamableHttpService::new(move || Ok(Arc::clone(&handler)), Arc::default(), config),
        places: Arc::new(Semaphore::new(settings.max_calls)),
        turns: Arc::new(Semaphore::new(TURNS)),
        read_timeout: settings.read_timeout,
    };
    let access = Access::new(settings);
    let mut mcp = post(answer).with_state(Arc::new(endpoint));
    if let Some(cors) = access.cors() {
        mcp = mcp.layer(cors);
    }
    Router::new()
        .route("/mcp", mcp.layer(from_fn_with_state(Arc::new(access), admit)))
        // Probes come by any address, and the answer tells them nothing.
        .route("/healthz", get(async || (JSON, r#"{"status":"ok"}"#)))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "MCP is served at POST /mcp."))
        .with_state(())
}

async fn admit(State(access): State<Arc<Access>>, request: Request, next: Next) -> Result<Response, Refusal> {
    access.check(request.headers()).map_err(|message| Refusal::new(StatusCode::FORBIDDEN, message))?;
    Ok(next.run(request).await)
}

async fn answer(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let sender = head.extensions.remove::<Sender>().filter(|sender| sender.authorizations.len() <= 1);
    let Sender { client, mut authorizations } =
        sender.ok_or(Refusal::new(StatusCode::BAD_REQUEST, "Send one Authorization header, not several."))?;
    // Taken before the body is read, so that it bounds memory too.
    let place = Arc::clone(&endpoint.places).try_acquire_owned().map_err(|_| {
        Refusal::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "Too many calls are in flight (VBCDX_FORGEJO_HTTP_MAX_CALLS). This one was not started: send it again.",
        )
    })?;
    let body = timeout(endpoint.read_timeout, read(body)).await.map_err(|_| {
        Refusal::new(
            StatusCode::REQUEST_TIMEOUT,
            "The body did not arrive within VBCDX_FORGEJO_HTTP_READ_TIMEOUT_MS.",
        )
    })??;
    if has_too_many_values(&body) {
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, TOO_MANY_VALUES));
    }
    head.extensions.insert(Arrival { client, authorization: authorizations.pop(), _place: Arc::new(place) });
    if let Ok(turn) = Arc::clone(&endpoint.turns).acquire_owned().await {
        head.extensions.insert(Turn(Arc::new(turn)));
    }
    // Boxed, so that a request in the queue does not carry the room for it.
    let handled = Box::pin(endpoint.sdk.handle(http::Request::from_parts(head, Full::new(body))));
    Ok(handled.await.into_response())
}

async fn read(body: Body) -> Result<Bytes, Refusal> {
    const TOO_LARGE: Refusal =
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "The message is larger than 4 MiB.");
    if body.size_hint().lower() > MAX_MESSAGE_BYTES as u64 {
        return Err(TOO_LARGE);
    }
    match Limited::new(body, MAX_MESSAGE_BYTES).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(TOO_LARGE),
        Err(_) => Err(Refusal::new(StatusCode::BAD_REQUEST, "The body ended early.")),
    }
}

/// A request that was turned away before any tool ran.
struct Refusal {
    status: StatusCode,
    message: &'static str,
}

impl Refusal {
    const fn new(status: StatusCode, message: &'static str) -> Self {
        Self { status, message }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self { status, message } = self;
        tracing::debug!(status = status.as_u16(), "refused: {message}");
        let error =
            json!({"jsonrpc": "2.0", "error": {"code": ErrorCode::INVALID_REQUEST, "message": message}});
        let retry = (status == StatusCode::SERVICE_UNAVAILABLE).then_some([(RETRY_AFTER, "1")]);
        // The body may be unread, so the connection cannot carry another request.
        (status, JSON, [(CONNECTION, "close")], retry, error.to_string()).into_response()
    }
}
