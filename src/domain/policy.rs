//! Which writes may happen: the gate, the repository allow-list and confirmations.

use std::fmt;
use std::str::FromStr;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde_json::Value;

use super::arguments::is_sha;
use super::failure::{Reason, Result};
use crate::ports::transport::{Effect, JsonObject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    Off,
    Write,
    Full,
    /// Acts as `Off`, and is named when a write is refused.
    Invalid,
}

impl Writes {
    pub fn parse(value: &str) -> Self {
        let value = value.trim();
        [Self::Off, Self::Write, Self::Full]
            .into_iter()
            .find(|level| level.name().eq_ignore_ascii_case(value))
            .unwrap_or(Self::Invalid)
    }

    /// The level in force.
    pub fn name(self) -> &'static str {
        match self {
            Self::Off | Self::Invalid => "off",
            Self::Write => "write",
            Self::Full => "full",
        }
    }

    pub fn permit(self, effect: Effect) -> Result<()> {
        let needed = match (effect, self) {
            (Effect::Read, _) | (_, Self::Full) | (Effect::Write, Self::Write) => return Ok(()),
            (Effect::Write, _) => "write or full",
            (Effect::Destructive, _) => "full",
        };
        let current = match self {
            Self::Invalid => "not one of off, write and full, so it acts as off",
            level => level.name(),
        };
        Err(Reason::WriteGateDisabled.because(format!(
            "VBCDX_FORGEJO_WRITES is {current}, and this needs {needed}. Only the operator can change it."
        )))
    }
}

/// What a write is aimed at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Repo {
        owner: String,
        name: String,
    },
    /// Something that all of an owner's repositories share, such as an organisation's label.
    Owner(String),
    /// Nothing that belongs to a repository or an owner.
    Account,
    /// Only a preflight can name it, and the tool then calls `Writer::permit`.
    Deferred,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Repo { owner, name } => write!(f, "{owner}/{name}"),
            Self::Owner(owner) => f.write_str(owner),
            Self::Account | Self::Deferred => f.write_str("the caller's account"),
        }
    }
}

/// The repositories that may be written to, such as `acme/*,alice/notes`.
#[derive(Clone, Debug)]
pub struct RepoPatterns(GlobSet);

impl RepoPatterns {
    pub fn permit(&self, target: &Target) -> Result<()> {
        // No name holds a `*`, so only a pattern that covers every name matches it.
        let subject = match target {
            Target::Repo { .. } => target.to_string(),
            Target::Owner(owner) => format!("{owner}/*"),
            Target::Account => "*/*".to_owned(),
            Target::Deferred => return Ok(()),
        };
        Reason::WriteGateDisabled.unless(self.0.is_match(subject), || {
            format!("VBCDX_FORGEJO_WRITE_REPOS does not allow writes to {target}. Only the operator can change it.")
        })
    }
}

impl FromStr for RepoPatterns {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let expected =
            || "must be a comma list of owner/name patterns, such as acme/*,alice/notes".to_owned();
        let is_half = |half: &str| {
            !half.is_empty()
                && !half.contains("**")
                && half.chars().all(|c| c.is_ascii_alphanumeric() || "-_.*".contains(c))
        };
        let mut set = GlobSetBuilder::new();
        for pattern in list.split(',').map(str::trim).filter(|pattern| !pattern.is_empty()) {
            if !pattern.split_once('/').is_some_and(|(owner, name)| is_half(owner) && is_half(name)) {
                return Err(expected());
            }
            let glob = GlobBuilder::new(pattern).case_insensitive(true).literal_separator(true).build();
            set.add(glob.map_err(|_| expected())?);
        }
        set.build().ok().filter(|set| !set.is_empty()).map(Self).ok_or_else(expected)
    }
}

/// Fills a phrase such as `delete comment {owner}/{repo}#{id}` from a call's arguments.
/// An argument that is absent takes the `/` before it along.
pub fn confirmation_phrase(template: &str, arguments: &JsonObject) -> String {
    let mut phrase = String::new();
    for piece in template.split('{') {
        let (name, text) = piece.split_once('}').unwrap_or(("", piece));
        match arguments.get(name) {
            Some(Value::String(value)) => phrase.push_str(value),
            Some(value) => phrase.push_str(&value.to_string()),
            None => phrase.truncate(phrase.trim_end_matches('/').len()),
        }
        phrase.push_str(text);
    }
    phrase
}

pub fn confirm(expected: &str, given: Option<&str>) -> Result<()> {
    let same_word = |(a, b): (&str, &str)| a == b || (is_sha(a) && a.eq_ignore_ascii_case(b));
    let reason = match given.map(str::trim) {
        None | Some("") => Reason::ConfirmationRequired,
        Some(given)
            if given.len() == expected.len() && given.split(' ').zip(expected.split(' ')).all(same_word) =>
        {
            return Ok(());
        }
        Some(_) => Reason::ConfirmationMismatch,
    };
    Err(reason.because(format!("To go ahead, set `confirm` to exactly: {expected}")))
}
