//! Reading pull requests.

use super::candidates::includes;
use super::comments::first_comments;
use super::prelude::*;
use super::reviews::{DEFAULT_BODY_CHARS, shortened};

const BRANCH_FILTERS_FROM: u32 = 16;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::read::<ListPullRequests>(),
        Entry::read::<GetPullRequest>(),
        Entry::read::<ListPullRequestFiles>(),
    ]
}

/// Whether `pull` comes from `head`. A bare branch name matches in forks too.
pub fn comes_from(pull: &Pull, head: &Head) -> bool {
    let source_owner = pull.head.repo.as_ref().and_then(|repo| repo.full_name.split('/').next());
    (pull.head.reference == head.branch() || is(&pull.head.label, head.branch()))
        && head
            .owner()
            .is_none_or(|owner| source_owner.is_some_and(|source| source.eq_ignore_ascii_case(owner)))
}

/// A pull request whose `requested_reviewers` are only those who have yet to answer.
pub async fn read_pull(forge: Reader<'_>, route: Route) -> Result<Pull> {
    Ok(read_with_reviews(forge, route).await?.0)
}

/// Also gives the first page of reviews, whose failure matters only to a caller who wants it.
async fn read_with_reviews(forge: Reader<'_>, route: Route) -> Result<(Pull, Result<Page<Review>>)> {
    let reviews = route.clone().at("reviews");
    let (pull, first) =
        futures_util::join!(forge.get::<Pull>(route), forge.page(reviews.clone(), Paging::new(1, MAX_LIMIT)));
    let mut pull = pull?;
    // The server's list also holds those who have given a verdict, asked or not.
    if let Some(listed) = pull.requested_reviewers.as_mut().filter(|listed| !listed.is_empty()) {
        let first = first.as_ref().map_err(Clone::clone)?;
        let all = when(first.has_more != Some(false), forge.all(reviews)).await?;
        listed.retain(|person| is_awaited(all.as_ref().unwrap_or(&first.items), &person.login));
    }
    Ok((pull, first))
}

/// Whether the user has been asked for a review, and has given no verdict since.
fn is_awaited(reviews: &[Review], login: &str) -> bool {
    let theirs = reviews.iter().filter(|review| includes(review.user.as_slice(), login));
    let standing = theirs.filter(|review| !matches!(&*review.state, "COMMENT" | "PENDING"));
    standing.max_by_key(|review| review.id).is_some_and(|review| review.state == "REQUEST_REVIEW")
}

/// List pull requests, newest first, without bodies.
#[derive(Deserialize, JsonSchema)]
struct ListPullRequests {
    #[serde(flatten)]
    repo: Repo,
    /// Default open
    #[serde(default)]
    state: StateFilter,
    /// Target branch
    base: Option<BranchName>,
    /// Source branch, or owner:branch
    head: Option<Head>,
    #[serde(flatten)]
    paging: Paging,
}

impl ReadTool for ListPullRequests {
    const SPEC: Spec = Spec::new("list_pull_requests", Toolset::Core, &[READ_REPOSITORY]);
    type Output = Page<Pull>;

    fn route(&self) -> Route {
        self.repo.at("pulls").query("state", self.state)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<Pull>> {
        let (base, head, mut route) = (self.base.as_deref(), self.head.as_ref(), self.route());
        if base.is_none() && head.is_none() {
            return Ok(forge.page(route, self.paging).await?.map(Pull::summary));
        }
        // The server's own filters only shorten the scan.
        let server = forge.server().await?;
        if server.is_gitea() {
            route = route.query_given("base_branch", base);
        } else if server.is_forgejo_from(BRANCH_FILTERS_FROM) {
            route = route.query_given("base", base).query_given("head", head.map(Head::branch));
        }
        let passes = |pull: &Pull| {
            base.is_none_or(|base| pull.base.reference == base)
                && head.is_none_or(|head| comes_from(pull, head))
        };
        Ok(forge.filtered_page(route, self.paging, passes).await?.map(Pull::summary))
    }
}

/// Get a pull request with its body and head SHA, and optionally its files, comments and reviews.
#[derive(Deserialize, JsonSchema)]
struct GetPullRequest {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
    #[serde(default)]
    include: Vec<PullPart>,
    /// body_next_offset of a cut body
    body_offset: Option<usize>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum PullPart {
    Files,
    Comments,
    Reviews,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct PullDetail {
    #[serde(flatten)]
    pull: Partial<Pull>,
    files: Option<Page<ChangedFile>>,
    comments: Option<Window<Comment>>,
    reviews: Option<Page<Partial<Review>>>,
}

impl ReadTool for GetPullRequest {
    const SPEC: Spec = Spec::new("get_pull_request", Toolset::Core, &[READ_REPOSITORY]);
    type Output = PullDetail;

    fn route(&self) -> Route {
        self.repo.pull(self.index)
    }

    async fn run(&self, forge: Reader<'_>) -> Result<PullDetail> {
        let (wants, first) = (|part| self.include.contains(&part), Paging::new(1, MAX_LIMIT));
        let (read, files, comments) = futures_util::join!(
            read_with_reviews(forge, self.route()),
            when(wants(PullPart::Files), forge.page(self.route().at("files"), first)),
            when(wants(PullPart::Comments), first_comments(forge, &self.repo, self.index)),
        );
        let (pull, reviews) = read?;
        let reviews = wants(PullPart::Reviews).then_some(reviews).transpose();
        Ok(PullDetail {
            pull: Partial::from_offset(
                forge,
                pull,
                |pull| pull.body.get_or_insert_default(),
                self.body_offset,
            )?,
            files: files?,
            comments: forge.optional("the comments", comments)?.flatten(),
            reviews: reviews?.map(|reviews| shortened(forge, reviews, DEFAULT_BODY_CHARS)),
        })
    }
}

/// List the files that a pull request changes, with line counts.
#[derive(Deserialize, JsonSchema)]
struct ListPullRequestFiles {
    #[serde(flatten)]
    repo: Repo,
    /// Pull request number
    index: Id,
    #[serde(flatten)]
    paging: Paging,
}

impl ReadTool for ListPullRequestFiles {
    const SPEC: Spec = Spec::new("list_pull_request_files", Toolset::Core, &[READ_REPOSITORY]);
    type Output = Page<ChangedFile>;

    fn route(&self) -> Route {
        self.repo.pull(self.index).at("files")
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Page<ChangedFile>> {
        forge.page(self.route(), self.paging).await
    }
}
