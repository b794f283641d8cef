//! The tools, a file per area. `docs/architecture.md` shows how to add one.

mod boards;
mod candidates;
mod ci_failures;
mod code;
mod color;
mod comments;
mod deletion;
mod descriptions;
mod diffs;
mod files;
mod git;
mod inbox;
mod issue_edits;
mod issue_fields;
mod issues;
mod job_logs;
mod labels;
mod lookup;
mod merges;
mod planning;
mod protection_fields;
mod protections;
mod pull_edits;
mod pulls;
mod releases;
mod repositories;
mod reruns;
mod review;
mod review_posts;
mod reviews;
mod run_control;
mod runs;
mod statuses;
mod watches;

use super::tool::Entry;

pub const AREAS: &[fn() -> Vec<Entry>] = &[
    repositories::tools,
    files::tools,
    issues::tools,
    issue_edits::tools,
    comments::tools,
    labels::tools,
    pulls::tools,
    diffs::tools,
    pull_edits::tools,
    reviews::tools,
    review_posts::tools,
    merges::tools,
    statuses::tools,
    runs::tools,
    run_control::tools,
    protections::tools,
    boards::tools,
    watches::tools,
    ci_failures::tools,
    job_logs::tools,
    reruns::tools,
    git::tools,
    review::tools,
    code::tools,
    inbox::tools,
    releases::tools,
    planning::tools,
];

/// What nearly every tool needs.
mod prelude {
    pub use futures_util::future::{OptionFuture, try_join_all};
    pub use futures_util::try_join;
    pub use schemars::JsonSchema;
    pub use serde::de::IgnoredAny;
    pub use serde::{Deserialize, Serialize};
    pub use serde_json::json;
    pub use serde_with::skip_serializing_none;

    pub(crate) use crate::domain::arguments::text_argument;
    pub use crate::domain::arguments::*;
    pub use crate::domain::catalog::Toolset;
    pub use crate::domain::engine::{Mutation, Reader, Verdict, Verified, Writer};
    pub use crate::domain::failure::{Reason, Result};
    pub use crate::domain::forgejo::Route;
    pub use crate::domain::forgejo::model::*;
    pub use crate::domain::page::{MAX_LIMIT, Page, Paging, Window, Windowing};
    pub use crate::domain::text::{Partial, nearest};
    pub use crate::domain::tool::{Entry, ReadTool, Spec, WriteTool};

    pub const READ_ISSUE: &str = "read:issue";
    pub const WRITE_ISSUE: &str = "write:issue";
    pub const READ_REPOSITORY: &str = "read:repository";
    pub const WRITE_REPOSITORY: &str = "write:repository";

    /// Whether a field that may be absent holds `wanted`. Absent counts as empty.
    pub fn is(field: &Option<String>, wanted: &str) -> bool {
        field.as_deref().unwrap_or_default() == wanted
    }

    /// Runs a read only if it is wanted, in a form that `try_join!` takes.
    pub async fn when<T>(wanted: bool, read: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        OptionFuture::from(wanted.then_some(read)).await.transpose()
    }
}
