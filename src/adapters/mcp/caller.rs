//! The MCP client that waits for a call.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use secrecy::SecretString;
use tokio::sync::OwnedSemaphorePermit;

use super::drain::Drain;
use crate::ports::transport::{Caller, Origin};

/// What the HTTP transport takes from a request before the SDK sees it.
#[derive(Clone)]
pub struct Arrival {
    pub client: SocketAddr,
    pub authorization: Option<SecretString>,
    /// Its place among the calls in flight, kept until the call ends even if the client leaves.
    pub _place: Arc<OwnedSemaphorePermit>,
}

/// A request's turn to enter the SDK, given back as soon as its call starts.
#[derive(Clone)]
pub struct Turn(pub Arc<OwnedSemaphorePermit>);

pub struct McpCaller {
    context: RequestContext<RoleServer>,
    drain: Drain,
    steps: AtomicU32,
}

impl McpCaller {
    pub fn new(mut context: RequestContext<RoleServer>, drain: Drain) -> Self {
        let head = context.extensions.get_mut::<http::request::Parts>();
        if let Some(Turn(turn)) = head.and_then(|head| head.extensions.remove()) {
            drop(turn);
        }
        Self { context, drain, steps: AtomicU32::new(0) }
    }

    pub fn authorization(&self) -> Option<SecretString> {
        self.arrival()?.authorization.clone()
    }

    fn http(&self) -> Option<&http::request::Parts> {
        self.context.extensions.get()
    }

    fn arrival(&self) -> Option<&Arrival> {
        self.http()?.extensions.get()
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.http()?.headers.get(name)?.to_str().ok()
    }
}

#[async_trait]
impl Caller for McpCaller {
    async fn interrupted(&self) {
        tokio::select! {
            () = self.context.ct.cancelled() => {}
            () = self.drain.interrupted() => {}
        }
    }

    async fn progress(&self, message: &str) {
        let Some(token) = self.context.meta.get_progress_token() else { return };
        let step = self.steps.fetch_add(1, Ordering::Relaxed).saturating_add(1);
        let progress = ProgressNotificationParam::new(token, step.into()).with_message(message);
        // A client that has gone, or reads no more, is no reason to fail the call or to hold it.
        tokio::select! {
            _ = self.context.peer.notify_progress(progress) => {}
            () = self.interrupted() => {}
        }
    }

    fn origin(&self) -> Origin {
        // `_meta` belongs to this very call; a header may come from a proxy on the way.
        let meta = &self.context.meta;
        let (traceparent, tracestate) = match meta.get_traceparent() {
            Some(parent) => (Some(parent), meta.get_tracestate()),
            None => (self.header("traceparent"), self.header("tracestate")),
        };
        Origin {
            network: Some(if self.http().is_some() { "tcp" } else { "pipe" }),
            client: self.arrival().map(|arrival| arrival.client),
            request_id: Some(self.context.id.to_string()),
            protocol_version: self.context.protocol_version().map(|version| version.as_str().to_owned()),
            traceparent: traceparent.map(Into::into),
            tracestate: tracestate.map(Into::into),
        }
    }
}
