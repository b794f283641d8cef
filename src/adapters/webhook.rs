//! `POST /webhook`. A signed delivery only makes a commit's watches due: the verdict always comes from Forgejo.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::routing::post;
use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use sha2::Sha256;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::domain::arguments::is_sha;
use crate::ports::watch_store::WatchStore;

const SIGNATURES: [&str; 3] = ["x-forgejo-signature", "x-gitea-signature", "x-hub-signature-256"];
/// Where the events about statuses, runs and jobs name their commit.
const COMMITS: [&str; 5] = [
    "/sha",
    "/run/commit_sha",
    "/workflow_run/head_sha",
    "/workflow_run/commit_sha",
    "/workflow_job/head_sha",
];
const MAX_BODY_BYTES: usize = 2 * 1024 * 1024;
const BODY_TIME: Duration = Duration::from_secs(10);
/// A body must be held whole before its signature is known to be good.
const BODIES_AT_ONCE: usize = 16;

type Answer = (StatusCode, &'static str);
const UNSIGNED: Answer = (
    StatusCode::UNAUTHORIZED,
    "The signature is missing or wrong. Give the webhook the secret in VBCDX_FORGEJO_WEBHOOK_SECRET_FILE.",
);

struct Hook {
    secret: SecretString,
    store: Arc<dyn WatchStore>,
    places: Semaphore,
}

pub fn router(secret: SecretString, store: Arc<dyn WatchStore>) -> Router {
    let hook = Hook { secret, store, places: Semaphore::new(BODIES_AT_ONCE) };
    Router::new().route("/webhook", post(deliver)).with_state(Arc::new(hook))
}

async fn deliver(State(hook): State<Arc<Hook>>, request: Request) -> Result<StatusCode, Answer> {
    let signature = signature(request.headers()).ok_or(UNSIGNED)?;
    let read = async {
        let _place = hook.places.acquire().await;
        to_bytes(request.into_body(), MAX_BODY_BYTES).await
    };
    let body = timeout(BODY_TIME, read)
        .await
        .map_err(|_| (StatusCode::REQUEST_TIMEOUT, "The body did not arrive in time."))?
        .map_err(|_| (StatusCode::PAYLOAD_TOO_LARGE, "The body is over 2 MiB, or ended early."))?;
    let mac = Hmac::<Sha256>::new_from_slice(hook.secret.expose_secret().as_bytes()).map_err(|_| UNSIGNED)?;
    mac.chain_update(&body).verify_slice(&signature).map_err(|_| UNSIGNED)?;

    let payload: Value = serde_json::from_slice(&body)
        .map_err(|_| (StatusCode::BAD_REQUEST, "Set the webhook's content type to application/json."))?;
    if let Some(sha) = COMMITS.iter().find_map(|at| payload.pointer(at)?.as_str().filter(|sha| is_sha(sha))) {
        hook.store.wake(sha, jiff::Timestamp::now().as_millisecond()).await.map_err(|error| {
            tracing::warn!("{error}");
            (StatusCode::SERVICE_UNAVAILABLE, "The watch store failed; the server's log says why.")
        })?;
    }
    Ok(StatusCode::NO_CONTENT)
}

fn signature(headers: &HeaderMap) -> Option<Vec<u8>> {
    let text = SIGNATURES.iter().find_map(|name| headers.get(*name))?.to_str().ok()?;
    hex::decode(text.trim_start_matches("sha256=")).ok()
}
