//! Starting and cancelling Actions runs.

use std::collections::BTreeMap;

use serde_json::Value;

use super::files;
use super::lookup::unknown;
use super::prelude::*;
use super::runs::{ListWorkflowRuns, WorkflowFile, read_run};
use crate::domain::forgejo::Server;
use crate::domain::forgejo::actions::{JOBS_FROM, Run};
use crate::ports::transport::JsonObject;

/// Forgejo reads only the first of these that exists. Gitea skips the first.
const WORKFLOW_FOLDERS: [&str; 3] = [".forgejo/workflows", ".gitea/workflows", ".github/workflows"];
const MAX_WORKFLOW_BYTES: usize = 1024 * 1024;

pub fn tools() -> Vec<Entry> {
    vec![Entry::write::<DispatchWorkflow>(), Entry::write::<CancelWorkflowRun>()]
}

/// Start a workflow that has a workflow_dispatch trigger. Does not wait for the run.
#[derive(Deserialize, JsonSchema)]
struct DispatchWorkflow {
    #[serde(flatten)]
    repo: Repo,
    /// File name, such as ci.yml
    workflow: WorkflowFile,
    /// Branch or tag
    #[serde(rename = "ref")]
    reference: RefName,
    /// Input names to values
    #[serde(default)]
    inputs: JsonObject,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Accepted {
    pub accepted: bool,
    pub run_id: Option<u64>,
}

#[derive(Deserialize)]
struct Dispatched {
    id: u64,
}

impl WriteTool for DispatchWorkflow {
    const SPEC: Spec = Spec::new("dispatch_workflow", Toolset::Core, &[WRITE_REPOSITORY]);
    type Output = Accepted;

    fn route(&self) -> Route {
        self.repo.at("actions/workflows").segment(&self.workflow).at("dispatches").post()
    }

    fn validate(&self) -> Result<()> {
        self.text_inputs().map(drop)
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Accepted>> {
        let (inputs, (server, yaml)) = (self.text_inputs()?, self.read_workflow(*forge).await?);
        require_dispatchable(&yaml, &inputs)?;
        let mut body = crate::domain::schema::into_object(json!({"ref": self.reference, "inputs": inputs}));
        if !server.is_gitea() {
            body.insert("return_run_info".into(), true.into());
        }
        let read_back = async |ack: Option<Option<Dispatched>>| {
            let run_id = match ack {
                Some(dispatched) => Some(dispatched.map(|run| run.id)),
                None => self.look_for_run(*forge).await?.map(|run| run.id),
            };
            Ok(Verdict::found(run_id.map(|run_id| Accepted { accepted: true, run_id })))
        };
        forge.apply(Mutation::create(self.route()).json(body).asynchronous(), read_back).await
    }
}

impl DispatchWorkflow {
    fn text_inputs(&self) -> Result<BTreeMap<&str, String>> {
        let as_text = |value: &Value| match value {
            Value::String(text) => Ok(text.clone()),
            Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
            _ => Err(invalid("inputs", "may hold only text, numbers, true and false")),
        };
        let given = self.inputs.iter().filter(|(_, value)| !value.is_null());
        given.map(|(name, value)| Ok((name.as_str(), as_text(value)?))).collect()
    }

    /// An unknown workflow or ref is a 500 on most servers, which would leave the outcome in doubt.
    async fn read_workflow(&self, forge: Reader<'_>) -> Result<(Server, Vec<u8>)> {
        let revision = crate::domain::forgejo::actions::short_ref(&self.reference);
        let files = try_join_all(WORKFLOW_FOLDERS.map(|folder| self.read_file(forge, folder, &revision)));
        let (server, files) = try_join!(forge.server(), files)?;
        let mut earlier = Vec::new();
        for (folder, file) in WORKFLOW_FOLDERS.into_iter().zip(files).skip(usize::from(server.is_gitea())) {
            match file {
                Some(yaml) => return try_join_all(earlier).await.map(|_| (server, yaml)),
                None => earlier.push(self.require_no_folder(forge, folder, &revision)),
            }
        }
        let Self { repo, workflow, reference, .. } = self;
        Err(Reason::NotFound
            .because(format!("{repo} has no workflow {workflow} at {reference}. Check both names.")))
    }

    async fn read_file(&self, forge: Reader<'_>, folder: &str, revision: &str) -> Result<Option<Vec<u8>>> {
        let path = format!("{folder}/{}", self.workflow);
        let mut blob = match files::open(forge, &self.repo, &path, Some(revision), 0).await {
            Err(failure) if failure.reason == Reason::NotFound && failure.evidence.is_empty() => {
                return Ok(None);
            }
            opened => opened?,
        };
        let mut yaml = Vec::new();
        while yaml.len() < MAX_WORKFLOW_BYTES
            && let Some(piece) = blob.lines.next().await?
        {
            yaml.extend_from_slice(&piece.bytes);
        }
        Ok(Some(yaml))
    }

    async fn require_no_folder(&self, forge: Reader<'_>, folder: &str, revision: &str) -> Result<()> {
        let found = forge.find::<IgnoredAny>(self.repo.contents(folder, Some(revision))).await?;
        Reason::NotFound.unless(found.is_none(), || {
            format!("The server reads only {folder}, since that exists. Move {} there.", self.workflow)
        })
    }

    async fn look_for_run(&self, forge: Reader<'_>) -> Result<Option<Run>> {
        let (reference, workflow_id) = (Some(self.reference.clone()), Some(self.workflow.clone()));
        let newest = ListWorkflowRuns {
            repo: self.repo.clone(),
            head_sha: None,
            reference,
            workflow_id,
            paging: Paging::new(1, 1),
        };
        let newest = newest.run(forge).await?.items.into_iter().next();
        // Gitea gives no time for a run that has not started.
        Ok(newest.filter(|run| forge.is_new(run.created.as_deref())))
    }
}

/// The server drops an input that the workflow does not declare, and the run would then use the default.
fn require_dispatchable(yaml: &[u8], inputs: &BTreeMap<&str, String>) -> Result<()> {
    #[derive(Deserialize)]
    struct Workflow {
        on: Value,
    }
    // The server has the last word on a file that we cannot parse.
    let Ok(Workflow { on }) = serde_saphyr::from_slice(yaml) else { return Ok(()) };
    const TRIGGER: &str = "workflow_dispatch";
    let is_listed =
        on == TRIGGER || on.as_array().is_some_and(|events| events.iter().any(|event| event == TRIGGER));
    if !is_listed && on.get(TRIGGER).is_none() {
        return Err(invalid("workflow", "has no workflow_dispatch trigger, so it cannot be started by hand"));
    }
    let none = JsonObject::new();
    let declared = on.pointer("/workflow_dispatch/inputs").and_then(Value::as_object).unwrap_or(&none);
    match inputs.keys().find(|name| !declared.contains_key(**name)) {
        Some(name) => {
            let failure = unknown("input of this workflow", name, declared.keys().map(String::as_str));
            Err(Reason::ValidationFailed.because(failure.message))
        }
        None => Ok(()),
    }
}

/// Cancel an Actions run that has not finished. Needs Forgejo 16.
#[derive(Deserialize, JsonSchema)]
struct CancelWorkflowRun {
    #[serde(flatten)]
    repo: Repo,
    /// The run's id, not the number in its URL
    run_id: Id,
}

impl WriteTool for CancelWorkflowRun {
    const SPEC: Spec = Spec::new("cancel_workflow_run", Toolset::Core, &[WRITE_REPOSITORY])
        .destructive("cancel workflow run {owner}/{repo}#{run_id}");
    type Output = Accepted;

    fn route(&self) -> Route {
        self.repo.run(self.run_id).at("cancel").post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Accepted>> {
        let server = forge.server().await?;
        if !server.is_forgejo_from(JOBS_FROM) {
            return Err(server.lacks("cancel a run", JOBS_FROM));
        }
        // The server would acknowledge cancelling a finished run.
        let run = read_run(*forge, &self.repo, self.run_id).await?;
        if run.is_finished() {
            return Err(Reason::Conflict.because("The run has already finished.").with("status", run.status));
        }
        let read_back = async |ack: Option<()>| {
            let accepted =
                ack.is_some() || read_run(*forge, &self.repo, self.run_id).await?.status == "cancelled";
            Ok(Verdict::of(Accepted { accepted, run_id: Some(self.run_id.get()) })
                .check("status", |seen| seen.accepted))
        };
        forge.apply(Mutation::change(self.route()).asynchronous(), read_back).await
    }
}
