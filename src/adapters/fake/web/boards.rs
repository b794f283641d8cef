//! Project boards and their columns, with the edits that erase what they leave out.

use super::super::prelude::*;
use super::{done, markup, not_found, see_other};

const PAGE_SIZE: usize = 20;
const MOST_COLUMNS: usize = 20;
pub const TEMPLATES: &[&str] = &["none", "basic_kanban", "bug_triage"];
pub const CARD_TYPES: &[&str] = &["text_only", "images_and_text"];

pub const ROUTES: &[Route] = &[
    Route::new("GET /:owner/:repo/projects", Scope::None, Need::Anyone, list),
    Route::new("GET /:owner/:repo/projects/new", Scope::None, Need::Writer, new_form),
    Route::new("POST /:owner/:repo/projects/new", Scope::None, Need::Writer, create),
    Route::new("GET /:owner/:repo/projects/:id", Scope::None, Need::Anyone, view),
    Route::new("POST /:owner/:repo/projects/:id", Scope::None, Need::Writer, add_column),
    Route::new("GET /:owner/:repo/projects/:id/edit", Scope::None, Need::Writer, edit_form),
    Route::new("POST /:owner/:repo/projects/:id/edit", Scope::None, Need::Writer, edit),
    Route::new("POST /:owner/:repo/projects/:id/open", Scope::None, Need::Writer, switch),
    Route::new("POST /:owner/:repo/projects/:id/close", Scope::None, Need::Writer, switch),
    Route::new("POST /:owner/:repo/projects/:id/delete", Scope::None, Need::Writer, delete),
    Route::new("POST /:owner/:repo/projects/:id/move", Scope::None, Need::Writer, order_columns),
    Route::new("PUT /:owner/:repo/projects/:id/:column", Scope::None, Need::Writer, edit_column),
    Route::new("DELETE /:owner/:repo/projects/:id/:column", Scope::None, Need::Writer, delete_column),
    Route::new("POST /:owner/:repo/projects/:id/:column/default", Scope::None, Need::Writer, make_default),
];

#[derive(Default)]
pub struct Board {
    pub id: Id,
    pub owner: Id,
    /// 0 for an owner's board.
    pub repo: Id,
    pub title: String,
    pub description: String,
    pub card_type: usize,
    pub closed: bool,
    pub columns: Vec<Column>,
    created: Timestamp,
}

#[derive(Default)]
pub struct Column {
    pub id: Id,
    pub title: String,
    pub color: String,
    pub default: bool,
    /// Each card's sorting number and issue, in the order shown.
    pub cards: Vec<(i64, Id)>,
}

impl Column {
    pub fn append(&mut self, issue: Id) {
        self.cards.push((self.cards.last().map_or(0, |(sorting, _)| sorting + 1), issue));
    }
}

pub fn server_error() -> Reply {
    Reply::empty(500)
}

impl State {
    /// The owner and the repository in the path, provided that they have boards.
    pub(super) fn holder(&self, call: &Call) -> Outcome<(Id, Id)> {
        if self.repos.get(call.repo).is_ok_and(|repo| !repo.is_on("has_projects")) {
            return Err(not_found());
        }
        Ok((self.account_named(call.param("owner"))?.id, call.repo))
    }

    fn board_at(&self, call: &Call) -> Outcome<&Board> {
        let holder = self.holder(call)?;
        self.web.boards.find(|board| board.id == call.id("id") && (board.owner, board.repo) == holder)
    }

    pub(super) fn board_mut(&mut self, call: &Call) -> Outcome<&mut Board> {
        self.web.boards.get_mut(self.board_at(call)?.id)
    }

    fn column_mut(&mut self, call: &Call) -> Outcome<&mut Column> {
        self.board_mut(call)?
            .columns
            .iter_mut()
            .find(|column| column.id == call.id("column"))
            .ok_or_else(server_error)
    }

    fn push_column(&mut self, board: Id, column: Column) -> Outcome<()> {
        self.web.last_column += 1;
        self.web.boards.get_mut(board)?.columns.push(Column { id: self.web.last_column, ..column });
        Ok(())
    }

    /// A board without one gets it when it is first needed.
    pub(super) fn default_column(&mut self, board: Id) -> Outcome<&mut Column> {
        if !self.web.boards.get(board)?.columns.iter().any(|column| column.default) {
            self.push_column(
                board,
                Column { title: "Uncategorized".into(), default: true, ..Column::default() },
            )?;
        }
        self.web
            .boards
            .get_mut(board)?
            .columns
            .iter_mut()
            .find(|column| column.default)
            .ok_or_else(server_error)
    }

    /// A drop-down's value: its name from 17, where a wrong one is an error, and before that its number.
    fn chosen(&self, value: &str, names: &[&str]) -> Outcome<usize> {
        if self.version >= Version::V17 {
            return names.iter().position(|name| *name == value).ok_or_else(server_error);
        }
        Ok(value.parse().ok().filter(|number| *number < names.len()).unwrap_or(0))
    }
}

fn list(state: &mut State, call: &Call) -> Outcome {
    let (holder, closed) = (state.holder(call)?, call.query("state") == Some("closed"));
    let mut boards =
        state.web.boards.select(|board| (board.owner, board.repo) == holder && board.closed == closed);
    // Newest first, except within one second.
    boards.sort_by_key(|board| std::cmp::Reverse(board.created));
    let page = boards.chunks(PAGE_SIZE).nth(call.count("page").unwrap_or(1) - 1);
    Ok(markup::list(state, call, page.unwrap_or_default()))
}

fn view(state: &mut State, call: &Call) -> Outcome {
    Ok(markup::board(state, call, state.board_at(call)?))
}

fn new_form(state: &mut State, call: &Call) -> Outcome {
    state.holder(call)?;
    Ok(markup::form(state, call, None, false))
}

fn edit_form(state: &mut State, call: &Call) -> Outcome {
    Ok(markup::form(state, call, Some(state.board_at(call)?), false))
}

fn title(state: &State, call: &Call) -> Outcome<String> {
    let title = Some(call.field("title")).filter(|title| (1..=100).contains(&title.chars().count()));
    title.ok_or_else(|| markup::form(state, call, None, true))
}

fn create(state: &mut State, call: &Call) -> Outcome {
    let ((owner, repo), title, created) = (state.holder(call)?, title(state, call)?, state.now);
    let card_type = state.chosen(&call.field("card_type"), CARD_TYPES)?;
    let columns: &[&str] = match state.chosen(&call.field("template_type"), TEMPLATES)? {
        0 => &[],
        1 => &["Backlog", "To Do", "In Progress", "Done"],
        _ => &["Backlog", "Needs Triage", "High Priority", "Low Priority", "Closed"],
    };
    let board = Board {
        owner,
        repo,
        title,
        description: call.field("content"),
        card_type,
        created,
        ..Board::default()
    };
    let id = state.web.boards.insert(|id| Board { id, ..board });
    for (at, title) in columns.iter().enumerate() {
        state
            .push_column(id, Column { title: (*title).to_owned(), default: at == 0, ..Column::default() })?;
    }
    Ok(see_other(markup::list_link(call)))
}

fn edit(state: &mut State, call: &Call) -> Outcome {
    let (title, description) = (title(state, call)?, call.field("content"));
    let card_type = state.chosen(&call.field("card_type"), CARD_TYPES)?;
    let keeps_description = description.is_empty() && state.version >= Version::V17;
    let board = state.board_mut(call)?;
    (board.title, board.card_type) = (title, card_type);
    if !keeps_description {
        board.description = description;
    }
    Ok(see_other(markup::list_link(call)))
}

fn switch(state: &mut State, call: &Call) -> Outcome {
    state.board_mut(call)?.closed = call.request.path().ends_with("/close");
    Ok(Reply::ok(json!({"redirect": markup::list_link(call)})))
}

fn delete(state: &mut State, call: &Call) -> Outcome {
    let id = state.board_at(call)?.id;
    state.web.boards.delete(|board| board.id == id);
    Ok(Reply::ok(json!({"redirect": markup::list_link(call)})))
}

fn color(call: &Call) -> Outcome<String> {
    let is_hex = |digits: &str| digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let color = Some(call.field("color"));
    color
        .filter(|color| color.is_empty() || color.strip_prefix('#').is_some_and(is_hex))
        .ok_or_else(server_error)
}

fn add_column(state: &mut State, call: &Call) -> Outcome {
    let board = state.board_at(call)?;
    if board.columns.len() >= MOST_COLUMNS {
        return Err(server_error());
    }
    let default = board.columns.is_empty() && state.version >= Version::V17;
    state.push_column(
        board.id,
        Column { title: call.field("title"), color: color(call)?, default, ..Column::default() },
    )?;
    done()
}

fn edit_column(state: &mut State, call: &Call) -> Outcome {
    let column = state.column_mut(call)?;
    column.color = color(call)?;
    super::super::state::update(
        &mut column.title,
        Some(call.field("title")).filter(|title| !title.is_empty()),
    );
    done()
}

fn make_default(state: &mut State, call: &Call) -> Outcome {
    let id = state.column_mut(call)?.id;
    state.board_mut(call)?.columns.iter_mut().for_each(|column| column.default = column.id == id);
    done()
}

fn delete_column(state: &mut State, call: &Call) -> Outcome {
    let column = state.column_mut(call)?;
    if column.default {
        return Err(server_error());
    }
    let cards = std::mem::take(&mut column.cards);
    let default = state.default_column(call.id("id"))?;
    cards.into_iter().for_each(|(_, issue)| default.append(issue));
    state.board_mut(call)?.columns.retain(|column| column.id != call.id("column"));
    done()
}

/// The `{"columnID" or "issueID", "sorting"}` rows of a reordering, by sorting number. Of two equal numbers, one is lost.
pub fn sorted_ids(call: &Call, list: &str, id: &str) -> Outcome<std::collections::BTreeMap<i64, Id>> {
    let body: Value = call.form().map_err(|_| server_error())?;
    let rows = body.get(list).and_then(Value::as_array).into_iter().flatten();
    Ok(rows.filter_map(|row| Some((row.get("sorting")?.as_i64()?, row.get(id)?.as_i64()?))).collect())
}

fn order_columns(state: &mut State, call: &Call) -> Outcome {
    let (order, needs_all) = (sorted_ids(call, "columns", "columnID")?, state.version >= Version::V15);
    let columns = &mut state.board_mut(call)?.columns;
    let known = order.values().all(|id| columns.iter().any(|column| column.id == *id));
    if !known || (needs_all && order.len() != columns.len()) {
        return Err(server_error());
    }
    columns.sort_by_key(|column| order.values().position(|id| *id == column.id));
    done()
}
