//! The labels of a repository or an organisation.

use super::require_unused;
use crate::domain::tools::color::Color;
use crate::domain::tools::deletion::{Deleted, delete_item};
use crate::domain::tools::issue_fields::{nothing_to_change, or_cleared};
use crate::domain::tools::prelude::*;

impl Holder {
    fn labels(&self) -> Route {
        self.repo.as_ref().map_or_else(|| Route::organisation(&self.owner), Repo::route).at("labels")
    }

    async fn require_unused(&self, forge: Reader<'_>, name: &str, own_id: Option<Id>) -> Result<()> {
        let labels = forge.all::<Label>(self.labels()).await?;
        let others = labels.iter().filter(|label| Id::new(label.id) != own_id);
        require_unused("label", name, others.map(|label| (label.id, &label.name)))
    }
}

/// A label with all that can be set on it. As a request, what is absent stays as it is.
#[skip_serializing_none]
#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct LabelFields {
    id: Option<u64>,
    name: Option<String>,
    color: Option<String>,
    description: Option<String>,
    exclusive: Option<bool>,
    is_archived: Option<bool>,
}

impl LabelFields {
    fn verdict(&self, seen: Option<Self>) -> Verdict<Self> {
        Verdict::found(seen)
            .check_given("name", self.name.as_ref(), |seen, name| is(&seen.name, name))
            .check_given("color", self.color.as_ref(), |seen, color| {
                is(&seen.color, color.trim_start_matches('#'))
            })
            .check_given("description", self.description.as_ref(), |seen, text| is(&seen.description, text))
            .check_given("exclusive", self.exclusive, |seen, wanted| seen.exclusive == Some(wanted))
            .check_given("archived", self.is_archived, |seen, wanted| seen.is_archived == Some(wanted))
    }
}

/// Define a new label. To put one on an issue, use update_issue.
#[derive(Deserialize, JsonSchema)]
pub struct CreateLabel {
    #[serde(flatten)]
    holder: Holder,
    name: Title,
    /// Such as #ee0701
    color: Color,
    description: Option<Body>,
    /// For scope/name: an issue holds one per scope
    exclusive: Option<bool>,
}

impl WriteTool for CreateLabel {
    const SPEC: Spec = Spec::new("create_label", Toolset::Planning, &[WRITE_ISSUE]);
    type Output = LabelFields;

    fn route(&self) -> Route {
        self.holder.labels().post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<LabelFields>> {
        self.holder.require_unused(*forge, &self.name, None).await?;
        let wanted = LabelFields {
            name: Some(self.name.to_string()),
            color: Some(self.color.to_string()),
            description: self.description.as_ref().map(Body::to_string),
            exclusive: self.exclusive,
            ..LabelFields::default()
        };
        let read_back = async |ack: Option<Label>| {
            Ok(wanted.verdict(match ack {
                Some(made) => Some(forge.get(self.route().segment(made.id)).await?),
                None => forge
                    .all::<LabelFields>(self.route())
                    .await?
                    .into_iter()
                    .find(|seen| seen.name == wanted.name),
            }))
        };
        forge.apply(Mutation::create(self.route()).json(&wanted), read_back).await
    }
}

/// Rename, recolour, describe or archive a label. Only what is given changes.
#[derive(Deserialize, JsonSchema)]
pub struct UpdateLabel {
    #[serde(flatten)]
    holder: Holder,
    id: Id,
    name: Option<Title>,
    color: Option<Color>,
    description: Option<Body>,
    exclusive: Option<bool>,
    archived: Option<bool>,
    /// Fields to erase
    #[serde(default)]
    clear: Vec<LabelField>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LabelField {
    Description,
}

impl UpdateLabel {
    fn wanted(&self) -> Result<LabelFields> {
        let description = or_cleared("description", self.description.as_deref(), !self.clear.is_empty(), "")?;
        Ok(LabelFields {
            id: None,
            name: self.name.as_ref().map(Title::to_string),
            color: self.color.as_ref().map(Color::to_string),
            description: description.map(str::to_owned),
            exclusive: self.exclusive,
            is_archived: self.archived,
        })
    }
}

impl WriteTool for UpdateLabel {
    const SPEC: Spec = Spec::new("update_label", Toolset::Planning, &[WRITE_ISSUE]);
    type Output = LabelFields;

    fn route(&self) -> Route {
        self.holder.labels().segment(self.id).patch()
    }

    fn validate(&self) -> Result<()> {
        if self.wanted()? == LabelFields::default() { Err(nothing_to_change()) } else { Ok(()) }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<LabelFields>> {
        let name_is_free =
            self.holder.require_unused(*forge, self.name.as_deref().unwrap_or_default(), Some(self.id));
        let (before, _) =
            try_join!(forge.get::<LabelFields>(self.route()), when(self.name.is_some(), name_is_free))?;
        // Left out, `is_archived` would bring an archived label back.
        let wanted = LabelFields { is_archived: self.archived.or(before.is_archived), ..self.wanted()? };
        let read_back =
            async |_: Option<IgnoredAny>| Ok(wanted.verdict(Some(forge.get(self.route()).await?)));
        forge.apply(Mutation::change(self.route()).json(&wanted), read_back).await
    }
}

/// Delete a label for good, which takes it off every issue and pull request.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteLabel {
    #[serde(flatten)]
    holder: Holder,
    id: Id,
}

impl WriteTool for DeleteLabel {
    const SPEC: Spec = Spec::new("delete_label", Toolset::Planning, &[WRITE_ISSUE])
        .destructive("delete label {owner}/{repo}#{id}");
    type Output = Deleted;

    fn route(&self) -> Route {
        self.holder.labels().segment(self.id).delete()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Deleted>> {
        // The server answers 204 for a label that is not here, and deletes nothing.
        forge.get::<Label>(self.route()).await?;
        delete_item(forge, self.route(), self.id).await
    }
}
