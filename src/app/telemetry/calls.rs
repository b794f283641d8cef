//! A span and a duration for each call, by OpenTelemetry's conventions for MCP. No argument or
//! result is recorded.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use opentelemetry::KeyValue;
use opentelemetry::context::FutureExt;
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer};

use super::{Instruments, remote_parent};
use crate::ports::transport::{Call, Origin, Reply, ToolInfo, ToolService, UnknownTool};

const METHOD: &str = "tools/call";
const INVALID_PARAMS: &str = "-32602";
const MAX_ID_BYTES: usize = 64;

pub struct TracedService {
    pub(super) inner: Arc<dyn ToolService>,
    pub(super) instruments: Instruments,
}

#[async_trait]
impl ToolService for TracedService {
    fn tools(&self) -> Vec<ToolInfo> {
        self.inner.tools()
    }

    fn tool(&self, name: &str) -> Option<ToolInfo> {
        self.inner.tool(name)
    }

    async fn call(&self, call: Call) -> Result<Reply, UnknownTool> {
        let (tool, origin, started) = (call.tool.clone(), call.caller.origin(), Instant::now());
        let (tracer, parent) = (&self.instruments.tracer, remote_parent(&origin));
        let span =
            tracer.span_builder(METHOD).with_kind(SpanKind::Server).start_with_context(tracer, &parent);
        let context = parent.with_span(span);

        let answer = self.inner.call(call).with_context(context.clone()).await;

        let span = context.span();
        // Only a name that the catalogue knows is recorded: any other is the caller's text.
        if answer.is_ok() {
            span.update_name(format!("{METHOD} {tool}"));
        }
        if answer.as_ref().map_or(true, |reply| reply.outcome.is_error()) {
            span.set_status(Status::error(""));
        }
        let dimensions = dimensions(tool, &origin, answer.as_ref().ok());
        self.instruments.measure(started.elapsed(), &dimensions);
        span.set_attributes(dimensions.into_iter().chain(particulars(origin)));
        span.end();
        answer
    }
}

/// The attributes with few values, which the metric takes too.
fn dimensions(tool: String, origin: &Origin, reply: Option<&Reply>) -> Vec<KeyValue> {
    let mut attributes = vec![
        KeyValue::new("mcp.method.name", METHOD),
        KeyValue::new("gen_ai.operation.name", "execute_tool"),
    ];
    attributes.extend(origin.network.map(|network| KeyValue::new("network.transport", network)));
    attributes.extend(
        origin.protocol_version.clone().map(|version| KeyValue::new("mcp.protocol.version", version)),
    );
    let Some(reply) = reply else {
        attributes
            .extend(["error.type", "rpc.response.status_code"].map(|key| KeyValue::new(key, INVALID_PARAMS)));
        return attributes;
    };
    attributes.extend([
        KeyValue::new("gen_ai.tool.name", tool),
        KeyValue::new("forgejo.effect", <&str>::from(reply.effect)),
        KeyValue::new("forgejo.outcome", <&str>::from(reply.outcome)),
    ]);
    attributes.extend(reply.reason.map(|reason| KeyValue::new("forgejo.reason", reason)));
    attributes.extend(reply.outcome.is_error().then(|| KeyValue::new("error.type", "tool_error")));
    attributes
}

fn particulars(origin: Origin) -> impl Iterator<Item = KeyValue> {
    let id = origin
        .request_id
        .filter(|id| id.len() <= MAX_ID_BYTES)
        .map(|id| KeyValue::new("jsonrpc.request.id", id));
    let client = origin.client.into_iter().flat_map(|client| {
        [
            KeyValue::new("client.address", client.ip().to_string()),
            KeyValue::new("client.port", i64::from(client.port())),
        ]
    });
    id.into_iter().chain(client)
}
