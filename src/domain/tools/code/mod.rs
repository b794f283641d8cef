//! The `code` toolset: browsing, searching and changing a repository without a checkout.

mod archive;
mod branches;
mod changes;
mod commit;
mod entries;
mod forks;
pub mod history;
pub mod refs;
mod search;
mod tree;

use super::prelude::Entry;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::read::<tree::ListTree>(),
        Entry::read::<search::SearchCode>(),
        Entry::read::<history::ListCommits>(),
        Entry::read::<history::GetCommit>(),
        Entry::write::<commit::CommitFiles>(),
        Entry::write::<branches::CreateBranch>(),
        Entry::write::<branches::DeleteBranch>(),
        Entry::write::<forks::ForkRepository>(),
        Entry::write::<forks::CreatePersonalRepository>(),
    ]
}
