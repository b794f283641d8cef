//! Which board an issue is on. It can be on only one, and Forgejo takes it off the old one without a word.

use super::content::several;
use super::pages::absent_as_none;
use crate::domain::forgejo::web::{Board, Boards};
use crate::domain::tools::prelude::*;

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: Option<String>,
    project_id: Option<u64>,
}

pub struct Elsewhere {
    pub board: Board,
    pub numbers: Vec<u64>,
}

/// The boards, other than `here`, that these issues are on.
pub async fn other_boards(
    forge: Reader<'_>,
    here: &Board,
    repo: &Repo,
    numbers: &[u64],
) -> Result<Vec<Elsewhere>> {
    let last = several(numbers.iter().map(|number| last_board(forge, repo, *number)).collect()).await?;
    let mut by_board = std::collections::BTreeMap::<Id, Vec<u64>>::new();
    for (id, number) in last.into_iter().zip(numbers) {
        if let Some(id) = id.filter(|id| *id != here.project_id) {
            by_board.entry(id).or_default().push(*number);
        }
    }
    let boards = several(by_board.keys().map(|id| locate(forge, repo, *id)).collect()).await?;
    let found = boards.into_iter().zip(by_board.into_values());
    Ok(found.filter_map(|(board, numbers)| Some(Elsewhere { board: board?, numbers })).collect())
}

/// From the timeline, which comes whole when no page is named. The issue's own page would mark it as read.
async fn last_board(forge: Reader<'_>, repo: &Repo, number: u64) -> Result<Option<Id>> {
    let events = forge.list::<Event>(repo.issue(number).at("timeline")).await?;
    Ok(events.iter().rfind(|event| is(&event.kind, "project")).and_then(|event| Id::new(event.project_id?)))
}

/// Deleting a board leaves no event, so the timeline can name one that is gone.
async fn locate(forge: Reader<'_>, repo: &Repo, id: Id) -> Result<Option<Board>> {
    let shows = async |route| Result::<_>::Ok(absent_as_none(forge.download(route, 0).await)?.is_some());
    for holder in [Some(repo.clone()), None] {
        let board = Boards { owner: repo.owner.clone(), repo: holder }.board(id);
        // Where the list is hidden from this user, the board may be there unseen.
        if shows(board.page()).await? || !shows(board.boards.list()).await? {
            return Ok(Some(board));
        }
    }
    Ok(None)
}
