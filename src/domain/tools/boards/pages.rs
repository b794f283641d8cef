//! Reading board pages, and finding columns and cards on them.

use std::collections::BTreeMap;

use futures_util::future::join;

use crate::domain::engine::Turn;
use crate::domain::forgejo::web::markup::{self, BoardPage, Card, Column, Form};
use crate::domain::forgejo::web::{self, Board};
use crate::domain::tools::issue_fields::State;
use crate::domain::tools::lookup::unknown_id;
use crate::domain::tools::prelude::*;

const MOST_LIST_PAGES: usize = 200;
const MOST_LIST_PAGES_AT_ONCE: usize = 8;

async fn read<T>(forge: Reader<'_>, route: Route, parse: fn(&str) -> Option<T>) -> Result<T> {
    parse(&forge.html(route.clone()).await?).ok_or_else(|| web::unrecognised(&route))
}

pub async fn board_page(forge: Reader<'_>, board: &Board) -> Result<BoardPage> {
    read(forge, board.page(), markup::board).await
}

/// The page, and what `beside` reads meanwhile. If both fail, the page says best why.
pub async fn board_page_and<T>(
    forge: Reader<'_>,
    board: &Board,
    beside: impl Future<Output = T>,
) -> Result<(BoardPage, T)> {
    // Each REST request would be one more try of a wrong password.
    when(forge.has_password(), forge.html(Route::session())).await?;
    let (page, beside) = join(board_page(forge, board), beside).await;
    Ok((page?, beside))
}

pub fn absent_as_none<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(failure) if failure.reason == Reason::NotFound => Ok(None),
        read => read.map(Some),
    }
}

pub async fn form_page(forge: Reader<'_>, route: Route) -> Result<Form> {
    read(forge, route, markup::form).await
}

/// The board as it is now, which no other call of this process changes while the turn lasts.
/// `beside` runs within the turn too.
pub async fn hold<T>(
    forge: Writer<'_>,
    board: &Board,
    beside: impl Future<Output = T>,
) -> Result<(Turn, BoardPage, T)> {
    let turn = forge.take_turn(&board.page()).await?;
    let (page, beside) = board_page_and(*forge, board, beside).await?;
    Ok((turn, page, beside))
}

/// As [`hold`], for a change that needs the right to edit the board.
pub async fn hold_to_edit(forge: Writer<'_>, board: &Board) -> Result<(Turn, BoardPage)> {
    let (turn, page, ()) = hold(forge, board, async {}).await?;
    page.require_editable().map(|()| (turn, page))
}

/// The title of every board in one state, by id. Pagers are wrong on some versions, so they are not used,
/// and it takes a second page to tell that the first was the last.
pub async fn titles(forge: Reader<'_>, holder: &Holder, state: State) -> Result<BTreeMap<u64, String>> {
    let list = holder.boards().query("state", <&str>::from(state));
    let (mut titles, mut fullest, mut pages_read) = (BTreeMap::new(), 0, 0);
    while pages_read < MOST_LIST_PAGES {
        let numbers = pages_read + 1..=pages_read + pages_read.clamp(2, MOST_LIST_PAGES_AT_ONCE);
        let pages = numbers.map(|number| read(forge, list.clone().query("page", number), markup::list));
        for entries in try_join_all(pages).await? {
            let (known, is_short) = (titles.len(), entries.len() < fullest);
            (fullest, pages_read) = (fullest.max(entries.len()), pages_read + 1);
            titles.extend(entries);
            if is_short || titles.len() == known {
                return Ok(titles);
            }
        }
    }
    Err(Reason::ResponseTooLarge.because(format!("There are more than {MOST_LIST_PAGES} pages of boards.")))
}

/// Where a card is.
pub struct Place<'a> {
    pub column: &'a Column,
    pub position: usize,
    pub card: &'a Card,
}

impl BoardPage {
    pub fn require_editable(&self) -> Result<()> {
        Reason::PermissionDenied.unless(
            self.closed.is_some(),
            || "This user may not change this board, or its repository is archived.",
        )
    }

    pub fn find_column(&self, id: u64) -> Option<&Column> {
        self.columns.iter().find(|column| column.id == id)
    }

    pub fn column(&self, id: Id) -> Result<&Column> {
        let known = self.columns.iter().map(|column| (column.id, &column.title));
        self.find_column(id.get()).ok_or_else(|| unknown_id("column", id.get(), known))
    }

    pub fn places(&self) -> impl Iterator<Item = Place<'_>> {
        self.columns.iter().flat_map(|column| {
            column.cards.iter().enumerate().map(move |(position, card)| Place { column, position, card })
        })
    }

    pub fn place_of(&self, issue_id: u64) -> Option<Place<'_>> {
        self.places().find(|place| place.card.issue_id == issue_id)
    }

    pub fn card(&self, repo: &Repo, index: Id) -> Result<&Card> {
        let is_it = |card: &&Card| {
            card.number == index.get()
                && card.repo.name.eq_ignore_ascii_case(&repo.name)
                && card.repo.owner.eq_ignore_ascii_case(&repo.owner)
        };
        self.places().map(|place| place.card).find(is_it).ok_or_else(|| {
            let message = format!("{repo}#{index} is not on this board. See get_project and add_cards.");
            Reason::NotFound.because(message).with("number", index.get())
        })
    }
}

impl Card {
    /// On an owner's board, the name that a call gives for this card's repository.
    pub fn repo_name(&self, holder: &Holder) -> Option<String> {
        let is_owners = self.repo.owner.eq_ignore_ascii_case(&holder.owner);
        holder
            .repo
            .is_none()
            .then(|| if is_owners { self.repo.name.to_string() } else { self.repo.to_string() })
    }
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct ColumnSummary {
    pub id: u64,
    pub title: String,
    pub color: Option<String>,
    pub default: Option<bool>,
}

impl From<&Column> for ColumnSummary {
    fn from(column: &Column) -> Self {
        Self {
            id: column.id,
            title: column.title.clone(),
            color: column.color.clone(),
            default: column.default,
        }
    }
}

pub fn state_of(closed: bool) -> State {
    if closed { State::Closed } else { State::Open }
}
