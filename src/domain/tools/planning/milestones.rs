//! Making, changing and deleting milestones.

use jiff::Timestamp;
use jiff::civil::Date;

use super::require_unused;
use crate::domain::tools::deletion::{Deleted, delete_item};
use crate::domain::tools::issue_fields::{State, nothing_to_change, or_cleared};
use crate::domain::tools::lookup::{milestone_with_id, milestones, require_milestone};
use crate::domain::tools::prelude::*;

/// Forgejo has no way to unset a due date, but shows none for this year.
const NEVER: &str = "9999-06-30T12:00:00Z";

text_argument!(
    /// Noon in UTC on the given day, which is that day in nearly every server's zone.
    DueDate,
    |text| {
        let day = text.trim().split(['T', 't', ' ']).next().filter(|day| day.len() == 10);
        let day = day.and_then(|day| day.parse::<Date>().ok());
        // The server shows no due date for the years outside these.
        let day = day.filter(|day| (1970..9999).contains(&day.year()));
        day.map(|day| format!("{day}T12:00:00Z")).ok_or("must be a date such as 2027-01-31")
    }
);

/// What a write asks for. It is also the request's body.
#[skip_serializing_none]
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
struct Wanted<'a> {
    title: Option<&'a str>,
    description: Option<&'a str>,
    due_on: Option<&'a str>,
    state: Option<State>,
}

impl Wanted<'_> {
    fn verdict(&self, seen: Option<Milestone>) -> Verdict<Milestone> {
        Verdict::found(seen)
            .check_given("title", self.title, |seen, title| seen.title == title)
            .check_given("description", self.description, |seen, text| is(&seen.description, text))
            .check_given("state", self.state, |seen, state| is(&seen.state, state.into()))
            .check_given("due_on", self.due_on, |seen, due| match &seen.due_on {
                Some(_) if due == NEVER => false,
                // Gitea moves it to the end of the day.
                Some(seen) => seen.get(..10) == due.get(..10) || instant(seen) == instant(due),
                None => due == NEVER,
            })
    }

    fn require_free_title(&self, all: &[Milestone], own_id: Option<Id>) -> Result<()> {
        let Some(title) = self.title else { return Ok(()) };
        let others = all.iter().filter(|other| Id::new(other.id) != own_id);
        require_unused("milestone", title, others.map(|other| (other.id, &other.title)))
    }
}

fn instant(time: &str) -> Option<Timestamp> {
    time.parse().ok()
}

/// Create a milestone.
#[derive(Deserialize, JsonSchema)]
pub struct CreateMilestone {
    #[serde(flatten)]
    repo: Repo,
    title: Title,
    description: Option<Body>,
    /// Such as 2027-01-31
    due_on: Option<DueDate>,
}

impl WriteTool for CreateMilestone {
    const SPEC: Spec = Spec::new("create_milestone", Toolset::Planning, &[WRITE_ISSUE]);
    type Output = Milestone;

    fn route(&self) -> Route {
        self.repo.at("milestones").post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Milestone>> {
        let (description, due_on) = (self.description.as_deref(), self.due_on.as_deref());
        let wanted = Wanted { title: Some(&self.title), description, due_on, state: None };
        wanted.require_free_title(&milestones(*forge, &self.repo).await?, None)?;
        let read_back = async |ack: Option<Milestone>| {
            Ok(wanted.verdict(match ack {
                Some(made) => Some(forge.get(self.route().segment(made.id)).await?),
                None => {
                    milestones(*forge, &self.repo).await?.into_iter().find(|seen| seen.title == *self.title)
                }
            }))
        };
        forge.apply(Mutation::create(self.route()).json(wanted), read_back).await
    }
}

/// Edit, close or reopen a milestone. Only what is given changes.
#[derive(Deserialize, JsonSchema)]
pub struct UpdateMilestone {
    #[serde(flatten)]
    repo: Repo,
    id: Id,
    title: Option<Title>,
    description: Option<Body>,
    /// Such as 2027-01-31
    due_on: Option<DueDate>,
    state: Option<State>,
    /// Fields to erase
    #[serde(default)]
    clear: Vec<MilestoneField>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum MilestoneField {
    Description,
    DueOn,
}

impl UpdateMilestone {
    fn wanted(&self) -> Result<Wanted<'_>> {
        let [description, due_on] =
            [MilestoneField::Description, MilestoneField::DueOn].map(|field| self.clear.contains(&field));
        Ok(Wanted {
            title: self.title.as_deref(),
            description: or_cleared("description", self.description.as_deref(), description, "")?,
            due_on: or_cleared("due_on", self.due_on.as_deref(), due_on, NEVER)?,
            state: self.state,
        })
    }
}

impl WriteTool for UpdateMilestone {
    const SPEC: Spec = Spec::new("update_milestone", Toolset::Planning, &[WRITE_ISSUE]);
    type Output = Milestone;

    fn route(&self) -> Route {
        self.repo.at("milestones").segment(self.id).patch()
    }

    fn validate(&self) -> Result<()> {
        if self.wanted()? == Wanted::default() { Err(nothing_to_change()) } else { Ok(()) }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Milestone>> {
        let wanted = self.wanted()?;
        let (all, server) = try_join!(milestones(*forge, &self.repo), forge.server())?;
        let before = milestone_with_id(&all, self.id.get())?;
        wanted.require_free_title(&all, Some(self.id))?;
        // Gitea erases a due date that is left out, and in no other way.
        let wanted = Wanted { due_on: wanted.due_on.or(before.due_on.as_deref()), ..wanted };
        let body =
            Wanted { due_on: wanted.due_on.filter(|due| !(server.is_gitea() && *due == NEVER)), ..wanted };
        let read_back = async |_: Option<IgnoredAny>| {
            Ok(wanted
                .verdict(Some(forge.get(self.route()).await?))
                .touched(|seen| json!(seen) != json!(before)))
        };
        forge.apply(Mutation::change(self.route()).json(body).half_applies(), read_back).await
    }
}

/// Delete a milestone for good. Its issues stay. To close it instead, use update_milestone.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteMilestone {
    #[serde(flatten)]
    repo: Repo,
    id: Id,
}

impl WriteTool for DeleteMilestone {
    const SPEC: Spec = Spec::new("delete_milestone", Toolset::Planning, &[WRITE_ISSUE])
        .destructive("delete milestone {owner}/{repo}#{id}");
    type Output = Deleted;

    fn route(&self) -> Route {
        self.repo.at("milestones").segment(self.id).delete()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Deleted>> {
        require_milestone(*forge, &self.repo, self.id.get()).await?;
        delete_item(forge, self.route(), self.id).await
    }
}
