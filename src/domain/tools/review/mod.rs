//! The `review` toolset: what stands between a pull request and its merge.

pub mod behind;
pub mod blockers;
pub mod readiness;
mod threads;
mod upkeep;

use super::prelude::Entry;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::read::<readiness::GetMergeReadiness>(),
        Entry::read::<threads::ListReviewThreads>(),
        Entry::write::<threads::CreateReviewReply>(),
        Entry::write::<upkeep::UpdatePullRequestBranch>(),
        Entry::write::<upkeep::DismissReview>(),
    ]
}
