//! Resources in MCP's shapes. Reading one is a tool call, with the same checks, masking and budget.

use std::sync::Arc;

use async_trait::async_trait;
use rmcp::ErrorData;
use rmcp::model::{CacheScope, ReadResourceResult, ResourceContents, ResourceTemplate};
use serde_json::{Value, json};

use super::caller::McpCaller;
use crate::domain::resources::{TEMPLATES, Template};
use crate::ports::transport::{Call, Caller, Origin, ToolService};

const JSON: &str = "application/json";
const NO_CREDENTIAL: &str = "A resource takes no credential_file. On stdio, the operator must set \
    VBCDX_FORGEJO_CREDENTIAL_FILE; on HTTP, send an Authorization header.";

pub fn templates(is_on: impl Fn(&str) -> bool) -> Vec<ResourceTemplate> {
    let describe = |template: &Template| {
        ResourceTemplate::new(template.uri, template.name)
            .with_description(template.description)
            .with_mime_type(JSON)
    };
    TEMPLATES.iter().filter(|template| is_on(template.tool)).map(describe).collect()
}

pub async fn read(
    service: &dyn ToolService,
    uri: &str,
    caller: McpCaller,
) -> Result<ReadResourceResult, ErrorData> {
    let (template, arguments) =
        TEMPLATES.iter().find_map(|template| Some((template, template.arguments(uri)?))).ok_or_else(|| {
            let message = "That URI fits none of resources/templates/list. Percent-encode `?` and `#` in a name, \
                and `/` in a rule.";
            ErrorData::invalid_params(message, Some(json!({"uri": uri})))
        })?;
    let authorization = caller.authorization();
    let call =
        Call { tool: template.tool.into(), arguments, authorization, caller: Arc::new(Viewer(caller)) };
    let reply =
        service.call(call).await.map_err(|unknown| ErrorData::internal_error(unknown.message, None))?;
    let envelope = reply.structured.unwrap_or_default();
    if let Some(reason) = reply.reason {
        return Err(error(uri, reason, &envelope));
    }
    let document = Value::Object(template.document(envelope)).to_string();
    let contents = ResourceContents::text(document, uri).with_mime_type(JSON);
    Ok(ReadResourceResult::new(vec![contents]).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
}

fn error(uri: &str, reason: &str, envelope: &Value) -> ErrorData {
    let message = envelope.get("message").and_then(Value::as_str).unwrap_or_default().to_owned();
    let data = Some(json!({"uri": uri, "reason": reason}));
    match reason {
        // The SDK gives this the code of the revision in use.
        "not_found" => ErrorData::resource_not_found(message, data),
        "validation_failed" | "unsupported_operation" => ErrorData::invalid_params(message, data),
        "credential_missing" => ErrorData::internal_error(NO_CREDENTIAL, data),
        _ => ErrorData::internal_error(message, data),
    }
}

/// A caller who reads the data, whatever `OUTPUT` says.
struct Viewer(McpCaller);

#[async_trait]
impl Caller for Viewer {
    async fn interrupted(&self) {
        self.0.interrupted().await;
    }

    fn needs_envelope(&self) -> bool {
        true
    }

    fn origin(&self) -> Origin {
        self.0.origin()
    }
}
