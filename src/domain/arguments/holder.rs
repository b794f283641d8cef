//! What holds boards and labels: a repository, or its owner.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Login, Repo};

/// Stands where a repository would in the address of an owner's own pages, so no repository has this name.
const NO_REPO: &str = "-";

// The `owner` and `repo?` arguments, for `#[serde(flatten)]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "HolderArguments")]
pub struct Holder {
    pub owner: Login,
    pub repo: Option<Repo>,
}

#[derive(Deserialize, JsonSchema)]
struct HolderArguments {
    owner: String,
    /// Omit for the owner's own
    repo: Option<String>,
}

impl TryFrom<HolderArguments> for Holder {
    type Error = String;

    fn try_from(HolderArguments { owner, repo }: HolderArguments) -> Result<Self, String> {
        let named = Repo::new(&owner, repo.as_deref().unwrap_or(NO_REPO))?;
        Ok(Self { owner: named.owner.clone(), repo: (*named.name != *NO_REPO).then_some(named) })
    }
}
