//! How calls reach the tools: a `Transport` drives a `ToolService`.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;
use serde::Serialize;
use serde_json::{Map, Value};

pub type JsonObject = Map<String, Value>;

#[async_trait]
pub trait Transport: Send {
    /// Serves until its input ends or it is told to stop, and gives the process's exit status.
    async fn serve(self: Box<Self>, service: Arc<dyn ToolService>) -> io::Result<u8>;
}

#[async_trait]
pub trait ToolService: Send + Sync {
    /// The tools that are on.
    fn tools(&self) -> Vec<ToolInfo>;

    /// One of the tools that are on, without building the others' schemas.
    fn tool(&self, name: &str) -> Option<ToolInfo>;

    /// Every result, good or bad, is a `Reply`; only a name that no toolset has is an error.
    async fn call(&self, call: Call) -> Result<Reply, UnknownTool>;
}

#[derive(Clone, Debug)]
pub struct ToolInfo {
    pub name: &'static str,
    pub toolset: &'static str,
    pub description: String,
    pub input_schema: JsonObject,
    /// Absent when results are text only.
    pub output_schema: Option<JsonObject>,
    pub effect: Effect,
    pub required_permissions: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Effect {
    Read,
    Write,
    Destructive,
}

pub struct Call {
    pub tool: String,
    pub arguments: JsonObject,
    pub authorization: Option<SecretString>,
    pub caller: Arc<dyn Caller>,
}

impl Call {
    /// A call that nobody interrupts or watches.
    pub fn unattended(tool: impl Into<String>, arguments: JsonObject) -> Self {
        Self { tool: tool.into(), arguments, authorization: None, caller: Arc::new(Unattended) }
    }
}

/// The other end of a running call.
#[async_trait]
pub trait Caller: Send + Sync {
    /// Resolves once the call must stop: it was cancelled, or the server is shutting down.
    async fn interrupted(&self);

    async fn progress(&self, _message: &str) {}

    /// Whether the reply must carry the envelope even where results are text only.
    fn needs_envelope(&self) -> bool {
        false
    }

    /// Asked for only when a call is traced or audited.
    fn origin(&self) -> Origin {
        Origin::default()
    }
}

/// How a call arrived, as far as its transport knows.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// `pipe` or `tcp`.
    pub network: Option<&'static str>,
    pub client: Option<SocketAddr>,
    pub request_id: Option<String>,
    pub protocol_version: Option<String>,
    /// The caller's W3C trace context.
    pub traceparent: Option<String>,
    pub tracestate: Option<String>,
}

struct Unattended;

#[async_trait]
impl Caller for Unattended {
    async fn interrupted(&self) {
        std::future::pending().await
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub outcome: Outcome,
    pub effect: Effect,
    pub reason: Option<&'static str>,
    /// The repository or owner that a write was aimed at.
    pub target: Option<String>,
    pub text: String,
    /// The envelope. Absent when results are text only.
    pub structured: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Ok,
    Accepted,
    Refused,
    Failed,
    Unverified,
    Indeterminate,
}

impl Outcome {
    pub fn is_error(self) -> bool {
        !matches!(self, Self::Ok | Self::Accepted)
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct UnknownTool {
    pub message: String,
}
