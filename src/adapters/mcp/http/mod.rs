//! MCP on Streamable HTTP. There are no sessions, so any replica can answer any request.

mod access;
mod connection;
mod head_timer;
mod probe;
mod routes;

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use axum::serve::Listener;
use http::uri::Authority;
use tokio::net::TcpSocket;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;

use self::connection::Connections;
pub use self::probe::probe;
use super::drain::Drain;
use super::handler::Handler;
use crate::adapters::signals;
use crate::adapters::tls::Identity;
use crate::ports::transport::{ToolService, Transport};

/// A team's agents may all connect at once, and a dropped attempt waits a second to try again.
const BACKLOG: u32 = 2048;

#[derive(Clone, Default)]
pub struct ListenerSettings {
    /// Loopback when absent.
    pub host: Option<IpAddr>,
    pub port: u16,
    pub identity: Option<Arc<Identity>>,
    /// As browsers spell them.
    pub origins: Vec<String>,
    pub hosts: Vec<Authority>,
    pub max_calls: usize,
    pub read_timeout: Duration,
    pub idle_timeout: Duration,
    /// What running calls get after SIGTERM.
    pub grace: Duration,
}

impl ListenerSettings {
    fn address(&self) -> SocketAddr {
        SocketAddr::new(self.host.unwrap_or(Ipv4Addr::LOCALHOST.into()), self.port)
    }

    fn url(&self, address: SocketAddr, path: &str) -> String {
        format!("{}://{address}{path}", if self.identity.is_some() { "https" } else { "http" })
    }
}

pub struct Http {
    settings: ListenerSettings,
    on_ready: fn(&str),
    webhook: Option<axum::Router>,
}

impl Http {
    /// `on_ready` is told the endpoint's URL once clients can connect.
    pub fn new(settings: ListenerSettings, on_ready: fn(&str)) -> Self {
        Self { settings, on_ready, webhook: None }
    }

    pub fn with_webhook(self, webhook: Option<axum::Router>) -> Self {
        Self { webhook, ..self }
    }
}

#[async_trait]
impl Transport for Http {
    async fn serve(self: Box<Self>, service: Arc<dyn ToolService>) -> io::Result<u8> {
        let Self { settings, on_ready, webhook } = *self;
        let stop = signals::stop_requests()?;
        let drain = Drain::default();
        let tls =
            settings.identity.clone().map(Identity::server_config).transpose().map_err(io::Error::other)?;
        let connections = Arc::new(Connections {
            router: routes::router(Handler::new(service, drain.clone()), &settings)
                .merge(webhook.unwrap_or_default()),
            tls: tls.map(|config| TlsAcceptor::from(Arc::new(config))),
            read_timeout: settings.read_timeout,
            idle_timeout: settings.idle_timeout,
        });
        let mut listener = listen(settings.address())?;
        let url = settings.url(listener.local_addr()?, "/mcp");
        if settings.identity.is_none() {
            tracing::info!("no certificate is set, so this expects a TLS proxy in front of it");
        }
        tracing::info!("listening on {url}");
        on_ready(&url);

        let open = TaskTracker::new();
        // axum's `accept` waits out errors, such as too many open files, that would end a plain loop.
        while let Some((stream, client)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await {
            open.spawn(Arc::clone(&connections).serve(stream, client, stop.child_token()));
        }
        drop(listener);
        tracing::info!("stopping");
        open.close();
        drain.finish(settings.grace, open.wait()).await;
        Ok(0)
    }
}

fn listen(address: SocketAddr) -> io::Result<tokio::net::TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address).and_then(|()| socket.listen(BACKLOG)).map_err(|error| {
        io::Error::other(format!(
            "Cannot listen on {address}: {error}. Check VBCDX_FORGEJO_HTTP_HOST and VBCDX_FORGEJO_HTTP_PORT."
        ))
    })
}
