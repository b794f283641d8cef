//! The engine, in front of a server that answers with one long text in chunks.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use vbcdx_forgejo::adapters::clock::TokioClock;
use vbcdx_forgejo::adapters::credentials::Fixed;
use vbcdx_forgejo::domain::catalog::Toolsets;
use vbcdx_forgejo::domain::config::Config;
use vbcdx_forgejo::domain::engine::Engine;
use vbcdx_forgejo::ports::credentials::{Auth, Credential};
use vbcdx_forgejo::ports::forgejo::{ForgejoApi, Request, Response, SendError};
use vbcdx_forgejo::ports::transport::{Call, ToolService};

/// The caller's.
pub const TOKEN: &str = "f0123456789abcde0123456789abcde012345678";

/// The text as it must come back.
pub fn masked(text: &[u8]) -> String {
    String::from_utf8_lossy(text).replace(TOKEN, &"*".repeat(TOKEN.len()))
}

struct Server(Vec<Bytes>);

#[async_trait]
impl ForgejoApi for Server {
    async fn send(&self, request: Request, _auth: &Auth) -> Result<Response, SendError> {
        let is_version = request.path().ends_with("/version");
        let chunks = if is_version { vec![r#"{"version":"17.0.0"}"#.into()] } else { self.0.clone() };
        Ok(Response {
            status: StatusCode::OK,
            headers: HeaderMap::new(),
            body: stream::iter(chunks).map(Ok).boxed(),
        })
    }
}

pub struct Replay {
    engine: Engine,
    runtime: Runtime,
    budget: usize,
}

impl Replay {
    pub fn of(text: &[u8], sizes: &[usize]) -> Self {
        // The least allowed, unless that would take a great many parts.
        let budget = (text.len() / 4).max(4096);
        let config = Config { toolsets: Toolsets::all(), max_result_bytes: budget, ..Config::default() };
        let server = Server(super::chunks(text, sizes).map(Bytes::copy_from_slice).collect());
        let credential = Fixed(Credential { first: Auth::Token(TOKEN.into()), fallback: None });
        let engine = Engine::new(config, Arc::new(server), Arc::new(credential), Arc::new(TokioClock));
        Self { engine, runtime: Builder::new_current_thread().enable_time().build().unwrap(), budget }
    }

    /// Joins the parts of a field, or gives the envelope of an error. Each part fits, and the token is nowhere.
    pub fn read_on(&self, tool: &str, mut arguments: Value, field: &str) -> Result<String, Value> {
        (arguments["owner"], arguments["repo"]) = (json!("acme"), json!("rocket"));
        let mut whole = String::new();
        loop {
            let call = Call::unattended(tool, arguments.as_object().unwrap().clone());
            let reply = self.runtime.block_on(self.engine.call(call)).unwrap();
            let envelope = reply.structured.unwrap();
            for channel in [&reply.text, &envelope.to_string()] {
                assert!(channel.len() <= self.budget && !channel.contains(TOKEN), "{channel}");
            }
            let Some(part) = envelope["data"][field].as_str() else { return Err(envelope) };
            whole += part;
            let Some(next) = envelope["data"]["next_offset"].as_u64() else { break };
            assert!(next > arguments["offset"].as_u64().unwrap_or(0), "no progress");
            arguments["offset"] = json!(next);
        }
        assert!(!whole.contains(TOKEN), "the parts make up the token");
        Ok(whole)
    }
}
