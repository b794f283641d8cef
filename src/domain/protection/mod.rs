//! Branch protection: what a rule is, what a change does to it, and whether that relaxes it.

mod change;
mod overlap;
mod relax;
mod rule;

pub use change::Change;
pub use overlap::may_overlap;
pub use relax::{relaxed_by_create, relaxed_by_edit, relaxes};
pub use rule::Rule;
