//! Pages (for routes that the server pages) and windows (for those it does not).

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

const DEFAULT_LIMIT: usize = 25;
pub const MAX_LIMIT: usize = 50;

// The `page` and `limit` arguments, for `#[serde(flatten)]`.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct Paging {
    /// From 1
    #[schemars(range(max = 1_000_000))]
    page: Option<NonZeroUsize>,
    /// 1-50, default 25
    #[schemars(range(max = MAX_LIMIT))]
    limit: Option<NonZeroUsize>,
}

impl Paging {
    pub fn new(page: usize, limit: usize) -> Self {
        Self { page: NonZeroUsize::new(page), limit: NonZeroUsize::new(limit) }
    }

    pub fn page(self) -> usize {
        self.page.map_or(1, usize::from)
    }

    pub fn limit(self) -> usize {
        self.limit.map_or(DEFAULT_LIMIT, usize::from)
    }

    /// How many rows this page and those before it hold.
    pub fn end(self) -> usize {
        self.page().saturating_mul(self.limit())
    }

    /// Pages a list that is known whole.
    pub fn slice<T>(self, rows: Vec<T>) -> Page<T> {
        let total = rows.len();
        let items = rows.into_iter().skip(self.end() - self.limit()).take(self.limit()).collect();
        Page::new(items, self, Some(total > self.end()), Some(total))
    }
}

// The `offset` and `limit` arguments, for `#[serde(flatten)]`.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct Windowing {
    /// Rows to skip
    offset: Option<usize>,
    /// 1-50, default 25
    #[schemars(range(max = MAX_LIMIT))]
    limit: Option<NonZeroUsize>,
}

impl Windowing {
    pub fn new(offset: usize, limit: usize) -> Self {
        Self { offset: Some(offset), limit: NonZeroUsize::new(limit) }
    }

    pub fn slice<T>(self, rows: Vec<T>) -> Window<T> {
        let (offset, limit) = (self.offset.unwrap_or(0), self.limit.map_or(DEFAULT_LIMIT, usize::from));
        let total = rows.len();
        let items: Vec<_> = rows.into_iter().skip(offset).take(limit).collect();
        let next_offset = Some(offset.saturating_add(limit)).filter(|next| *next < total);
        Window { count: items.len(), items, offset, limit, next_offset, total, truncated: false }
    }
}

// Fields that may be null are left out of the schemas, since hosts' subset cannot say "or null".
#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    count: usize,
    page: usize,
    limit: usize,
    #[serialize_always]
    #[schemars(skip)]
    next_page: Option<usize>,
    /// Null when the server does not say.
    #[serialize_always]
    #[schemars(skip)]
    pub has_more: Option<bool>,
    /// Whether a long field of some row was cut.
    pub truncated: bool,
    pub total: Option<usize>,
}

impl<T> Page<T> {
    pub fn new(items: Vec<T>, paging: Paging, has_more: Option<bool>, total: Option<usize>) -> Self {
        let (page, limit) = (paging.page(), paging.limit());
        let next_page = (has_more != Some(false)).then_some(page + 1);
        Self { count: items.len(), items, page, limit, next_page, has_more, truncated: false, total }
    }

    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Page<U> {
        let Self { items, count, page, limit, next_page, has_more, truncated, total } = self;
        Page {
            items: items.into_iter().map(change).collect(),
            count,
            page,
            limit,
            next_page,
            has_more,
            truncated,
            total,
        }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Window<T> {
    pub items: Vec<T>,
    count: usize,
    offset: usize,
    limit: usize,
    #[schemars(skip)]
    next_offset: Option<usize>,
    total: usize,
    truncated: bool,
}
