//! The routes that more than one tool starts from.

use std::fmt::Display;

use super::Route;
use crate::domain::arguments::{Login, Repo};

impl Route {
    pub fn organisation(name: &Login) -> Self {
        Self::api("orgs").segment(name)
    }
}

impl Repo {
    pub fn route(&self) -> Route {
        Route::api("repos").segment(&self.owner).segment(&self.name)
    }

    pub fn at(&self, fixed: &'static str) -> Route {
        self.route().at(fixed)
    }

    /// A page of the repository on the web.
    pub fn web(&self, fixed: &'static str) -> Route {
        Route::web(&self.owner).segment(&self.name).at(fixed)
    }

    /// An issue, or the issue side of a pull request.
    pub fn issue(&self, index: impl Display) -> Route {
        self.at("issues").segment(index)
    }

    pub fn comment(&self, id: impl Display) -> Route {
        self.at("issues/comments").segment(id)
    }

    pub fn pull(&self, index: impl Display) -> Route {
        self.at("pulls").segment(index)
    }

    pub fn pull_diff(&self, index: impl Display) -> Route {
        self.pull(format_args!("{index}.diff"))
    }

    pub fn reviews(&self, index: impl Display) -> Route {
        self.pull(index).at("reviews")
    }

    pub fn branch(&self, name: &str) -> Route {
        self.at("branches").segments(name)
    }

    /// One commit, without the parts that are costly to compute.
    pub fn commit(&self, revision: &str) -> Route {
        let route = self.at("git/commits").revision(revision);
        route.query("stat", false).query("verification", false).query("files", false)
    }

    pub fn contents(&self, path: &str, revision: Option<&str>) -> Route {
        self.at("contents").segments(path).query_given("ref", revision)
    }

    /// Without a `ref`, this route would take a path's first folder for a branch of that name.
    pub fn raw(&self, path: &str, revision: &str) -> Route {
        self.at("raw").segments(path).query("ref", revision)
    }

    /// The newest status of each context.
    pub fn combined_status(&self, sha: &str) -> Route {
        self.at("commits").segment(sha).at("status")
    }

    pub fn job(&self, id: impl Display) -> Route {
        self.at("actions/jobs").segment(id)
    }

    /// The web interface knows a run by its number, not its id.
    pub fn run_page(&self, number: u64) -> Route {
        self.web("actions/runs").segment(number)
    }

    pub fn run(&self, id: impl Display) -> Route {
        self.at("actions/runs").segment(id)
    }
}
