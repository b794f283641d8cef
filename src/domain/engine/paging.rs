//! Reading lists from a server that clamps page sizes and is sparing with paging headers.

use futures_util::future::try_join_all;
use serde::de::DeserializeOwned;

use super::Reader;
use super::context::MAX_JSON_BYTES;
use crate::domain::failure::{Reason, Result};
use crate::domain::forgejo::{Listing, Route};
use crate::domain::page::{MAX_LIMIT, Page, Paging};

const MAX_PAGES_SCANNED: usize = 200;
const PAGES_AT_ONCE: usize = 8;

impl Reader<'_> {
    /// One page, as the server cuts it.
    pub async fn page<T: DeserializeOwned>(self, route: Route, paging: Paging) -> Result<Page<T>> {
        let route = route.query("page", paging.page()).query("limit", paging.limit());
        let (listing, headers) = self.get_with_headers::<Listing<T>>(&route, MAX_JSON_BYTES).await?;
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let total = header("x-total-count").and_then(|total| total.parse().ok()).or(listing.total);
        let links_on =
            header("link").filter(|link| link.contains("rel=")).map(|link| link.contains("rel=\"next\""));
        let count = listing.rows.len();
        let has_more = match (links_on, total) {
            (Some(links_on), _) => Some(links_on),
            (None, Some(total)) if total > paging.end() => Some(true),
            (None, Some(total)) if total <= count || count == paging.limit() => Some(false),
            // A short page is the last one, or one that the server clamped or thinned out.
            (None, Some(total)) => match self.max_page_size().await {
                Ok(most) if most > 0 => Some(total > paging.page() * paging.limit().min(most)),
                _ => (count == 0).then_some(false),
            },
            (None, None) => (count == 0).then_some(false),
        };
        Ok(Page::new(listing.rows, paging, has_more, total))
    }

    /// A list that the server sends whole.
    pub async fn list<T: DeserializeOwned>(self, route: Route) -> Result<Vec<T>> {
        Ok(self.get::<Listing<T>>(route).await?.rows)
    }

    /// Every row of a paged list.
    pub async fn all<T: DeserializeOwned>(self, route: Route) -> Result<Vec<T>> {
        Ok(self.scan(route, |_| true, |_| false).await?.0)
    }

    /// One page of the rows that pass a filter which the server cannot apply.
    pub async fn filtered_page<T: DeserializeOwned>(
        self,
        route: Route,
        paging: Paging,
        keep: impl FnMut(&T) -> bool,
    ) -> Result<Page<T>> {
        let (rows, complete) = self.scan(route, keep, |kept| kept.len() > paging.end()).await?;
        let mut page = paging.slice(rows);
        page.total = page.total.filter(|_| complete);
        Ok(page)
    }

    /// Reads pages until the kept rows are `enough`, and says whether it reached the end of the list.
    pub async fn scan<T: DeserializeOwned>(
        self,
        route: Route,
        mut keep: impl FnMut(&T) -> bool,
        mut enough: impl FnMut(&[T]) -> bool,
    ) -> Result<(Vec<T>, bool)> {
        let (mut kept, mut read, mut at_once) = (Vec::new(), 0, 1);
        while read < MAX_PAGES_SCANNED {
            let numbers = read + 1..=MAX_PAGES_SCANNED.min(read + at_once);
            let pages =
                try_join_all(numbers.map(|number| self.page(route.clone(), Paging::new(number, MAX_LIMIT))));
            let mut pages_left = 1;
            for page in pages.await? {
                read += 1;
                if let Some(total) = page.total {
                    pages_left = total.div_ceil(MAX_LIMIT).saturating_sub(read);
                }
                kept.extend(page.items.into_iter().filter(&mut keep));
                if page.has_more == Some(false) {
                    return Ok((kept, true));
                }
            }
            if enough(&kept) {
                return Ok((kept, false));
            }
            at_once = pages_left.clamp(1, PAGES_AT_ONCE);
        }
        Err(Reason::ResponseTooLarge.because(format!(
            "The answer needs more than {MAX_PAGES_SCANNED} pages of {}. Narrow the call with another filter.",
            route.path()
        )))
    }
}
