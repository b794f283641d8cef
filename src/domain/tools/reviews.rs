//! Reading reviews.

use super::prelude::*;

pub const DEFAULT_BODY_CHARS: usize = 2000;

pub fn tools() -> Vec<Entry> {
    vec![Entry::read::<ListReviews>(), Entry::read::<GetReview>()]
}

text_argument!(ShaPrefix, |prefix| {
    let valid = (7..=64).contains(&prefix.len()) && prefix.bytes().all(|byte| byte.is_ascii_hexdigit());
    valid.then(|| prefix.to_ascii_lowercase()).ok_or("must be at least the first 7 hex digits of a SHA")
});

#[derive(Clone, Copy, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
enum ReviewState {
    Approved,
    RequestChanges,
    Comment,
    Pending,
    RequestReview,
}

pub fn shortened(forge: Reader<'_>, reviews: Page<Review>, chars: usize) -> Page<Partial<Review>> {
    let mut page =
        reviews.map(|review| Partial::first_chars(forge, review, |review| &mut review.body, chars));
    page.truncated = page.items.iter().any(Partial::is_cut);
    page
}

/// List a pull request's reviews, oldest first, with shortened bodies.
#[derive(Deserialize, JsonSchema)]
struct ListReviews {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
    /// 7 or more hex digits
    commit_id: Option<ShaPrefix>,
    state: Option<ReviewState>,
    /// Default 2000
    body_max_chars: Option<std::num::NonZeroUsize>,
    #[serde(flatten)]
    paging: Paging,
}

impl ReadTool for ListReviews {
    const SPEC: Spec = Spec::new("list_reviews", Toolset::Core, &[READ_REPOSITORY]);
    type Output = Page<Partial<Review>>;

    fn route(&self) -> Route {
        self.repo.reviews(self.index)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<Partial<Review>>> {
        let passes = |review: &Review| {
            let commit = review.commit_id.as_deref().unwrap_or_default();
            self.commit_id.as_deref().is_none_or(|prefix| commit.starts_with(prefix))
                && self.state.is_none_or(|state| review.state == <&str>::from(state))
        };
        let page = match (&self.commit_id, self.state) {
            (None, None) => forge.page(self.route(), self.paging).await?,
            _ => forge.filtered_page(self.route(), self.paging, passes).await?,
        };
        Ok(shortened(forge, page, self.body_max_chars.map_or(DEFAULT_BODY_CHARS, usize::from)))
    }
}

/// Get one review with its whole body.
#[derive(Deserialize, JsonSchema)]
struct GetReview {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
    id: Id,
    /// body_next_offset of a cut body
    body_offset: Option<usize>,
}

impl ReadTool for GetReview {
    const SPEC: Spec = Spec::new("get_review", Toolset::Core, &[READ_REPOSITORY]);
    type Output = Partial<Review>;

    fn route(&self) -> Route {
        self.repo.reviews(self.index).segment(self.id)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Partial<Review>> {
        let review: Review = forge.get(self.route()).await?;
        Partial::from_offset(forge, review, |review| &mut review.body, self.body_offset)
    }
}
