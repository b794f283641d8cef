//! Where project boards are: under a repository, or under an organisation or a user.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::domain::arguments::{Id, Login, Repo, RepoName, invalid};
use crate::domain::failure::Result;
use crate::domain::forgejo::{Route, Server};

// The `owner` and `repo?` arguments, for `#[serde(flatten)]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "BoardsArguments")]
pub struct Boards {
    pub owner: Login,
    pub repo: Option<Repo>,
}

#[derive(Deserialize, JsonSchema)]
struct BoardsArguments {
    owner: String,
    /// Omit for the owner's boards
    repo: Option<String>,
}

impl TryFrom<BoardsArguments> for Boards {
    type Error = String;

    fn try_from(BoardsArguments { owner, repo }: BoardsArguments) -> Result<Self, String> {
        // In a URL, `-` stands where a repository would for the owner's own pages.
        let named = Repo::new(&owner, repo.as_deref().unwrap_or("-"))?;
        Ok(Self { owner: named.owner.clone(), repo: (*named.name != *"-").then_some(named) })
    }
}

impl Boards {
    pub fn list(&self) -> Route {
        match &self.repo {
            Some(repo) => repo.web("projects"),
            None => Route::web(&self.owner).at("-/projects"),
        }
    }

    pub fn new_form(&self) -> Route {
        self.list().at("new")
    }

    pub fn board(&self, id: Id) -> Board {
        Board { boards: self.clone(), project_id: id }
    }

    /// The repository of the cards that the argument `field` speaks of.
    pub fn card_repo(&self, field: &str, name: Option<&RepoName>) -> Result<Repo> {
        match (&self.repo, name) {
            (Some(own), Some(name)) if !own.name.eq_ignore_ascii_case(name) => {
                Err(invalid(field, "must be left out: a repository's board holds only its own cards"))
            }
            (Some(own), _) => Ok(own.clone()),
            (None, Some(name)) => Ok(Repo { owner: self.owner.clone(), name: name.clone() }),
            (None, None) => Err(invalid(field, "must name the cards' repository on an owner's board")),
        }
    }
}

// The `owner`, `repo?` and `project_id` arguments, for `#[serde(flatten)]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Board {
    #[serde(flatten)]
    pub boards: Boards,
    pub project_id: Id,
}

impl Board {
    pub fn page(&self) -> Route {
        self.boards.list().segment(self.project_id)
    }

    pub fn at(&self, fixed: &'static str) -> Route {
        self.page().at(fixed)
    }

    pub fn column(&self, id: impl Display) -> Route {
        self.page().segment(id)
    }

    pub fn new_column(&self, server: &Server) -> Route {
        if server.is_gitea() { self.at("columns/new").post() } else { self.page().post() }
    }
}

impl Repo {
    /// Puts this repository's issues on any board, or takes them off the one that they are on.
    pub fn board_assignment(&self) -> Route {
        self.web("issues/projects").post()
    }
}
