//! Creating, changing and deleting a board's columns.

use super::Heading;
use super::pages::{ColumnSummary, board_page, hold, hold_to_edit};
use crate::domain::forgejo::web::Board;
use crate::domain::forgejo::web::markup::{BoardPage, Column};
use crate::domain::tools::color::Color;
use crate::domain::tools::issue_fields::{given, nothing_to_change, or_cleared};
use crate::domain::tools::prelude::*;

/// Forgejo answers a bare 500 to one more.
const MOST_COLUMNS: usize = 20;

pub fn tools() -> Vec<Entry> {
    vec![Entry::write::<CreateColumn>(), Entry::write::<UpdateColumn>(), Entry::write::<DeleteColumn>()]
}

#[derive(Serialize, JsonSchema)]
struct PlacedColumn {
    #[serde(flatten)]
    column: ColumnSummary,
    position: usize,
}

impl PlacedColumn {
    fn on(page: &BoardPage, is_it: impl Fn(&Column) -> bool) -> Verdict<Self> {
        let found = page.columns.iter().enumerate().rfind(|(_, column)| is_it(column));
        Verdict::found(found.map(|(position, column)| Self { column: column.into(), position }))
    }

    fn has_color(&self, color: &str) -> bool {
        self.column.color.as_deref().unwrap_or_default().eq_ignore_ascii_case(color)
    }
}

/// Add a column at the end of a board, which holds up to 20.
#[derive(Deserialize, JsonSchema)]
struct CreateColumn {
    #[serde(flatten)]
    board: Board,
    title: Heading,
    /// #rrggbb
    color: Option<Color>,
}

impl WriteTool for CreateColumn {
    const SPEC: Spec = Spec::new("create_column", Toolset::Boards, &[]);
    type Output = PlacedColumn;

    fn route(&self) -> Route {
        self.board.page().post()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<PlacedColumn>> {
        let (_turn, before, server) = hold(forge, &self.board, forge.server()).await?;
        before.require_editable()?;
        Reason::Conflict.unless(before.columns.len() < MOST_COLUMNS, || {
            format!("The board has {MOST_COLUMNS} columns, the most that Forgejo allows. Delete one first.")
        })?;
        let color = self.color.as_deref().unwrap_or_default();
        let mutation = Mutation::create(self.board.new_column(&server?));
        let read_back = async |_: Option<IgnoredAny>| {
            let after = board_page(*forge, &self.board).await?;
            let is_ours =
                |column: &Column| column.title == *self.title && before.find_column(column.id).is_none();
            if let Some(made) = after.columns.iter().rfind(|column| is_ours(column)) {
                forge.identify("id", made.id);
            }
            Ok(PlacedColumn::on(&after, is_ours).check("color", |seen| seen.has_color(color)))
        };
        forge.apply(mutation.form(&[("title", &self.title), ("color", color)]), read_back).await
    }
}

/// Rename, colour or move a column, or make it the default. Only what is given changes.
#[derive(Deserialize, JsonSchema)]
struct UpdateColumn {
    #[serde(flatten)]
    board: Board,
    column_id: Id,
    title: Option<Heading>,
    /// #rrggbb
    color: Option<Color>,
    /// true: new cards land here
    default: Option<bool>,
    /// From 0
    position: Option<usize>,
    /// Fields to erase
    #[serde(default)]
    clear: Vec<ColumnField>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ColumnField {
    Color,
}

impl UpdateColumn {
    fn color(&self) -> Result<Option<&str>> {
        or_cleared("color", self.color.as_deref(), !self.clear.is_empty(), "")
    }

    fn edited(&self) -> Vec<&'static str> {
        given([("title", self.title.is_some()), ("color", self.color.is_some() || !self.clear.is_empty())])
    }

    fn plan(&self) -> Vec<&'static str> {
        [
            self.edited(),
            given([("default", self.default == Some(true)), ("position", self.position.is_some())]),
        ]
        .concat()
    }

    fn on(&self, page: &BoardPage) -> Verdict<PlacedColumn> {
        PlacedColumn::on(page, |column| column.id == self.column_id.get())
    }

    async fn edit(&self, forge: Writer<'_>, before: &Column) -> Result<Verified<PlacedColumn>> {
        // An empty title is kept, but an empty colour is erased.
        let color = self.color()?.or(before.color.as_deref()).unwrap_or_default();
        let fields = [("title", self.title.as_deref().unwrap_or_default()), ("color", color)];
        let read_back = async |_: Option<IgnoredAny>| {
            let title = self.title.as_deref().unwrap_or(&before.title);
            let verdict = self.on(&board_page(*forge, &self.board).await?);
            Ok(verdict
                .check("title", |seen| seen.column.title == title)
                .check("color", |seen| seen.has_color(color)))
        };
        let mutation = Mutation::change(self.board.column(self.column_id).put());
        forge.apply(mutation.form(&fields).covering(&self.edited()), read_back).await
    }

    async fn make_default(&self, forge: Writer<'_>) -> Result<Verified<PlacedColumn>> {
        let read_back = async |_: Option<IgnoredAny>| {
            Ok(self
                .on(&board_page(*forge, &self.board).await?)
                .check("default", |seen| seen.column.default == Some(true)))
        };
        let route = self.board.column(self.column_id).at("default").post();
        forge.apply(Mutation::change(route).covering(&["default"]), read_back).await
    }

    async fn reorder(&self, forge: Writer<'_>, before: &BoardPage) -> Result<Verified<PlacedColumn>> {
        let ids = |page: &BoardPage| page.columns.iter().map(|column| column.id).collect::<Vec<_>>();
        let mut order = ids(before);
        order.retain(|id| *id != self.column_id.get());
        order.insert(self.position.unwrap_or_default().min(order.len()), self.column_id.get());
        let columns: Vec<_> =
            order.iter().enumerate().map(|(at, id)| json!({"columnID": id, "sorting": at})).collect();
        let read_back = async |_: Option<IgnoredAny>| {
            let after = board_page(*forge, &self.board).await?;
            Ok(self.on(&after).check("position", |_| ids(&after).starts_with(&order)))
        };
        let mutation = Mutation::change(self.board.at("move").post()).json(json!({"columns": columns}));
        forge.apply(mutation.covering(&["position"]), read_back).await
    }
}

impl WriteTool for UpdateColumn {
    const SPEC: Spec = Spec::new("update_column", Toolset::Boards, &[]);
    type Output = PlacedColumn;

    fn route(&self) -> Route {
        self.board.column(self.column_id).put()
    }

    fn validate(&self) -> Result<()> {
        self.color()?;
        if self.plan().is_empty() { Err(nothing_to_change()) } else { Ok(()) }
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<PlacedColumn>> {
        let (_turn, before) = hold_to_edit(forge, &self.board).await?;
        let column = before.column(self.column_id)?;
        Reason::Conflict.unless(self.default != Some(false) || column.default != Some(true), || {
            "This is the default column until another is made so. Leave `default` out, or set it on another column."
        })?;
        forge.plan(self.plan());
        let edited = when(!self.edited().is_empty(), self.edit(forge, column)).await?;
        let made_default = when(self.default == Some(true), self.make_default(forge)).await?;
        let moved = when(self.position.is_some(), self.reorder(forge, &before)).await?;
        moved.or(made_default).or(edited).ok_or_else(nothing_to_change)
    }
}

/// Delete a column. Its cards join the end of the default column.
#[derive(Deserialize, JsonSchema)]
struct DeleteColumn {
    #[serde(flatten)]
    board: Board,
    column_id: Id,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct DeletedColumn {
    id: u64,
    deleted: bool,
    cards_moved: usize,
    moved_to: Option<ColumnSummary>,
}

impl WriteTool for DeleteColumn {
    const SPEC: Spec = Spec::new("delete_column", Toolset::Boards, &[])
        .destructive("delete column {owner}/{repo}#{project_id}/{column_id}");
    type Output = DeletedColumn;

    fn route(&self) -> Route {
        self.board.column(self.column_id).delete()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<DeletedColumn>> {
        let (_turn, before) = hold_to_edit(forge, &self.board).await?;
        let column = before.column(self.column_id)?;
        Reason::Conflict.unless(
            column.default != Some(true),
            || "The default column cannot be deleted. Make another the default first, with update_column.",
        )?;
        let read_back = async |_: Option<IgnoredAny>| {
            let after = board_page(*forge, &self.board).await?;
            let places: Vec<_> =
                column.cards.iter().filter_map(|card| after.place_of(card.issue_id)).collect();
            let seen = DeletedColumn {
                id: column.id,
                deleted: after.find_column(column.id).is_none(),
                cards_moved: places.len(),
                moved_to: places.first().map(|place| place.column.into()),
            };
            Ok(Verdict::of(seen).check("deleted", |seen| seen.deleted))
        };
        forge.apply(Mutation::change(self.route()), read_back).await
    }
}
