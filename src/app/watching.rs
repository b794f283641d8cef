//! The parts that only the `ci` toolset needs: the store, the background poller and the webhook.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use tokio::net::TcpListener;

use super::settings::{Mode, PREFIX, Settings};
use crate::adapters::store::SqlStore;
use crate::adapters::{secret_file, webhook};
use crate::domain::catalog::Toolset;
use crate::domain::engine::Engine;
use crate::domain::watches::poll_in_background;
use crate::ports::watch_store::WatchStore;

#[derive(Clone, Default)]
pub struct WatchSettings {
    pub state_dir: Option<PathBuf>,
    pub database_url_file: Option<PathBuf>,
    pub webhook_secret_file: Option<PathBuf>,
    pub webhook_host: Option<IpAddr>,
    pub webhook_port: Option<u16>,
}

/// The XDG state folder. A relative path in either variable is ignored, as that standard says.
pub fn default_state_dir(lookup: impl Fn(&str) -> Option<String>) -> Option<PathBuf> {
    let folder = |variable| lookup(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let state = folder("XDG_STATE_HOME").or_else(|| Some(folder("HOME")?.join(".local/state")))?;
    Some(state.join(env!("CARGO_PKG_NAME")))
}

pub fn store(settings: &Settings) -> Option<Arc<dyn WatchStore>> {
    let instance = settings.url.as_ref().filter(|_| settings.engine.toolsets.contains(Toolset::Ci))?.as_str();
    Some(Arc::new(match &settings.watches.database_url_file {
        _ if settings.demo => SqlStore::in_memory(),
        Some(file) => SqlStore::postgres(instance, file.clone(), settings.extra_roots.clone()),
        None => SqlStore::sqlite(instance, settings.watches.state_dir.clone()),
    }))
}

/// The webhook's route, if it has a secret.
pub fn webhook(settings: &Settings, engine: &Engine) -> Result<Option<Router>, String> {
    let Some((file, store)) = settings.watches.webhook_secret_file.as_ref().zip(engine.watch_store()) else {
        return Ok(None);
    };
    let secret = secret_file::read(file).map_err(|fault| format!("{PREFIX}WEBHOOK_SECRET_FILE {fault}."))?;
    Ok(Some(webhook::router(secret, Arc::clone(store))))
}

/// Starts what runs beside a stdio server. Without its webhook a watch is only slower, so that never stops the server.
pub fn start_in_background(settings: &Settings, engine: &Arc<Engine>) {
    if settings.mode != Mode::Mcp || engine.watch_store().is_none() || settings.engine.problem.is_some() {
        return;
    }
    let polled = Arc::clone(engine);
    tokio::spawn(async move {
        poll_in_background(&polled, |failure| {
            tracing::warn!("watches wait for their owner's next call: {failure}")
        })
        .await;
    });
    let address = settings.watches.webhook_host.zip(settings.watches.webhook_port).map(SocketAddr::from);
    match (webhook(settings, engine), address) {
        (Ok(Some(router)), Some(address)) => drop(tokio::spawn(listen(address, router))),
        (Ok(None), None) => {}
        (Ok(_), _) => tracing::warn!(
            "The webhook is off: it needs both {PREFIX}WEBHOOK_SECRET_FILE and {PREFIX}WEBHOOK_PORT."
        ),
        (Err(problem), _) => tracing::error!("The webhook is off: {problem}"),
    }
}

async fn listen(address: SocketAddr, router: Router) {
    let served = async {
        let listener = TcpListener::bind(address).await?;
        tracing::info!("listening on http://{}/webhook", listener.local_addr()?);
        axum::serve(listener, router).await
    };
    if let Err(error) = served.await {
        tracing::warn!(
            "The webhook is off: cannot listen on {address} ({error}). Check {PREFIX}WEBHOOK_PORT."
        );
    }
}
