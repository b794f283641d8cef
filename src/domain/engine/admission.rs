//! The local checks of a call, in the order in which they refuse: validate, gate, settings, confirmation, credentials.

use serde_json::Value;

use super::Engine;
use crate::domain::arguments::{self, invalid};
use crate::domain::envelope::{Envelope, RequestReport};
use crate::domain::failure::{Reason, Result};
use crate::domain::forgejo::web;
use crate::domain::policy;
use crate::domain::text::Secrets;
use crate::domain::tool::{Entry, Invocation};
use crate::ports::credentials::{Credential, Presented};
use crate::ports::transport::{Call, Effect, JsonObject};

const CREDENTIAL_FILE: &str = "credential_file";
const CONFIRM: &str = "confirm";

/// A call that has passed every local check.
pub struct Admitted {
    pub tool: Box<dyn Invocation>,
    pub arguments: Value,
    pub credential: Credential,
    pub credential_file: Option<String>,
}

/// What is known of a call so far, whether or not it gets further.
pub struct Report {
    pub envelope: Envelope,
    pub target: Option<String>,
    pub secrets: Secrets,
}

impl Report {
    pub fn new(effect: Effect) -> Self {
        Self { envelope: Envelope::new(effect), target: None, secrets: Secrets::default() }
    }
}

impl Engine {
    pub(super) fn admit(&self, entry: &Entry, call: &mut Call, report: &mut Report) -> Result<Admitted> {
        Reason::UnsupportedOperation.unless(self.is_on(entry), || {
            let toolset = entry.spec.toolset.name();
            format!("This tool is off. The operator can add `{toolset}` to VBCDX_FORGEJO_TOOLSETS.")
        })?;
        let mut given = std::mem::take(&mut call.arguments);
        let file = take_text(&mut given, CREDENTIAL_FILE)?;
        let presented = Presented { file, authorization: call.authorization.take() };
        // Read first, though its fault is reported last, so that every refusal can be masked.
        let credential = self.credentials.resolve(&presented);
        report.secrets = credential.as_ref().map(Secrets::of).unwrap_or_default();

        let confirm = if entry.spec.confirmation.is_some() { take_text(&mut given, CONFIRM)? } else { None };
        let own: Vec<_> = self.own_arguments(entry).into_iter().map(|(name, _)| name).collect();
        let normalised = arguments::normalise(given, entry.input(), &own)?;
        report.envelope.notes.extend(normalised.note);
        let phrase =
            entry.spec.confirmation.map(|phrase| policy::confirmation_phrase(phrase, &normalised.arguments));
        let arguments = Value::Object(normalised.arguments);
        let tool = (entry.parse)(&arguments)?;
        let (route, target) = (tool.route(), tool.target());
        report.envelope.request = RequestReport::of(&route);
        report.target = target.as_ref().map(ToString::to_string);

        self.config.writes.permit(entry.effect)?;
        if let Some((patterns, target)) = self.config.write_repos.as_ref().zip(target.as_ref()) {
            patterns.permit(target)?;
        }
        if let Some(problem) = &self.config.problem {
            return Err(Reason::ServerNotConfigured.because(problem));
        }
        if route.is_git() {
            self.git()?;
        }
        if let Some(phrase) = phrase {
            policy::confirm(&phrase, confirm.as_deref())?;
        }
        let credential = credential?;
        if target.is_some() {
            if route.is_web() && credential.password().is_none() {
                return Err(web::password_needed());
            }
            report.secrets.refuse_in(&arguments)?;
        }
        Ok(Admitted { tool, arguments, credential, credential_file: self.credentials.file_of(&presented) })
    }

    /// The arguments that the engine adds to a tool's, each with its description.
    pub(super) fn own_arguments(&self, entry: &Entry) -> Vec<(&'static str, String)> {
        let confirm = entry.spec.confirmation.map(|phrase| (CONFIRM, format!("Exactly: {phrase}")));
        let file = self.credentials.asks_for_file().then(|| (CREDENTIAL_FILE, "Absolute path".to_owned()));
        confirm.into_iter().chain(file).collect()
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
