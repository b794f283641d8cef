//! The one path that every call takes: validate, gate, settings, confirmation, credentials, the tool, the report.

mod admission;
mod classify;
mod context;
mod facts;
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

pub use context::Context;
pub use git::{Checkout, WritableCheckout};
pub use mutation::{Mutation, Verdict, Verified};
pub use reader::Reader;
pub use stream::{Download, Lines, Piece};
pub use turns::Turn;
pub use waiting::Fingerprint;
pub use writer::Writer;

use self::admission::Report;
use super::checks::SharedPolls;
use super::config::Config;
use super::envelope::Envelope;
use super::text::{self, Secrets};
use super::tool::Entry;
use super::{catalog, schema};
use crate::ports::clock::Clock;
use crate::ports::credentials::CredentialSource;
use crate::ports::forgejo::ForgejoApi;
use crate::ports::git::Git;
use crate::ports::transport::{Call, Caller, Outcome, Reply, ToolInfo, ToolService, UnknownTool};
use crate::ports::watch_store::WatchStore;

pub struct Engine {
    config: Config,
    api: Arc<dyn ForgejoApi>,
    credentials: Arc<dyn CredentialSource>,
    clock: Arc<dyn Clock>,
    git: Option<Arc<dyn Git>>,
    facts: facts::ServerFacts,
    turns: turns::Turns,
    watch_store: Option<Arc<dyn WatchStore>>,
    polls: SharedPolls,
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

    fn is_structured_for(&self, caller: &dyn Caller) -> bool {
        self.config.structured || caller.needs_envelope()
    }

    fn describe(&self, entry: &Entry) -> ToolInfo {
        let (description, mut input_schema) = schema::publish_input(entry.input());
        for (name, description) in self.own_arguments(entry) {
            schema::require_text(&mut input_schema, name, &description);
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

    async fn run(&self, entry: &Entry, mut call: Call) -> Reply {
        let started = self.clock.now();
        let mut report = Report::new(entry.effect);
        match self.admit(entry, &mut call, &mut report) {
            Err(refusal) => {
                report.envelope.fail(Outcome::Refused, refusal);
                report.target = report.target.as_deref().map(Secrets::mask_token_shapes);
            }
            Ok(admitted) => {
                let context = Context::new(self, &admitted, call.caller.as_ref(), started, &report);
                let result = admitted.tool.run(&context).await;
                let mut ledger = context.into_ledger();
                report.target = ledger.late_target.take().or(report.target);
                ledger.close(result, &mut report.envelope);
            }
        }
        let Report { mut envelope, mut target, secrets } = report;
        secrets.mask_envelope(&mut envelope);
        target.iter_mut().for_each(|target| secrets.mask(target));
        let structured = self.is_structured_for(call.caller.as_ref());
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
