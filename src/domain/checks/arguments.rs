//! The arguments by which tools name a commit and the checks that it must have.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Subject;
use crate::domain::arguments::{Id, RefName, Repo, invalid, text_argument};
use crate::domain::failure::Result;
use crate::domain::forgejo::Route;

text_argument!(ContextGlob, |glob| match glob.trim() {
    "" => Err("must not hold a blank name"),
    glob if glob.len() > 255 => Err("must hold names of at most 255 bytes"),
    glob => Ok(glob.to_owned()),
});

// The `expect` argument, for `#[serde(flatten)]`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Expect {
    /// Up to 50 globs of check names that must report, such as *test*
    #[serde(default)]
    #[schemars(length(max = 50))]
    expect: Vec<ContextGlob>,
}

impl Expect {
    pub fn globs(&self) -> Vec<String> {
        self.expect.iter().map(ToString::to_string).collect()
    }
}

// The `index` and `ref` arguments, for `#[serde(flatten)]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct PullOrRef {
    /// Pull request number
    index: Option<Id>,
    /// Or a branch, tag or SHA
    #[serde(rename = "ref")]
    reference: Option<RefName>,
}

impl PullOrRef {
    pub fn is_given(&self) -> bool {
        self.index.is_some() || self.reference.is_some()
    }

    pub fn subject(&self) -> Result<Subject> {
        match (self.index, &self.reference) {
            (Some(index), None) => Ok(Subject::Pull(index.get())),
            (None, Some(name)) => Ok(Subject::Ref(name.to_string())),
            _ => Err(invalid("index", "or `ref` must be given, but not both")),
        }
    }

    /// The first thing that is read of the subject.
    pub fn route(&self, repo: &Repo) -> Route {
        match (self.index, &self.reference) {
            (Some(index), _) => repo.pull(index),
            (None, Some(name)) => repo.branch(name),
            (None, None) => repo.route(),
        }
    }
}
