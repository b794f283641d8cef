//! The `inbox` toolset: what concerns the caller, across repositories.

mod notifications;
mod search;

use super::prelude::Entry;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::read::<search::ListMyWork>(),
        Entry::read::<search::SearchIssues>(),
        Entry::read::<notifications::ListNotifications>(),
        Entry::write::<notifications::MarkNotifications>(),
    ]
}
