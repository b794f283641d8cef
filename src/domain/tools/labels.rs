//! Labels and milestones.

use super::descriptions::{Described, Rows};
use super::issue_fields::{has_exactly, label_set};
use super::lookup::Labels;
use super::prelude::*;

pub fn tools() -> Vec<Entry> {
    vec![Entry::read::<ListLabels>(), Entry::write::<SetIssueLabels>(), Entry::read::<ListMilestones>()]
}

/// List the labels that a repository can use: its own, then its organisation's.
#[derive(Deserialize, JsonSchema)]
struct ListLabels {
    #[serde(flatten)]
    repo: Repo,
    #[serde(flatten)]
    rows: Rows,
}

impl ReadTool for ListLabels {
    const SPEC: Spec = Spec::new("list_labels", Toolset::Core, &[READ_ISSUE]);
    type Output = Page<Described<Label>>;

    fn route(&self) -> Route {
        self.repo.at("labels")
    }

    fn validate(&self) -> Result<()> {
        self.rows.validate()
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Self::Output> {
        self.rows.slice(forge, Labels::read(forge, &self.repo).await?.iter().cloned().collect())
    }
}

/// Replace all labels of an issue or pull request. To add or remove some by name, use update_issue.
#[derive(Deserialize, JsonSchema)]
struct SetIssueLabels {
    #[serde(flatten)]
    repo: Repo,
    /// Issue or pull request number
    index: Id,
    /// Ids; empty clears
    labels: Vec<Id>,
    /// Fail unless these are the current ids
    #[schemars(extend("x-keep-empty" = true))]
    expected_labels: Option<Vec<Id>>,
}

#[derive(Serialize, JsonSchema)]
struct IssueLabels {
    index: u64,
    labels: Vec<LabelRef>,
}

impl WriteTool for SetIssueLabels {
    const SPEC: Spec = Spec::new("set_issue_labels", Toolset::Core, &[WRITE_ISSUE]);
    type Output = IssueLabels;

    fn route(&self) -> Route {
        self.repo.issue(self.index).at("labels").put()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<IssueLabels>> {
        let (current, known) = try_join!(
            when(self.expected_labels.is_some(), forge.list::<LabelRef>(self.route())),
            when(!self.labels.is_empty(), Labels::read(*forge, &self.repo)),
        )?;
        if let Some((current, expected)) = current.zip(self.expected_labels.as_ref())
            && !has_exactly(&current, &expected.iter().map(|id| id.get()).collect::<Vec<_>>())
        {
            let stale = Reason::Conflict
                .because("The labels are not `expected_labels`. Decide again from those in evidence.");
            return Err(stale.with("labels", json!(current)));
        }
        let ids = label_set(&known.unwrap_or_default(), &self.labels, &[])?;
        let read_back = async |_: Option<IgnoredAny>| {
            let seen = IssueLabels { index: self.index.get(), labels: forge.list(self.route()).await? };
            Ok(Verdict::of(seen).check("labels", |seen| has_exactly(&seen.labels, &ids)))
        };
        forge.apply(Mutation::change(self.route()).json(json!({"labels": ids})), read_back).await
    }
}

/// List a repository's milestones.
#[derive(Deserialize, JsonSchema)]
struct ListMilestones {
    #[serde(flatten)]
    repo: Repo,
    /// Default open
    #[serde(default)]
    state: StateFilter,
    #[serde(flatten)]
    rows: Rows,
}

impl ReadTool for ListMilestones {
    const SPEC: Spec = Spec::new("list_milestones", Toolset::Core, &[READ_ISSUE]);
    type Output = Page<Described<Milestone>>;

    fn route(&self) -> Route {
        self.repo.at("milestones").query("state", self.state)
    }

    fn validate(&self) -> Result<()> {
        self.rows.validate()
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Self::Output> {
        self.rows.read(forge, self.route()).await
    }
}
