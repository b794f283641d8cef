//! Cards: an issue is on one board at most, and versions differ on where a move leaves the cards that it omits.

use std::cmp::Reverse;

use super::super::prelude::*;
use super::boards::{Board, server_error, sorted_ids};
use super::{done, not_found};

pub const ROUTES: &[Route] = &[
    Route::new("POST /:owner/:repo/issues/projects", Scope::None, Need::Writer, assign),
    Route::new("POST /:owner/:repo/projects/:id/:column/move", Scope::None, Need::Writer, move_cards),
];

impl Board {
    fn holds(&self, issue: Id) -> bool {
        self.columns.iter().flat_map(|column| &column.cards).any(|(_, card)| *card == issue)
    }

    fn take(&mut self, issue: Id) {
        self.columns.iter_mut().for_each(|column| column.cards.retain(|(_, card)| *card != issue));
    }
}

/// Says `ok` for an unknown issue and for a board of another repository, and does nothing.
fn assign(state: &mut State, call: &Call) -> Outcome {
    let ((owner, repo), wanted) = (state.holder(call)?, call.field("id").parse().unwrap_or(0));
    let ids: Vec<Id> = call.field("issue_ids").split(',').filter_map(|id| id.parse().ok()).collect();
    // By id, not in the order given.
    let issues = state.issues.select(|issue| ids.contains(&issue.id));
    if issues.iter().any(|issue| issue.repo != repo) {
        return Err(not_found());
    }
    let issues: Vec<_> = issues.iter().map(|issue| issue.id).collect();
    if wanted != 0 {
        let board = state.web.boards.get(wanted).map_err(|_| server_error())?;
        if board.owner != owner || ![0, repo].contains(&board.repo) {
            return done();
        }
    }
    for issue in issues {
        let old = state.web.boards.find(|board| board.holds(issue)).map_or(0, |board| board.id);
        if old == wanted {
            continue;
        }
        state.web.boards.iter_mut().for_each(|board| board.take(issue));
        if wanted != 0 {
            state.default_column(wanted)?.append(issue);
        }
        state.record(issue, call.doer, "project", json!({"old_project_id": old, "project_id": wanted}))?;
    }
    done()
}

fn move_cards(state: &mut State, call: &Call) -> Outcome {
    let (order, pushes_back) = (sorted_ids(call, "issues", "issueID")?, state.version >= Version::V15);
    let board = state.board_mut(call)?;
    let at = board.columns.iter().position(|column| column.id == call.id("column")).ok_or_else(not_found)?;
    if !order.values().all(|issue| board.holds(*issue)) {
        return Err(server_error());
    }
    order.values().for_each(|issue| board.take(*issue));
    let column = board.columns.get_mut(at).ok_or_else(not_found)?;
    for (sorting, issue) in std::mem::replace(&mut column.cards, order.into_iter().collect()) {
        if pushes_back { column.append(issue) } else { column.cards.push((sorting, issue)) }
    }
    column.cards.sort_by_key(|(sorting, issue)| (*sorting, Reverse(*issue)));
    done()
}
