//! Arguments that end up in a request's body or query, and guards.

use std::num::NonZeroU64;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{is_sha, text_argument};
use crate::domain::failure::{self, Reason};

/// An id or a number. As an optional argument, 0 means "not given".
pub type Id = NonZeroU64;

const MAX_BODY_BYTES: usize = 128 * 1024;
/// Forgejo cuts a longer title without saying so.
const MAX_TITLE_BYTES: usize = 255;

text_argument!(
    /// Trimmed, since Forgejo trims on some routes and not on others.
    Title,
    |title| match title.trim() {
        "" => Err("must not be blank"),
        title if title.len() > MAX_TITLE_BYTES => Err("must be at most 255 bytes; shorten it"),
        title => Ok(title.to_owned()),
    }
);
text_argument!(
    /// Kept byte for byte.
    Body,
    |body| (body.len() <= MAX_BODY_BYTES).then_some(body).ok_or("must be at most 128 KiB; shorten or split it")
);
text_argument!(WebUrl, |text| {
    let plain = !text.contains(|c: char| c.is_control() || c.is_whitespace());
    let is_web = |url: url::Url| {
        matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
    };
    (plain && url::Url::parse(&text).is_ok_and(is_web))
        .then_some(text)
        .ok_or("must be an http or https URL with no spaces, user name or password")
});
text_argument!(
    /// An instant, as RFC 3339 in UTC. A bare date is its midnight in UTC.
    Moment,
    |text| {
        let text = text.trim();
        let instant = text.parse::<Timestamp>().or_else(|_| format!("{text}T00:00:00Z").parse());
        instant.map(|instant| instant.to_string()).or(Err("must be a time such as 2027-01-31T09:00:00Z, or a date"))
    }
);
text_argument!(BodyHash, |hash| {
    (hash.len() == 64 && is_sha(&hash))
        .then(|| hash.to_ascii_lowercase())
        .ok_or("must be the 64 hex digits of `body_sha256` from get_comment")
});

impl Moment {
    /// Whether `other` is the same instant, in whatever zone it is written.
    pub fn is(&self, other: &str) -> bool {
        other.parse::<Timestamp>().is_ok_and(|other| other.to_string() == **self)
    }
}

impl BodyHash {
    pub fn of(body: &str) -> Self {
        Self(hex::encode(Sha256::digest(body)))
    }

    pub fn require(&self, current_body: &str) -> failure::Result<()> {
        Reason::Conflict.unless(
            *self == Self::of(current_body),
            || "The comment is not what `expected_body_sha256` says. Read it again with get_comment.",
        )
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StateFilter {
    #[default]
    Open,
    Closed,
    All,
}
