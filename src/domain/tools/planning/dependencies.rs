//! Which issues must be closed before another can be.

use std::fmt;

use crate::domain::tools::issue_fields::nothing_to_change;
use crate::domain::tools::prelude::*;

/// The other end of a dependency. A reader is not told the repository or the number of one that is private.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Linked {
    repo: String,
    number: u64,
    title: String,
    state: Option<String>,
}

impl Linked {
    pub fn is_open(&self) -> bool {
        !is(&self.state, "closed")
    }

    fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| self.repo == other.repo && self.number == other.number)
    }
}

impl From<RepoIssue> for Linked {
    fn from(RepoIssue { repo, issue }: RepoIssue) -> Self {
        Self { repo, number: issue.number, title: issue.title, state: issue.state }
    }
}

impl fmt::Display for Linked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.number == 0 {
            f.write_str("a private issue")
        } else {
            write!(f, "{}#{}", self.repo, self.number)
        }
    }
}

async fn linked(forge: Reader<'_>, route: Route) -> Result<Vec<Linked>> {
    let message = "There is no such issue or pull request, or the repository has dependencies turned off.";
    // No header tells the last page, so the second is asked for along with the first, to see that it is empty.
    let page = |number| forge.page::<RepoIssue>(route.clone(), Paging::new(number, MAX_LIMIT));
    let (first, second) =
        try_join!(page(1), page(2)).map_err(|failure| failure.reworded(Reason::NotFound, message))?;
    let found = if second.items.is_empty() { first.items } else { forge.all(route).await? };
    Ok(found.into_iter().map(Linked::from).collect())
}

pub async fn blocked_by(forge: Reader<'_>, repo: &Repo, index: Id) -> Result<Vec<Linked>> {
    linked(forge, repo.issue(index).at("dependencies")).await
}

#[derive(Serialize, JsonSchema)]
pub struct Dependencies {
    blocked_by: Vec<Linked>,
    blocks: Vec<Linked>,
}

async fn dependencies(forge: Reader<'_>, repo: &Repo, index: Id) -> Result<Dependencies> {
    let (blocked_by, blocks) =
        try_join!(blocked_by(forge, repo, index), linked(forge, repo.issue(index).at("blocks")))?;
    Ok(Dependencies { blocked_by, blocks })
}

/// List what blocks an issue or pull request, and what it blocks.
#[derive(Deserialize, JsonSchema)]
pub struct ListIssueDependencies {
    #[serde(flatten)]
    repo: Repo,
    /// Issue or pull request number
    index: Id,
}

impl ReadTool for ListIssueDependencies {
    const SPEC: Spec = Spec::new("list_issue_dependencies", Toolset::Planning, &[READ_ISSUE]);
    type Output = Dependencies;

    fn route(&self) -> Route {
        self.repo.issue(self.index).at("dependencies")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Dependencies> {
        dependencies(forge, &self.repo, self.index).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
struct IssueRef {
    repo: Option<Repo>,
    index: Id,
}

impl TryFrom<String> for IssueRef {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        let (full_name, index) = text.trim().split_once('#').unwrap_or(("", text.trim()));
        let repo = RepoRef { full_name: full_name.to_owned() }.parse();
        let index = index.parse().ok().filter(|_| repo.is_some() || full_name.is_empty());
        index.map(|index| Self { repo, index }).ok_or("must be a number, or owner/repo#number")
    }
}

/// Add or remove the issues that block an issue or pull request.
#[derive(Deserialize, JsonSchema)]
pub struct UpdateIssueDependencies {
    #[serde(flatten)]
    repo: Repo,
    /// The one that is blocked
    index: Id,
    /// Blockers, each as 7 or owner/repo#7
    #[serde(default)]
    #[schemars(length(max = 20))]
    add: Vec<IssueRef>,
    #[serde(default)]
    #[schemars(length(max = 20))]
    remove: Vec<IssueRef>,
}

#[derive(Serialize, JsonSchema)]
pub struct Blockers {
    blocked_by: Vec<Linked>,
}

impl UpdateIssueDependencies {
    /// The server compares names exactly, so they are taken from its own replies.
    async fn look_up(&self, forge: Reader<'_>, references: &[IssueRef]) -> Result<Vec<Linked>> {
        let issues =
            references.iter().map(|other| other.repo.as_ref().unwrap_or(&self.repo).issue(other.index));
        let mut found = try_join_all(issues.map(|route| forge.get::<RepoIssue>(route))).await?;
        found.sort_by_key(|found| found.issue.id);
        found.dedup_by_key(|found| found.issue.id);
        Ok(found.into_iter().map(Linked::from).collect())
    }

    fn change(&self, blocker: &Linked, is_added: bool) -> Mutation {
        let (owner, repo) = blocker.repo.split_once('/').unwrap_or_default();
        Mutation::change(if is_added { self.route() } else { self.route().delete() })
            .json(json!({"owner": owner, "repo": repo, "index": blocker.number}))
    }
}

impl WriteTool for UpdateIssueDependencies {
    const SPEC: Spec = Spec::new("update_issue_dependencies", Toolset::Planning, &[WRITE_ISSUE]);
    type Output = Blockers;

    fn route(&self) -> Route {
        self.repo.issue(self.index).at("dependencies").post()
    }

    fn validate(&self) -> Result<()> {
        if self.add.is_empty() && self.remove.is_empty() { Err(nothing_to_change()) } else { Ok(()) }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Blockers>> {
        let (before, add, remove) = try_join!(
            dependencies(*forge, &self.repo, self.index),
            self.look_up(*forge, &self.add),
            self.look_up(*forge, &self.remove),
        )?;
        // The server answers 500 to a circle, and to a change that is already made.
        for blocker in &add {
            let is_itself = blocker.number == self.index.get()
                && blocker.repo.eq_ignore_ascii_case(&self.repo.to_string());
            Reason::Conflict.unless(!is_itself && !blocker.is_among(&before.blocks), || {
                format!("{blocker} cannot block this: it would then wait for itself.")
            })?;
            if blocker.is_among(&remove) {
                return Err(invalid("add", &format!("and `remove` both name {blocker}")));
            }
        }
        let removals = remove.iter().filter(|blocker| blocker.is_among(&before.blocked_by));
        let additions = add.iter().filter(|blocker| !blocker.is_among(&before.blocked_by));
        let removals = removals.map(|blocker| self.change(blocker, false));
        let changes: Vec<_> = removals.chain(additions.map(|blocker| self.change(blocker, true))).collect();
        let read_back = async {
            let seen = blocked_by(*forge, &self.repo, self.index).await?;
            forge.identify("blocked_by", seen.iter().map(Linked::to_string).collect::<Vec<_>>());
            Ok(Verdict::of(seen)
                .check("add", |seen| add.iter().all(|blocker| blocker.is_among(seen)))
                .check("remove", |seen| !remove.iter().any(|blocker| blocker.is_among(seen))))
        };
        // Every issue was just read, so a 404 is how the server refuses.
        let changed =
            forge.apply_together(&changes, read_back).await.map_err(|failure| match failure.reason {
                Reason::NotFound => {
                    Reason::PermissionDenied.because("Changing dependencies needs write access.")
                }
                _ => failure,
            })?;
        Ok(changed
            .unwrap_or_else(|| forge.already(before.blocked_by))
            .map(|blocked_by| Blockers { blocked_by }))
    }
}
