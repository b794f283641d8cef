//! Putting cards on a board, moving them and taking them off.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use futures_util::future::join;

use super::layout::{Move, final_order, order_to_send};
use super::membership::{last_boards, still_on};
use super::numbered::{REQUESTS_AT_ONCE, issues_numbered, one_by_one};
use super::pages::{board_page, hold, hold_to_edit};
use super::require_distinct;
use crate::domain::forgejo::web::Board;
use crate::domain::forgejo::web::markup::BoardPage;
use crate::domain::policy::Target;
use crate::domain::tools::issue_fields::{given, nothing_to_change};
use crate::domain::tools::prelude::*;

const MOST_CARDS: usize = 100;
/// The name under which a result lists moves that were never sent.
const PLACEMENT: &str = "placement";

pub fn tools() -> Vec<Entry> {
    vec![Entry::write::<AddCards>(), Entry::write::<MoveCards>(), Entry::write::<RemoveCards>()]
}

#[derive(Serialize, JsonSchema)]
struct PlacedCards {
    cards: Vec<PlacedCard>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct PlacedCard {
    number: u64,
    repo: Option<String>,
    column_id: u64,
    position: usize,
}

impl PlacedCards {
    fn on(page: &BoardPage, board: &Board, issue_ids: impl Iterator<Item = u64>) -> Self {
        let cards = issue_ids.filter_map(|id| page.place_of(id)).map(|place| PlacedCard {
            number: place.card.number,
            repo: place.card.repo_name(&board.holder),
            column_id: place.column.id,
            position: place.position,
        });
        Self { cards: cards.collect() }
    }
}

fn issue_ids(page: &BoardPage, column_id: u64) -> Vec<u64> {
    page.find_column(column_id).iter().flat_map(|column| &column.cards).map(|card| card.issue_id).collect()
}

/// Makes the moves, with one write for each column that cards arrive in.
async fn arrange(
    forge: Writer<'_>,
    board: &Board,
    start: &BoardPage,
    moves: &[Move],
) -> Result<Verified<BoardPage>> {
    let mut columns: BTreeSet<_> = moves.iter().map(|moved| moved.column_id).collect();
    let mut latest: Option<Verified<BoardPage>> = None;
    while let Some(column_id) = columns.pop_first() {
        let before = latest.as_deref().unwrap_or(start);
        let order = order_to_send(column_id, &issue_ids(before, column_id), moves);
        let issues: Vec<_> =
            order.iter().enumerate().map(|(at, id)| json!({"issueID": id, "sorting": at})).collect();
        let read_back = async |_: Option<IgnoredAny>| {
            let after = board_page(*forge, board).await?;
            let mut unseen: HashSet<_> = order.iter().collect();
            let mut seen = issue_ids(&after, column_id);
            seen.retain(|id| unseen.remove(id));
            let strays = before.places().filter(|place| unseen.contains(&place.card.issue_id));
            let verdict = strays.fold(Verdict::of(after), |verdict, place| {
                verdict.check(&format!("#{}", place.card.number), |_| false)
            });
            Ok(verdict.check("order", |_| seen == order))
        };
        let mutation =
            Mutation::change(board.column(column_id).at("move").post()).json(json!({"issues": issues}));
        let covered: &[_] = if columns.is_empty() { &[PLACEMENT] } else { &[] };
        latest = Some(forge.apply(mutation.covering(covered), read_back).await?);
    }
    latest.ok_or_else(nothing_to_change)
}

/// An issue's number, and its id.
type Numbered = (u64, u64);

/// Puts issues on the board or takes them off it.
async fn assign(
    forge: Writer<'_>,
    board: &Board,
    repo: &Repo,
    issues: &[Numbered],
    on: bool,
) -> Result<Verified<BoardPage>> {
    let id = if on { board.project_id.get() } else { 0 }.to_string();
    let ids = issues.iter().map(|(_, id)| id.to_string()).collect::<Vec<_>>().join(",");
    let read_back = async |_: Option<IgnoredAny>| {
        let verdict = Verdict::of(board_page(*forge, board).await?);
        Ok(issues.iter().fold(verdict, |verdict, (number, id)| {
            verdict.check(&format!("#{number}"), |page| page.place_of(*id).is_some() == on)
        }))
    };
    let mutation = Mutation::change(repo.board_assignment()).form(&[("id", &id), ("issue_ids", &ids)]);
    forge.apply(mutation.covering(&["indexes"]), read_back).await.map_err(|failure| match failure.reason {
        Reason::NotFound => Reason::PermissionDenied.because(format!(
            "This user may not edit the issues of {repo}, or it is archived or has its projects off."
        )),
        _ => failure,
    })
}

// Some cards of one repository, for `#[serde(flatten)]`.
#[derive(Deserialize, JsonSchema)]
struct Selection {
    #[serde(flatten)]
    board: Board,
    /// Up to 100 issue or pull request numbers
    #[schemars(length(max = MOST_CARDS))]
    indexes: Vec<Id>,
    /// Their repository, on an owner's board
    card_repo: Option<RepoName>,
}

impl Selection {
    fn repo(&self) -> Result<Repo> {
        self.board.holder.card_repo("card_repo", self.card_repo.as_ref())
    }

    fn route(&self) -> Route {
        self.repo().map_or_else(|_| self.board.page(), |repo| repo.board_assignment())
    }

    fn validate(&self) -> Result<()> {
        self.repo().and(require_distinct("indexes", &self.indexes))
    }
}

/// Put issues or pull requests on a board, last in a column and in the order given.
#[derive(Deserialize, JsonSchema)]
struct AddCards {
    #[serde(flatten)]
    cards: Selection,
    /// Default: the default column
    column_id: Option<Id>,
    /// An issue has one board; true takes it off its current one
    #[serde(default)]
    take_from_other_board: bool,
}

impl AddCards {
    async fn look_up(&self, forge: Reader<'_>, repo: &Repo) -> Result<Vec<Numbered>> {
        let numbers = self.cards.indexes.iter().map(|index| index.get());
        // The list may take a second round trip, so it is only for more than fit in one beside their timelines.
        let mut found = match 2 * numbers.len() <= REQUESTS_AT_ONCE {
            true => one_by_one(forge, repo, numbers.clone().collect()).await?,
            false => issues_numbered(forge, repo, &numbers.clone().collect(), None).await?,
        };
        numbers.filter_map(|number| Some(found.remove(&number)?.map(|issue| (number, issue.id)))).collect()
    }

    /// `last` has the board that each of the new cards was last put on.
    async fn require_free(&self, forge: Writer<'_>, repo: &Repo, last: BTreeMap<u64, Id>) -> Result<()> {
        let others = still_on(*forge, repo, last).await?;
        if self.take_from_other_board || others.is_empty() {
            return others.iter().try_for_each(|other| forge.permit(&other.board.page().target()));
        }
        let taken = others.iter().map(|other| {
            let repo = other.board.holder.repo.as_ref().map(|repo| &*repo.name);
            json!({"project_id": other.board.project_id, "repo": repo, "indexes": other.numbers})
        });
        let message = "Some of these are on another board (evidence.on_other_boards), and an issue can be on only \
                       one. Leave them out, or set `take_from_other_board`.";
        Err(Reason::Conflict.because(message).with("on_other_boards", taken.collect::<Vec<_>>()))
    }

    /// What is left to do once the `new` cards are on the board. A card that was already in the right column stays put.
    fn moves(&self, page: &BoardPage, all: &[Numbered], new: &[Numbered]) -> Vec<Move> {
        let column_of = |id| page.place_of(id).map(|place| place.column.id);
        let landed = || column_of(new.first()?.1);
        let Some(column_id) = self.column_id.map(u64::from).or_else(landed) else { return Vec::new() };
        let must_move = |issue: &&Numbered| {
            new.contains(issue) || (self.column_id.is_some() && column_of(issue.1) != Some(column_id))
        };
        let moves: Vec<_> = all
            .iter()
            .filter(must_move)
            .map(|(_, id)| Move { issue_id: *id, column_id, position: None })
            .collect();
        let current = issue_ids(page, column_id);
        if final_order(column_id, &current, &moves) == current { Vec::new() } else { moves }
    }
}

impl WriteTool for AddCards {
    const SPEC: Spec = Spec::new("add_cards", Toolset::Boards, &[READ_ISSUE]);
    type Output = PlacedCards;

    fn route(&self) -> Route {
        self.cards.route()
    }

    fn target(&self) -> Target {
        self.cards.board.page().target()
    }

    fn validate(&self) -> Result<()> {
        self.cards.validate()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<PlacedCards>> {
        let (board, repo) = (&self.cards.board, self.cards.repo()?);
        // Two calls that put one issue on two boards must not both find it free.
        let _repository = forge.take_turn(&repo.board_assignment()).await?;
        let may_take_any = self.take_from_other_board && forge.config().write_repos.is_none();
        let last = when(!may_take_any, last_boards(*forge, &repo, &self.cards.indexes));
        let (_turn, before, (all, last)) =
            hold(forge, board, join(self.look_up(*forge, &repo), last)).await?;
        if let Some(id) = self.column_id {
            before.require_editable().and(before.column(id))?;
        }
        let (all, mut last) = (all?, last?.unwrap_or_default());
        let new: Vec<_> = all.iter().copied().filter(|(_, id)| before.place_of(*id).is_none()).collect();
        last.retain(|number, id| *id != board.project_id && new.iter().any(|(new, _)| new == number));
        self.require_free(forge, &repo, last).await?;

        forge.plan(given([("indexes", !new.is_empty()), (PLACEMENT, true)]));
        let added = when(!new.is_empty(), assign(forge, board, &repo, &new, true)).await?;
        let current = added.as_deref().unwrap_or(&before);
        let moves = self.moves(current, &all, &new);
        let arranged = when(!moves.is_empty(), arrange(forge, board, current, &moves)).await?;
        let page = arranged.or(added).unwrap_or_else(|| forge.already(before));
        Ok(page.map(|page| PlacedCards::on(&page, board, all.iter().map(|(_, id)| *id))))
    }
}

/// Move cards between columns or within one. All other cards keep their order.
#[derive(Deserialize, JsonSchema)]
struct MoveCards {
    #[serde(flatten)]
    board: Board,
    /// Up to 100
    #[schemars(length(max = MOST_CARDS))]
    moves: Vec<CardMove>,
}

#[derive(Deserialize, JsonSchema)]
struct CardMove {
    /// Issue or pull request number
    index: Id,
    column_id: Id,
    /// From 0; default last
    position: Option<usize>,
    /// Its repository, on an owner's board
    repo: Option<RepoName>,
}

impl MoveCards {
    fn repo_of(&self, moved: &CardMove) -> Result<Repo> {
        self.board.holder.card_repo("moves[].repo", moved.repo.as_ref())
    }
}

impl WriteTool for MoveCards {
    const SPEC: Spec = Spec::new("move_cards", Toolset::Boards, &[]);
    type Output = PlacedCards;

    fn route(&self) -> Route {
        let first = self.moves.iter().map(|moved| moved.column_id).min();
        first.map_or_else(|| self.board.page(), |id| self.board.column(id)).at("move").post()
    }

    fn validate(&self) -> Result<()> {
        let cards =
            self.moves.iter().map(|moved| Ok((self.repo_of(moved)?.name.to_ascii_lowercase(), moved.index)));
        require_distinct("moves", cards.collect::<Result<Vec<_>>>()?)
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<PlacedCards>> {
        let (_turn, before) = hold_to_edit(forge, &self.board).await?;
        let resolve = |moved: &CardMove| {
            let card = before.card(&self.repo_of(moved)?, moved.index)?;
            forge.permit(&card.repo.route().target())?;
            Ok(Move {
                issue_id: card.issue_id,
                column_id: before.column(moved.column_id)?.id,
                position: moved.position,
            })
        };
        let moves = self.moves.iter().map(resolve).collect::<Result<Vec<_>>>()?;
        forge.plan([PLACEMENT]);
        let page = arrange(forge, &self.board, &before, &moves).await?;
        Ok(page.map(|page| PlacedCards::on(&page, &self.board, moves.iter().map(|moved| moved.issue_id))))
    }
}

/// Take cards off this board. The issues stay.
#[derive(Deserialize, JsonSchema)]
struct RemoveCards {
    #[serde(flatten)]
    cards: Selection,
}

#[derive(Serialize, JsonSchema)]
struct Removed {
    removed: Vec<Id>,
}

impl WriteTool for RemoveCards {
    const SPEC: Spec = Spec::new("remove_cards", Toolset::Boards, &[]);
    type Output = Removed;

    fn route(&self) -> Route {
        self.cards.route()
    }

    fn target(&self) -> Target {
        self.cards.board.page().target()
    }

    fn validate(&self) -> Result<()> {
        self.cards.validate()
    }

    async fn run(&self, forge: Writer<'_>) -> Result<Verified<Removed>> {
        let (board, repo) = (&self.cards.board, self.cards.repo()?);
        // Forgejo takes an issue off whichever board it is on, so each must be seen on this one first.
        let _repository = forge.take_turn(&repo.board_assignment()).await?;
        let (_turn, before, ()) = hold(forge, board, async {}).await?;
        let cards =
            self.cards.indexes.iter().map(|index| Ok((index.get(), before.card(&repo, *index)?.issue_id)));
        let removed = assign(forge, board, &repo, &cards.collect::<Result<Vec<_>>>()?, false).await?;
        Ok(removed.map(|_| Removed { removed: self.cards.indexes.clone() }))
    }
}
