//! Which board an issue is on. It can be on only one, and Forgejo takes it off the old one without a word.

use std::collections::BTreeMap;

use super::numbered::several;
use super::pages::absent_as_none;
use crate::domain::forgejo::web::Board;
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

/// The board that each of these issues was last put on, by its number.
pub async fn last_boards(forge: Reader<'_>, repo: &Repo, indexes: &[Id]) -> Result<BTreeMap<u64, Id>> {
    let last = several(indexes.iter().map(|index| last_board(forge, repo, index.get())).collect()).await?;
    Ok(indexes.iter().zip(last).filter_map(|(index, id)| Some((index.get(), id?))).collect())
}

/// Those of the boards in `last` that still exist, each with its issues.
pub async fn still_on(forge: Reader<'_>, repo: &Repo, last: BTreeMap<u64, Id>) -> Result<Vec<Elsewhere>> {
    let mut by_board = BTreeMap::<Id, Vec<u64>>::new();
    for (number, id) in last {
        by_board.entry(id).or_default().push(number);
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
    let at = |within| Holder { owner: repo.owner.clone(), repo: within }.board(id);
    let (own, owners) = (at(Some(repo.clone())), at(None));
    let seen = try_join!(
        shows(own.page()),
        shows(owners.page()),
        shows(own.holder.boards()),
        shows(owners.holder.boards())
    )?;
    Ok(match seen {
        (true, ..) => Some(own),
        (_, true, ..) => Some(owners),
        // Where the list is hidden from this user, the board may be there unseen.
        (.., false, _) => Some(own),
        (.., false) => Some(owners),
        (.., true, true) => None,
    })
}
