//! Whether a pull request's base has commits that its head lacks.

use crate::domain::tools::code::history::{contains, range, resolve};
use crate::domain::tools::prelude::*;

/// A head against the default branch. That is nearly always the base, and can be read before the base is known.
pub struct EarlyComparison {
    head: String,
    base: String,
    is_behind: bool,
}

impl EarlyComparison {
    /// `None` for any failure, since this is only a guess.
    pub async fn read(forge: Reader<'_>, repo: &Repo, head: &str) -> Option<Self> {
        let lacking = forge.page::<IgnoredAny>(range(repo, None, Some(head)), Paging::new(1, 1));
        let (base, lacking) = try_join!(resolve(forge, repo, None), lacking).ok()?;
        Some(Self { head: head.to_owned(), base, is_behind: !lacking.items.is_empty() })
    }
}

/// `None` for a moment after a push to a fork, until the base repository has the commit.
pub async fn is_behind(
    forge: Reader<'_>,
    repo: &Repo,
    pull: &Pull,
    early: Option<EarlyComparison>,
) -> Result<Option<bool>> {
    if let Some(early) = early.filter(|early| early.head == pull.head.sha && early.base == pull.base.sha) {
        return Ok(Some(early.is_behind));
    }
    match contains(forge, repo, &pull.head.sha, &pull.base.sha).await {
        Err(failure) if matches!(failure.reason, Reason::UpstreamError | Reason::NotFound) => Ok(None),
        has_base => Ok(Some(!has_base?)),
    }
}
