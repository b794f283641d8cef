//! Reading many issues by their numbers, in few requests and few round trips.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::domain::tools::prelude::*;

/// A page of cards goes in one round, and within the default `MAX_CONCURRENCY`.
pub const REQUESTS_AT_ONCE: usize = MAX_LIMIT;

/// Issues and pull requests by number, each with its own failure.
pub type Found = BTreeMap<u64, Result<Issue>>;
/// A repository's newest issues, which also tell on what pages the others are.
pub type FirstPage = Result<Page<Issue>>;

/// Runs reads side by side, and keeps their order.
pub async fn several<T>(reads: Vec<impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    stream::iter(reads).buffered(REQUESTS_AT_ONCE).try_collect().await
}

/// Keeps a failure that is about one item, and gives up on one that the next request would meet too.
pub fn inline<T>(read: Result<T>) -> Result<Result<T>> {
    use Reason::{CredentialRejected, RateLimited, Timeout};
    match read {
        Err(failure) if matches!(failure.reason, CredentialRejected | RateLimited | Timeout) => Err(failure),
        read => Ok(read),
    }
}

pub async fn list_page(forge: Reader<'_>, repo: &Repo, page: usize) -> Result<Page<Issue>> {
    forge.page(repo.at("issues").query("state", StateFilter::All), Paging::new(page, MAX_LIMIT)).await
}

pub async fn one_by_one(forge: Reader<'_>, repo: &Repo, numbers: Vec<u64>) -> Result<Found> {
    let read = |number| async move { Ok((number, inline(forge.get(repo.issue(number)).await)?)) };
    Ok(several(numbers.into_iter().map(read).collect()).await?.into_iter().collect())
}

/// From the list's pages where a page holds several, else one by one. `first_page` may have been read ahead.
pub async fn issues_numbered(
    forge: Reader<'_>,
    repo: &Repo,
    numbers: &BTreeSet<u64>,
    first_page: Option<FirstPage>,
) -> Result<Found> {
    let first_page = match first_page {
        None if worth_listing(numbers) => Some(list_page(forge, repo, 1).await),
        read_ahead => read_ahead,
    };
    let mut found = match inline(first_page.transpose())? {
        Err(failure) if matches!(failure.reason, Reason::NotFound | Reason::PermissionDenied) => {
            return Ok(numbers.iter().map(|number| (*number, Err(failure.clone()))).collect());
        }
        Ok(Some(first_page)) => from_list(forge, repo, numbers, first_page).await?,
        Ok(None) | Err(_) => Found::new(),
    };
    let missing = numbers.iter().copied().filter(|number| !found.contains_key(number)).collect();
    found.extend(one_by_one(forge, repo, missing).await?);
    Ok(found)
}

/// The first page must be read to learn where the others are, so it counts as one more request.
fn worth_listing(numbers: &BTreeSet<u64>) -> bool {
    let pages: BTreeSet<_> = numbers.iter().map(|number| number / MAX_LIMIT as u64).collect();
    pages.len() + 1 < numbers.len()
}

/// Lacks those that were not on the page where they should have been.
async fn from_list(
    forge: Reader<'_>,
    repo: &Repo,
    numbers: &BTreeSet<u64>,
    first: Page<Issue>,
) -> Result<Found> {
    let wanted = |issues: Vec<Issue>| -> Found {
        let issues = issues.into_iter().filter(|issue| numbers.contains(&issue.number));
        issues.map(|issue| (issue.number, Ok(issue))).collect()
    };
    let newest = first.items.iter().map(|issue| issue.number).max().unwrap_or(0);
    let (total, page_size) = (first.total.unwrap_or(0) as u64, first.items.len() as u64);
    let mut found = wanted(first.items);
    let rest: Vec<_> = numbers.iter().copied().filter(|number| !found.contains_key(number)).collect();
    let (pages, loners) = likely_pages(&rest, newest, total, page_size);
    let read = |page| async move {
        Ok(inline(list_page(forge, repo, page).await)?.map(|page| wanted(page.items)).unwrap_or_default())
    };
    let (listed, singles) =
        try_join!(several(pages.into_iter().map(read).collect()), one_by_one(forge, repo, loners))?;
    found.extend(listed.into_iter().flatten().chain(singles));
    Ok(found)
}

/// The later pages that should each hold two or more of `numbers`, and the numbers that are on none of them.
/// The list is newest first, with gaps for deletions.
fn likely_pages(numbers: &[u64], newest: u64, total: u64, page_size: u64) -> (Vec<usize>, Vec<u64>) {
    let page_of = |number: &u64| {
        let rows_before = newest.checked_sub(*number)?.checked_mul(total)?.checked_div(newest)?;
        usize::try_from(rows_before.checked_div(page_size)?).ok()?.checked_add(1)
    };
    let (mut pages, mut loners) = (Vec::new(), Vec::new());
    for together in numbers.chunk_by(|a, b| page_of(a) == page_of(b)) {
        match together.get(1).and_then(page_of).filter(|page| *page > 1) {
            Some(page) => pages.push(page),
            None => loners.extend(together),
        }
    }
    (pages, loners)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pages_that_save_a_request_are_read() {
        let numbers = [3, 4, 5, 420, 700, 701, 990, 991, 2000];
        assert_eq!(likely_pages(&numbers, 1000, 1000, 50), (vec![20], vec![420, 700, 701, 990, 991, 2000]));
        assert_eq!(likely_pages(&[699, 700], 1000, 1000, 50), (vec![7], vec![]));
        assert_eq!(likely_pages(&[699, 700], 1000, 500, 50), (vec![4], vec![]));
        assert_eq!(likely_pages(&numbers, 0, 0, 0), (vec![], numbers.to_vec()));
    }

    #[test]
    fn scattered_numbers_are_read_singly() {
        assert!(!worth_listing(&[1, 2].into()));
        assert!(!worth_listing(&[1, 200, 400, 600].into()));
        assert!(worth_listing(&[1, 2, 3].into()));
    }
}
