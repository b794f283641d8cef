//! Workflow files: which events they answer, and the jobs they plan.

use std::sync::Arc;

use super::git::{Commit, under};
use super::issues::Issue;
use super::prelude::*;
use super::protection::path_matches;
use super::pulls::Pull;

/// Only the first of these that exists is read.
const DIRECTORIES: [&str; 3] = [".forgejo/workflows", ".gitea/workflows", ".github/workflows"];
const MAX_MATRIX_JOBS: usize = 256;

#[derive(Clone)]
pub struct Event {
    pub name: &'static str,
    pub repo: Id,
    /// In full, such as `refs/heads/main`.
    pub reference: String,
    pub commit: Arc<Commit>,
    pub doer: Id,
    pub inputs: Value,
    /// The ref that a workflow's filters judge: for a pull request, its base.
    filtered: String,
}

impl Event {
    pub fn push(repo: Id, reference: String, commit: &Arc<Commit>, doer: Id) -> Self {
        let (filtered, commit) = (reference.clone(), commit.clone());
        Self { name: "push", repo, reference, commit, doer, inputs: Value::Null, filtered }
    }

    pub fn pull_request((issue, pull): (&Issue, &Pull), doer: Id) -> Self {
        let on_base = Self::push(issue.repo, format!("refs/heads/{}", pull.base), &pull.tip, doer);
        Self { name: "pull_request", reference: format!("refs/pull/{}/head", issue.number), ..on_base }
    }

    pub fn into_dispatch(self, inputs: Value) -> Self {
        Self { name: "workflow_dispatch", inputs, ..self }
    }

    /// `main`, `v1.0` or `#7`.
    pub fn pretty_ref(&self) -> String {
        match self.reference.strip_prefix("refs/").and_then(|rest| rest.split_once('/')) {
            Some(("pull", rest)) => format!("#{}", rest.trim_end_matches("/head")),
            Some((_, name)) => name.to_owned(),
            None => self.reference.clone(),
        }
    }
}

pub struct Workflow {
    pub file: String,
    document: Value,
}

#[derive(Clone)]
pub struct Plan {
    /// The key under `jobs`, which `needs` refers to.
    pub key: String,
    pub name: String,
    pub needs: Vec<String>,
    pub runs_on: Vec<String>,
    pub steps: Vec<String>,
    /// Runs even after a job that it needs has failed.
    pub always: bool,
}

/// The commit's workflows. A file that isn't YAML is passed over.
pub fn workflows(commit: &Commit) -> Vec<Workflow> {
    let directory = DIRECTORIES.into_iter().find(|directory| under(&commit.tree, directory).next().is_some());
    let files = directory.into_iter().flat_map(|directory| under(&commit.tree, directory));
    files
        .filter(|(file, _)| file.ends_with(".yml") || file.ends_with(".yaml"))
        .filter_map(|(file, blob)| {
            Some(Workflow { file: file.to_owned(), document: serde_saphyr::from_str(blob.text()?).ok()? })
        })
        .collect()
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// YAML lets one value stand for a list of one.
fn list(value: Option<&Value>) -> Vec<String> {
    match value {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::Array(items)) => items.iter().map(text).collect(),
        Some(one) => vec![text(one)],
    }
}

fn fields<'a>(value: &'a Value, pointer: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    value.pointer(pointer).and_then(Value::as_object).into_iter().flatten()
}

impl Workflow {
    pub fn name(&self) -> String {
        self.document.get("name").map_or_else(|| self.file.clone(), text)
    }

    /// Honours the filters on branches and tags, not those on paths.
    pub fn answers(&self, event: &Event) -> bool {
        let on = self.document.get("on");
        let Some(filters) = on.and_then(|on| on.get(event.name)) else {
            return list(on).iter().any(|name| name == event.name);
        };
        let (kind, other, name) = match event.filtered.strip_prefix("refs/tags/") {
            Some(tag) => ("tags", "branches", tag),
            None => ("branches", "tags", event.filtered.trim_start_matches("refs/heads/")),
        };
        let matches = |filter: &str| {
            Some(list(Some(filters.get(filter)?)).iter().any(|pattern| path_matches(pattern, name)))
        };
        let verdict =
            |kind: &str| matches(kind).or_else(|| matches(&format!("{kind}-ignore")).map(|ignored| !ignored));
        verdict(kind).unwrap_or_else(|| verdict(other).is_none())
    }

    /// The declared inputs with their defaults; undeclared ones are dropped.
    pub fn inputs(&self, given: &std::collections::BTreeMap<String, String>) -> Outcome<Value> {
        let input = |(name, declared): (&String, &Value)| {
            let value = given
                .get(name)
                .filter(|value| !value.is_empty())
                .cloned()
                .or(declared.get("default").map(text));
            if value.is_none() && declared.get("required") == Some(&json!(true)) {
                let label = declared.get("description").map_or_else(|| name.clone(), text);
                return Err(Reply::error(400, format!("input required for '{label}'")));
            }
            Ok(value.map(|value| (name.clone(), value)))
        };
        fields(&self.document, "/on/workflow_dispatch/inputs")
            .map(input)
            .filter_map(Result::transpose)
            .collect()
    }

    pub fn plan(&self) -> Vec<Plan> {
        fields(&self.document, "/jobs").flat_map(|(key, job)| plan_job(key, job)).collect()
    }
}

/// One job for each combination of the matrix.
fn plan_job(key: &str, job: &Value) -> Vec<Plan> {
    let axes = fields(job, "/strategy/matrix")
        .filter(|(axis, values)| values.is_array() && !matches!(axis.as_str(), "include" | "exclude"));
    let combinations = axes.fold(vec![Vec::new()], |rows: Vec<Vec<String>>, (_, values)| {
        let extend = |row: Vec<String>| {
            list(Some(values)).into_iter().map(move |value| [row.clone(), vec![value]].concat())
        };
        rows.into_iter().flat_map(extend).take(MAX_MATRIX_JOBS).collect()
    });
    let step_name =
        |step: &Value| ["name", "run", "uses"].into_iter().find_map(|field| step.get(field)).map(text);
    let plan = Plan {
        key: key.to_owned(),
        name: job.get("name").map_or_else(|| key.to_owned(), text),
        needs: list(job.get("needs")),
        runs_on: list(job.get("runs-on")),
        steps: job
            .get("steps")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(step_name)
            .collect(),
        always: job.get("if").is_some_and(|condition| text(condition).contains("always()")),
    };
    let suffix =
        |row: Vec<String>| if row.is_empty() { String::new() } else { format!(" ({})", row.join(", ")) };
    combinations
        .into_iter()
        .map(|row| Plan { name: format!("{}{}", plan.name, suffix(row)), ..plan.clone() })
        .collect()
}
