//! Arguments that end up in a URL's path. None of them can name another route.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use super::text_argument;

const MAX_NAME_BYTES: usize = 100;
const MAX_PATH_BYTES: usize = 1024;
const BRANCHES: &str = "refs/heads/";

fn plain_name(name: String) -> Result<String, &'static str> {
    let allowed = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if allowed && name.len() <= MAX_NAME_BYTES && !matches!(name.as_str(), "" | "." | "..") {
        Ok(name)
    } else {
        Err("must be one name of up to 100 letters, digits, `-`, `_` and `.`, with no slash")
    }
}

fn ref_name(name: String) -> Result<String, &'static str> {
    let bad_character = name.chars().any(|c| c.is_ascii_control() || " ~^:?*[\\".contains(c));
    let bad_part =
        name.split('/').any(|part| part.is_empty() || part.starts_with('.') || part.ends_with(".lock"));
    let bad_part = bad_part || name.ends_with('.');
    if bad_character || bad_part || name.contains("..") || name.contains("@{") || name.len() > MAX_PATH_BYTES
    {
        Err(
            "must be a name that git allows for a branch or tag: no spaces, `..`, final `.` or `.lock`, or any of `~^:?*[\\`",
        )
    } else {
        Ok(name)
    }
}

/// Some servers take a whole ref for its short name, and some make a branch called `refs/heads/x`.
fn short_name(name: &str, folder: &str) -> Result<String, &'static str> {
    ref_name(name.strip_prefix(folder).unwrap_or(name).to_owned())
}

pub fn is_sha(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

text_argument!(
    /// A user or an organisation.
    Login,
    plain_name
);
text_argument!(RepoName, plain_name);
text_argument!(
    /// A branch, a tag or a commit.
    RefName,
    ref_name
);
text_argument!(BranchName, |name| short_name(&name, BRANCHES));
text_argument!(
    /// The name of a tag that may be about to be made.
    TagName,
    |name| match short_name(&name, "refs/tags/")? {
        name if name.starts_with('-') => Err("must not start with `-`, which git does not allow for a tag"),
        name => Ok(name),
    }
);
text_argument!(
    /// A pull request's source: `branch`, or `owner:branch` in a fork.
    Head,
    |head| match head.split_once(':') {
        Some((owner, branch)) => Ok(format!("{}:{}", plain_name(owner.into())?, short_name(branch, BRANCHES)?)),
        None => short_name(&head, BRANCHES),
    }
);
text_argument!(
    /// A whole object id, in lower case.
    Sha,
    |sha| is_sha(sha.trim()).then(|| sha.trim().to_ascii_lowercase()).ok_or("must be a whole SHA: 40 or 64 hex digits")
);
text_argument!(
    /// A path from a repository's root.
    FilePath,
    |path| {
        let path = path.strip_prefix("./").unwrap_or(&path).trim_matches('/');
        let bad_part = path.split('/').any(|part| matches!(part, "" | "." | ".."));
        if bad_part || path.contains('\0') || path.len() > MAX_PATH_BYTES {
            Err("must be a path from the repository's root, of up to 1024 bytes, with no `.` or `..` part")
        } else {
            Ok(path.to_owned())
        }
    }
);

impl Head {
    pub fn owner(&self) -> Option<&str> {
        self.split_once(':').map(|(owner, _)| owner)
    }

    pub fn branch(&self) -> &str {
        self.split_once(':').map_or(self, |(_, branch)| branch)
    }
}

// The `owner` and `repo` arguments, for `#[serde(flatten)]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "RepoArguments")]
pub struct Repo {
    pub owner: Login,
    pub name: RepoName,
}

#[derive(Deserialize, JsonSchema)]
struct RepoArguments {
    owner: String,
    repo: String,
}

impl Repo {
    pub fn new(owner: &str, name: &str) -> Result<Self, String> {
        Self::try_from(RepoArguments { owner: owner.into(), repo: name.into() })
    }
}

impl TryFrom<RepoArguments> for Repo {
    type Error = String;

    fn try_from(RepoArguments { owner, repo }: RepoArguments) -> Result<Self, String> {
        // `/repos/issues/search` is a route of its own.
        if owner == "issues" && repo == "search" {
            return Err("`owner` is a name that Forgejo reserves".into());
        }
        Ok(Self {
            owner: owner.try_into().map_err(|rule| format!("`owner` {rule}"))?,
            name: repo.try_into().map_err(|rule| format!("`repo` {rule}"))?,
        })
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}
