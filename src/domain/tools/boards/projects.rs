//! Creating, changing and deleting boards.

use strum::VariantArray;

use super::Heading;
use super::pages::{
    ColumnSummary, absent_as_none, board_page, form_page, hold, hold_to_edit, state_of, titles,
};
use crate::domain::forgejo::web::markup::{Choice, Form};
use crate::domain::forgejo::web::{self, Board};
use crate::domain::tools::deletion::Deleted;
use crate::domain::tools::issue_fields::{State, given, nothing_to_change, or_cleared};
use crate::domain::tools::prelude::*;

pub fn tools() -> Vec<Entry> {
    vec![Entry::write::<CreateProject>(), Entry::write::<UpdateProject>(), Entry::write::<DeleteProject>()]
}

/// One of a form's drop-downs. The variants are in the order of Forgejo's numbers for them.
trait Listed: Copy + PartialEq + Into<&'static str> + VariantArray {
    fn of(value: &str) -> Option<Self> {
        let numbered = value.parse().ok().and_then(|number: usize| Self::VARIANTS.get(number));
        numbered.or_else(|| Self::VARIANTS.iter().find(|variant| (**variant).into() == value)).copied()
    }

    /// How this server spells it. Some take any other spelling for the first choice, and some answer 500.
    fn spelt_in<'a>(self, choice: &'a Choice, form: &Route) -> Result<&'a str> {
        let offered = choice.offered.iter().find(|value| Self::of(value) == Some(self));
        offered.map(String::as_str).ok_or_else(|| web::unrecognised(form))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema, VariantArray, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Template {
    #[default]
    None,
    BasicKanban,
    BugTriage,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema, VariantArray, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum CardType {
    TextOnly,
    ImagesAndText,
}

impl Listed for Template {}
impl Listed for CardType {}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct Project {
    id: u64,
    title: String,
    description: String,
    state: Option<State>,
    card_type: Option<CardType>,
    columns: Vec<ColumnSummary>,
}

/// All that a board's form holds. Forgejo blanks whatever an edit leaves out.
struct Settings<'a> {
    title: &'a str,
    description: &'a str,
    card_type: &'a str,
}

impl Settings<'_> {
    fn fields(&self) -> [(&str, &str); 3] {
        [("title", self.title), ("content", self.description), ("card_type", self.card_type)]
    }

    fn verdict(&self, seen: Option<Project>) -> Verdict<Project> {
        Verdict::found(seen)
            .check("title", |seen| seen.title.trim() == self.title.trim())
            .check("description", |seen| seen.description == self.description)
            .check("card_type", |seen| seen.card_type == CardType::of(self.card_type))
    }
}

async fn project(forge: Reader<'_>, board: &Board) -> Result<Project> {
    let (page, form) = try_join!(board_page(forge, board), form_page(forge, board.at("edit")))?;
    Ok(Project {
        id: board.project_id.get(),
        title: form.title,
        description: form.content,
        state: page.closed.map(state_of),
        card_type: CardType::of(&form.card_type.chosen),
        columns: page.columns.iter().map(Into::into).collect(),
    })
}

/// Create a project board.
#[derive(Deserialize, JsonSchema)]
struct CreateProject {
    #[serde(flatten)]
    holder: Holder,
    /// Up to 100 characters
    title: Heading,
    description: Option<Body>,
    /// Its first columns; default none
    #[serde(default)]
    template: Template,
    card_type: Option<CardType>,
}

impl WriteTool for CreateProject {
    const SPEC: Spec = Spec::new("create_project", Toolset::Boards, &[]);
    type Output = Project;

    fn route(&self) -> Route {
        self.holder.new_board().post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Project>> {
        // The reply has no id and titles repeat, so the new board is the one with a higher id than any before.
        let (route, _turn) = (self.route(), forge.take_turn(&self.holder.boards()).await?);
        let (before, form) =
            futures_util::join!(titles(*forge, &self.holder, State::Open), form_page(*forge, self.route()));
        let highest = before?.into_keys().max();
        let form = form.map_err(|failure| match failure.reason {
            Reason::NotFound => Reason::PermissionDenied
                .because("This user may not create boards here, or the repository is archived."),
            _ => failure,
        })?;
        let card_type = self.card_type.map(|wanted| wanted.spelt_in(&form.card_type, &route)).transpose()?;
        let settings = Settings {
            title: &self.title,
            description: self.description.as_deref().unwrap_or_default(),
            card_type: card_type.unwrap_or(&form.card_type.chosen),
        };
        let template = [("template_type", self.template.spelt_in(&form.template, &route)?)];
        let read_back = async |_: Option<IgnoredAny>| {
            let mut after = titles(*forge, &self.holder, State::Open).await?.into_iter();
            let made = after.rfind(|(id, title)| Some(*id) > highest && *title == *self.title);
            let Some(id) = made.and_then(|(id, _)| Id::new(id)) else { return Ok(settings.verdict(None)) };
            forge.identify("id", id.get());
            let seen = project(*forge, &self.holder.board(id)).await?;
            let has_columns = self.template != Template::None;
            Ok(settings.verdict(Some(seen)).check("template", |seen| seen.columns.is_empty() != has_columns))
        };
        forge
            .apply(Mutation::create(route).form(&[&settings.fields()[..], &template].concat()), read_back)
            .await
    }
}

/// Edit, close or reopen a board. Only what is given changes.
#[derive(Deserialize, JsonSchema)]
struct UpdateProject {
    #[serde(flatten)]
    board: Board,
    title: Option<Heading>,
    description: Option<Body>,
    card_type: Option<CardType>,
    state: Option<State>,
    /// Fields to erase
    #[serde(default)]
    clear: Vec<ProjectField>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ProjectField {
    Description,
}

impl UpdateProject {
    fn description(&self) -> Result<Option<&str>> {
        or_cleared("description", self.description.as_deref(), !self.clear.is_empty(), "")
    }

    fn edited(&self) -> Vec<&'static str> {
        let description = self.description.is_some() || !self.clear.is_empty();
        given([
            ("title", self.title.is_some()),
            ("description", description),
            ("card_type", self.card_type.is_some()),
        ])
    }

    fn switch(&self) -> Route {
        self.board.at(if self.state == Some(State::Closed) { "close" } else { "open" }).post()
    }

    async fn edit(&self, forge: Writer<'_>, form: Form) -> Result<Verified<Project>> {
        let route = self.board.at("edit").post();
        let card_type = self.card_type.map(|wanted| wanted.spelt_in(&form.card_type, &route)).transpose()?;
        let settings = Settings {
            title: self.title.as_deref().unwrap_or(&form.title),
            description: self.description()?.unwrap_or(&form.content),
            card_type: card_type.unwrap_or(&form.card_type.chosen),
        };
        let read_back = async |_: Option<IgnoredAny>| {
            let seen = project(*forge, &self.board).await?;
            if settings.description.is_empty() && !seen.description.is_empty() {
                forge.note(
                    "From Forgejo 17 an empty description means \"keep it\". Replace it with other text.",
                );
            }
            Ok(settings.verdict(Some(seen)))
        };
        forge
            .apply(Mutation::change(route).form(&settings.fields()).covering(&self.edited()), read_back)
            .await
    }

    async fn set_state(&self, forge: Writer<'_>) -> Result<Verified<Project>> {
        let read_back = async |_: Option<IgnoredAny>| {
            Ok(Verdict::of(project(*forge, &self.board).await?)
                .check("state", |seen| seen.state == self.state))
        };
        forge.apply(Mutation::change(self.switch()).covering(&["state"]), read_back).await
    }
}

impl WriteTool for UpdateProject {
    const SPEC: Spec = Spec::new("update_project", Toolset::Boards, &[]);
    type Output = Project;

    fn route(&self) -> Route {
        if self.edited().is_empty() { self.switch() } else { self.board.at("edit").post() }
    }

    fn validate(&self) -> Result<()> {
        self.description()?;
        if self.edited().is_empty() && self.state.is_none() { Err(nothing_to_change()) } else { Ok(()) }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Project>> {
        let form = when(!self.edited().is_empty(), form_page(*forge, self.board.at("edit")));
        let (_turn, page, form) = hold(forge, &self.board, form).await?;
        let form = page.require_editable().and(form)?;
        forge.plan(self.edited().into_iter().chain(self.state.map(|_| "state")));
        let edited = OptionFuture::from(form.map(|form| self.edit(forge, form))).await.transpose()?;
        when(self.state.is_some(), self.set_state(forge)).await?.or(edited).ok_or_else(nothing_to_change)
    }
}

/// Delete a board and its columns for good. Its issues stay.
#[derive(Deserialize, JsonSchema)]
struct DeleteProject {
    #[serde(flatten)]
    board: Board,
}

impl WriteTool for DeleteProject {
    const SPEC: Spec = Spec::new("delete_project", Toolset::Boards, &[])
        .destructive("delete project {owner}/{repo}#{project_id}");
    type Output = Deleted;

    fn route(&self) -> Route {
        self.board.at("delete").post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Deleted>> {
        let _held = hold_to_edit(forge, &self.board).await?;
        let read_back = async |_: Option<IgnoredAny>| {
            let deleted = absent_as_none(board_page(*forge, &self.board).await)?.is_none();
            Ok(Verdict::of(Deleted { id: self.board.project_id.get(), deleted })
                .check("deleted", |seen| seen.deleted))
        };
        forge.apply(Mutation::change(self.route()), read_back).await
    }
}
