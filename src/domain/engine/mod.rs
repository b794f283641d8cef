//! The one path that every call takes: validate, gate, settings, confirmation, credentials, the tool, the report.

mod classify;
mod context;
mod git;
mod ledger;
mod mutation;
mod paging;
mod reader;
mod stream;
mod turns;
mod waiting;
mod writer;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

pub use context::Context;
pub use git::{Checkout, WritableCheckout};
pub use mutation::{Mutation, Verdict, Verified};
pub use reader::Reader;
pub use stream::{Download, Lines, Piece};
pub use turns::Turn;
pub use waiting::Fingerprint;
pub use writer::Writer;

use super::arguments::{self, invalid};
use super::checks::SharedPolls;
use super::config::Config;
use super::envelope::{Envelope, RequestReport};
use super::failure::{Reason, Result};
use super::forgejo::web;
use super::text::{self, Secrets};
use super::tool::{Entry, Invocation};
use super::{catalog, policy, schema};
use crate::ports::clock::Clock;
use crate::ports::credentials::{Credential, CredentialSource, Presented};
use crate::ports::forgejo::ForgejoApi;
use crate::ports::git::Git;
use crate::ports::transport::{Call, JsonObject, Outcome, Reply, ToolInfo, ToolService, UnknownTool};
use crate::ports::watch_store::WatchStore;

const CREDENTIAL_FILE: &str = "credential_file";
const CONFIRM: &str = "confirm";

pub struct Engine {
    config: Config,
    api: Arc<dyn ForgejoApi>,
    credentials: Arc<dyn CredentialSource>,
    clock: Arc<dyn Clock>,
    git: Option<Arc<dyn Git>>,
    facts: reader::ServerFacts,
    turns: turns::Turns,
    watch_store: Option<Arc<dyn WatchStore>>,
    polls: SharedPolls,
}

/// A call that has passed every local check.
struct Admitted {
    tool: Box<dyn Invocation>,
    arguments: Value,
    credential: Credential,
    credential_file: Option<String>,
    secrets: Secrets,
}

/// What is known of a call so far, whether or not it gets further.
struct Report {
    envelope: Envelope,
    target: Option<String>,
}

impl Engine {
    pub fn new(
        config: Config,
        api: Arc<dyn ForgejoApi>,
        credentials: Arc<dyn CredentialSource>,
        clock: Arc<dyn Clock>,
    ) -> Self {
        let (facts, polls, turns) = Default::default();
        Self { config, api, credentials, clock, git: None, facts, watch_store: None, polls, turns }
    }

    /// Without this, the git tools answer `server_not_configured`.
    pub fn with_git(self, git: Option<Arc<dyn Git>>) -> Self {
        Self { git, ..self }
    }

    fn is_on(&self, entry: &Entry) -> bool {
        self.config.toolsets.contains(entry.spec.toolset)
    }

    fn describe(&self, entry: &Entry) -> ToolInfo {
        let (description, mut input_schema) = schema::publish_input(entry.input());
        if let Some(phrase) = entry.spec.confirmation {
            schema::require_text(&mut input_schema, CONFIRM, &format!("Exactly: {phrase}"));
        }
        if self.credentials.asks_for_file() {
            schema::require_text(&mut input_schema, CREDENTIAL_FILE, "Absolute path");
        }
        ToolInfo {
            name: entry.spec.name,
            toolset: entry.spec.toolset.name(),
            description,
            input_schema,
            output_schema: self.config.structured.then(|| Envelope::schema((entry.describe_output)())),
            effect: entry.effect,
            required_permissions: entry.spec.scopes,
        }
    }

    fn admit(&self, entry: &Entry, call: &mut Call, report: &mut Report) -> Result<Admitted> {
        Reason::UnsupportedOperation.unless(self.is_on(entry), || {
            let toolset = entry.spec.toolset.name();
            format!("This tool is off. The operator can add `{toolset}` to VBCDX_FORGEJO_TOOLSETS.")
        })?;
        let mut given = std::mem::take(&mut call.arguments);
        let file = take_text(&mut given, CREDENTIAL_FILE)?;
        let confirm = if entry.spec.confirmation.is_some() { take_text(&mut given, CONFIRM)? } else { None };
        let normalised = arguments::normalise(given, entry.input())?;
        report.envelope.notes.extend(normalised.note);
        let phrase =
            entry.spec.confirmation.map(|phrase| policy::confirmation_phrase(phrase, &normalised.arguments));
        let arguments = Value::Object(normalised.arguments);
        let tool = (entry.parse)(&arguments)?;
        report.envelope.request = RequestReport::of(&tool.route());

        let target = tool.target();
        report.target = target.as_ref().map(ToString::to_string);
        self.config.writes.permit(entry.effect)?;
        if let Some((patterns, target)) = self.config.write_repos.as_ref().zip(target.as_ref()) {
            patterns.permit(target)?;
        }
        if let Some(problem) = &self.config.problem {
            return Err(Reason::ServerNotConfigured.because(problem));
        }
        if tool.route().is_git() {
            self.git()?;
        }
        if let Some(phrase) = phrase {
            policy::confirm(&phrase, confirm.as_deref())?;
        }
        let presented = Presented { file, authorization: call.authorization.take() };
        let credential = self.credentials.resolve(&presented)?;
        let credential_file = self.credentials.file_of(&presented);
        if target.is_some() && tool.route().is_web() && credential.password().is_none() {
            return Err(web::password_needed());
        }
        Ok(Admitted { tool, arguments, secrets: Secrets::of(&credential), credential, credential_file })
    }

    async fn run(&self, entry: &Entry, mut call: Call) -> Reply {
        let started = self.clock.now();
        let mut report = Report { envelope: Envelope::new(entry.effect), target: None };
        let admitted = self.admit(entry, &mut call, &mut report);
        let Report { mut envelope, mut target } = report;
        match admitted {
            Err(refusal) => {
                envelope.fail(Outcome::Refused, refusal);
                target = target.as_deref().map(Secrets::mask_token_shapes);
            }
            Ok(admitted) => {
                let context = Context::new(self, &admitted, call.caller.as_ref(), started, &envelope);
                let result = match target {
                    Some(_) => admitted.secrets.refuse_in(&admitted.arguments),
                    None => Ok(()),
                };
                let result = match result {
                    Ok(()) => admitted.tool.run(&context).await,
                    Err(refusal) => Err(refusal),
                };
                target = context.ledger().late_target.take().or(target);
                context.into_ledger().close(result, &mut envelope);
                admitted.secrets.mask_envelope(&mut envelope);
                target.iter_mut().for_each(|target| admitted.secrets.mask(target));
            }
        }
        let structured = self.config.structured || call.caller.needs_envelope();
        let text = text::present(&mut envelope, self.config.max_result_bytes, structured);
        Reply {
            outcome: envelope.outcome,
            effect: entry.effect,
            reason: envelope.reason.map(Into::into),
            target,
            text,
            structured: structured.then(|| envelope.into_value()),
        }
    }
}

#[async_trait]
impl ToolService for Engine {
    fn tools(&self) -> Vec<ToolInfo> {
        catalog::entries()
            .iter()
            .filter(|entry| self.is_on(entry))
            .map(|entry| self.describe(entry))
            .collect()
    }

    fn tool(&self, name: &str) -> Option<ToolInfo> {
        catalog::find(name).filter(|entry| self.is_on(entry)).map(|entry| self.describe(entry))
    }

    async fn call(&self, call: Call) -> Result<Reply, UnknownTool> {
        let Some(entry) = catalog::find(&call.tool) else {
            let names =
                catalog::entries().iter().filter(|entry| self.is_on(entry)).map(|entry| entry.spec.name);
            let message =
                format!("No tool has that name. The nearest are: {}.", text::nearest(&call.tool, names));
            return Err(UnknownTool { message });
        };
        Ok(self.run(entry, call).await)
    }
}

/// Takes an argument that the engine reads and the tool never sees.
fn take_text(arguments: &mut JsonObject, name: &str) -> Result<Option<String>> {
    match arguments.shift_remove(name) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text).filter(|text| !text.is_empty())),
        Some(_) => Err(invalid(name, "must be text")),
    }
}
