//! Which server this is. A missing route and a missing item can look alike, so dialects go by version.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::failure::{Failure, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Flavor {
    Forgejo,
    Gitea,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Reported")]
pub struct Server {
    pub flavor: Flavor,
    pub version: String,
    #[serde(skip)]
    release: [u32; 3],
}

#[derive(Deserialize, JsonSchema)]
struct Reported {
    version: String,
}

impl From<Reported> for Server {
    fn from(Reported { version }: Reported) -> Self {
        let mut numbers = version.trim_start_matches('v').split(|c: char| !c.is_ascii_digit());
        let release @ [major, ..] =
            [(); 3].map(|()| numbers.next().and_then(|number| number.parse().ok()).unwrap_or(0));
        // Forgejo's own numbering began at 7; packagers sometimes drop its `+gitea-` suffix.
        let is_forgejo = version.contains("+gitea-") || major >= 7;
        let flavor = if is_forgejo { Flavor::Forgejo } else { Flavor::Gitea };
        // The version is quoted in messages, where upstream prose has no place.
        let version =
            version.chars().take_while(|c| c.is_ascii_alphanumeric() || ".+-~_".contains(*c)).take(64);
        Self { flavor, version: version.collect(), release }
    }
}

impl Server {
    pub fn is_gitea(&self) -> bool {
        self.flavor == Flavor::Gitea
    }

    pub fn is_forgejo_from(&self, major: u32) -> bool {
        self.is_forgejo_from_release([major, 0, 0])
    }

    pub fn is_forgejo_from_release(&self, release: [u32; 3]) -> bool {
        self.flavor == Flavor::Forgejo && self.release >= release
    }

    pub fn lacks(&self, what: &str, needed_major: u32) -> Failure {
        Reason::UnsupportedOperation
            .because(format!("{self} has no API to {what}; that needs Forgejo {needed_major} or later."))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.flavor, self.version)
    }
}
