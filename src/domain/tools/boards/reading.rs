//! Reading boards.

use std::num::NonZeroUsize;

use futures_util::future::join3;

use super::content::{Content, Part, contents, count_errors, keep_what_fits};
use super::numbered::list_page;
use super::pages::{ColumnSummary, Place, board_page_and, form_page, state_of, titles};
use crate::domain::forgejo::Server;
use crate::domain::forgejo::web::markup::{BoardPage, Form};
use crate::domain::forgejo::web::{self, Board};
use crate::domain::text::skip_to;
use crate::domain::tools::issue_fields::State;
use crate::domain::tools::lookup::{by_name, milestone_named, unknown};
use crate::domain::tools::prelude::*;

const DEFAULT_CARDS: usize = 50;

pub fn tools() -> Vec<Entry> {
    vec![Entry::read::<GetBoardStatus>(), Entry::read::<ListProjects>(), Entry::read::<GetProject>()]
}

/// Check that the credential can sign in to project boards, which need a password.
#[derive(Deserialize, JsonSchema)]
struct GetBoardStatus {}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct BoardStatus {
    authenticated: bool,
    cause: Option<String>,
    #[serde(flatten)]
    server: Option<Server>,
}

impl ReadTool for GetBoardStatus {
    const SPEC: Spec = Spec::new("get_board_status", Toolset::Boards, &[]);
    type Output = BoardStatus;

    fn route(&self) -> Route {
        Route::account_page()
    }

    async fn run(&self, forge: Reader<'_>) -> Result<BoardStatus> {
        let refusal = match forge.html(self.route()).await {
            Ok(_) if forge.has_password() => None,
            Ok(_) => Some(web::password_needed()),
            Err(failure)
                if matches!(failure.reason, Reason::CredentialRejected | Reason::CredentialMissing) =>
            {
                Some(failure)
            }
            Err(failure) => return Err(failure),
        };
        let server = match &refusal {
            // Asking with the credential could count as a second wrong password.
            Some(_) => forge.get(Route::api("version").anonymous()).await.ok(),
            None => Some(forge.server().await?),
        };
        Ok(BoardStatus {
            authenticated: refusal.is_none(),
            cause: refusal.map(|failure| failure.message),
            server,
        })
    }
}

/// List project boards, newest first.
#[derive(Deserialize, JsonSchema)]
struct ListProjects {
    #[serde(flatten)]
    holder: Holder,
    /// Default open
    #[serde(default)]
    state: StateFilter,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    id: u64,
    title: String,
    state: State,
}

fn admits(filter: StateFilter, state: State) -> bool {
    !matches!((filter, state), (StateFilter::Open, State::Closed) | (StateFilter::Closed, State::Open))
}

impl ReadTool for ListProjects {
    const SPEC: Spec = Spec::new("list_projects", Toolset::Boards, &[]);
    type Output = Page<Listed>;

    fn route(&self) -> Route {
        self.holder.boards()
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<Listed>> {
        // The web has no `all`, and pages boards of one second in no steady order, so the list is read whole.
        let read = async |state| {
            let titles = when(admits(self.state, state), titles(forge, &self.holder, state)).await?;
            Result::<_>::Ok(titles.into_iter().flatten().map(move |(id, title)| Listed { id, title, state }))
        };
        let (open, closed) = try_join!(read(State::Open), read(State::Closed))?;
        let mut rows: Vec<_> = open.chain(closed).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.id));
        Ok(self.paging.slice(rows))
    }
}

/// Get a board's columns and cards, in order. Filters leave every column listed.
#[derive(Deserialize, JsonSchema)]
struct GetProject {
    #[serde(flatten)]
    board: Board,
    column_id: Option<Id>,
    /// Of cards; default all
    state: Option<StateFilter>,
    /// Title or id
    milestone: Option<String>,
    #[serde(default)]
    include: Vec<Part>,
    /// Cards to skip
    offset: Option<usize>,
    /// 1-200, default 50
    #[schemars(range(max = 200))]
    limit: Option<NonZeroUsize>,
    /// description_next_offset, if cut
    description_offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct BoardView {
    id: u64,
    title: String,
    description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description_offset: Option<usize>,
    state: State,
    columns: Vec<ColumnView>,
    total: usize,
    returned: usize,
    truncated: bool,
    #[schemars(skip)]
    next_offset: Option<usize>,
    error_count: usize,
}

#[derive(Serialize, JsonSchema)]
struct ColumnView {
    #[serde(flatten)]
    column: ColumnSummary,
    /// How many of its cards pass the filters, on this page or not.
    total: usize,
    cards: Vec<Content>,
}

impl GetProject {
    /// `milestone` is the id that a repository has for the one asked for.
    fn matching<'a>(&self, page: &'a BoardPage, milestone: Option<Result<u64>>) -> Result<Vec<Place<'a>>> {
        let column = self.column_id.map(|id| page.column(id)).transpose()?;
        let milestones = match milestone {
            Some(id) => Some(vec![id?]),
            None => self.milestone.as_ref().map(|name| Self::milestone_ids(page, name)).transpose()?,
        };
        let passes = |place: &Place| {
            let milestone = place.card.milestone.as_ref();
            column.is_none_or(|column| column.id == place.column.id)
                && self.state.is_none_or(|filter| admits(filter, state_of(place.card.closed)))
                && milestones.as_ref().is_none_or(|ids| milestone.is_some_and(|(id, _)| ids.contains(id)))
        };
        Ok(page.places().filter(passes).collect())
    }

    /// On an owner's board, several repositories may each have a milestone of that title.
    fn milestone_ids(page: &BoardPage, name: &str) -> Result<Vec<u64>> {
        let known: Vec<_> = page.places().filter_map(|place| place.card.milestone.as_ref()).collect();
        let titles: std::collections::BTreeSet<&String> = known.iter().map(|(_, title)| title).collect();
        let title = by_name(titles.iter().copied(), name, String::as_str);
        let is_meant =
            |(id, its): &&&(u64, String)| title.map_or(name.parse() == Ok(*id), |title| title == its);
        let ids: Vec<_> = known.iter().filter(is_meant).map(|(id, _)| *id).collect();
        if ids.is_empty() {
            Err(unknown("milestone on this board", name, titles.iter().map(|title| title.as_str())))
        } else {
            Ok(ids)
        }
    }

    /// The description and the state, which the page itself gives only in part.
    async fn about(
        &self,
        forge: Reader<'_>,
        page: &BoardPage,
        form: Option<Result<Form>>,
    ) -> Result<(String, State)> {
        if let Some((closed, form)) = page.closed.zip(form) {
            return Ok((form?.content, state_of(closed)));
        }
        if !page.description.is_empty() {
            forge.note(
                "The description is its rendered text: only those who may edit the board get its Markdown.",
            );
        }
        let closed = titles(forge, &self.board.holder, State::Closed).await?;
        Ok((page.description.clone(), state_of(closed.contains_key(&self.board.project_id.get()))))
    }
}

impl ReadTool for GetProject {
    const SPEC: Spec = Spec::new("get_project", Toolset::Boards, &[READ_ISSUE]);
    type Output = BoardView;

    fn route(&self) -> Route {
        self.board.page()
    }

    async fn run(&self, forge: Reader<'_>) -> Result<BoardView> {
        let repo = self.board.holder.repo.as_ref();
        // Most cards are among the newest issues, and for the rest this tells where to look.
        let newest = OptionFuture::from(repo.map(|repo| list_page(forge, repo, 1)));
        let milestone =
            repo.zip(self.milestone.as_ref()).map(|(repo, name)| milestone_named(forge, repo, name));
        // Only the page tells whether this user gets the form, so its failure counts only then.
        let form = OptionFuture::from(forge.has_password().then(|| form_page(forge, self.board.at("edit"))));
        let (page, (newest, milestone, form)) =
            board_page_and(forge, &self.board, join3(newest, OptionFuture::from(milestone), form)).await?;
        let matching = self.matching(&page, milestone.map(|found| Ok(found?.id)))?;
        let offset = self.offset.unwrap_or(0);
        let shown: Vec<_> =
            matching.iter().skip(offset).take(self.limit.map_or(DEFAULT_CARDS, usize::from)).collect();
        let cards: Vec<_> = shown.iter().map(|place| (&place.card.repo, place.card.number)).collect();
        let ((mut description, state), mut rows) =
            try_join!(self.about(forge, &page, form), contents(forge, &cards, &self.include, newest))?;
        if self.board.holder.repo.is_none() && !forge.has_password() {
            forge.note(
                "Without a password this is a visitor's view: cards of private repositories may be missing.",
            );
        }
        for (row, place) in rows.iter_mut().zip(&shown) {
            row.repo = place.card.repo_name(&self.board.holder);
        }

        let columns = page.columns.iter().map(|column| ColumnView {
            column: column.into(),
            total: matching.iter().filter(|place| place.column.id == column.id).count(),
            cards: Vec::new(),
        });
        let mut view = BoardView {
            id: self.board.project_id.get(),
            title: page.title.clone(),
            description_offset: skip_to(forge, "description", &mut description, self.description_offset)?,
            description,
            state,
            columns: columns.collect(),
            total: matching.len(),
            returned: 0,
            truncated: false,
            next_offset: None,
            error_count: 0,
        };
        keep_what_fits(forge, &view, &mut rows);
        (view.returned, view.error_count) = (rows.len(), count_errors(&rows));
        view.next_offset = Some(offset + rows.len()).filter(|next| *next < view.total);
        view.truncated = view.next_offset.is_some();
        for (row, place) in rows.into_iter().zip(&shown) {
            if let Some(column) = view.columns.iter_mut().find(|view| view.column.id == place.column.id) {
                column.cards.push(row);
            }
        }
        Ok(view)
    }
}
