//! The `planning` toolset: labels, milestones and dependencies between issues.

pub mod dependencies;
mod labels;
mod milestones;

use super::prelude::*;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::write::<labels::CreateLabel>(),
        Entry::write::<labels::UpdateLabel>(),
        Entry::write::<labels::DeleteLabel>(),
        Entry::write::<milestones::CreateMilestone>(),
        Entry::write::<milestones::UpdateMilestone>(),
        Entry::write::<milestones::DeleteMilestone>(),
        Entry::read::<dependencies::ListIssueDependencies>(),
        Entry::write::<dependencies::UpdateIssueDependencies>(),
    ]
}

/// The server allows two labels or milestones of one name, and then neither can be chosen by it.
fn require_unused<'a>(
    what: &str,
    name: &str,
    mut others: impl Iterator<Item = (u64, &'a String)>,
) -> Result<()> {
    match others.find(|(_, other)| other.to_lowercase() == name.to_lowercase()) {
        Some((id, other)) => {
            Err(Reason::Conflict.because(format!("A {what} named {other:?} already exists.")).with("id", id))
        }
        None => Ok(()),
    }
}
