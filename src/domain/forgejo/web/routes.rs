//! Where project boards are: under a repository, or under an organisation or a user.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::domain::arguments::{Holder, Id, Repo, RepoName, invalid};
use crate::domain::failure::Result;
use crate::domain::forgejo::{Route, Server};

impl Holder {
    pub fn boards(&self) -> Route {
        match &self.repo {
            Some(repo) => repo.web("projects"),
            None => Route::web(&self.owner).at("-/projects"),
        }
    }

    pub fn new_board(&self) -> Route {
        self.boards().at("new")
    }

    pub fn board(&self, id: Id) -> Board {
        Board { holder: self.clone(), project_id: id }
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
    pub holder: Holder,
    pub project_id: Id,
}

impl Board {
    pub fn page(&self) -> Route {
        self.holder.boards().segment(self.project_id)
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
