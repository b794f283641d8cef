//! One log line for each call of a writing tool, whatever its outcome and whether or not its caller is still there.

use std::sync::Arc;

use async_trait::async_trait;

use super::telemetry;
use crate::ports::transport::{Call, Effect, Reply, ToolInfo, ToolService, UnknownTool};

/// Written at every log level.
pub const TARGET: &str = "audit";

pub struct Audited<Service>(pub Arc<Service>);

#[async_trait]
impl<Service: ToolService> ToolService for Audited<Service> {
    fn tools(&self) -> Vec<ToolInfo> {
        self.0.tools()
    }

    fn tool(&self, name: &str) -> Option<ToolInfo> {
        self.0.tool(name)
    }

    async fn call(&self, call: Call) -> Result<Reply, UnknownTool> {
        let (tool, caller) = (call.tool.clone(), Arc::clone(&call.caller));
        let reply = self.0.call(call).await?;
        if reply.effect != Effect::Read {
            let origin = caller.origin();
            tracing::info!(
                target: TARGET,
                tool,
                target = reply.target,
                outcome = <&str>::from(reply.outcome),
                reason = reply.reason,
                client = origin.client.map(|client| client.ip().to_string()),
                trace_id = telemetry::trace_id(&origin),
                "audit"
            );
        }
        Ok(reply)
    }
}
