//! Whether a commit's checks have passed. One verdict serves waits, watches and merge readiness.

mod arguments;
mod gather;
mod polling;
mod subject;
mod verdict;

use std::time::Duration;

pub use arguments::{Expect, PullOrRef};
pub use gather::{gather, runs_of_commit};
pub use polling::{Patience, Poll, SharedPolls};
pub use subject::{Head, Subject};
pub use verdict::{Assessment, Check, Demands, Observation, State, job_address, matcher};

pub const MAY_GROW: &str =
    "Nothing says which checks to expect, so later jobs may still appear: name them in `expect`.";

/// How often checks are read, and how long they must be quiet to count as a success.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub poll: Duration,
    pub settle: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        Self { poll: Duration::from_secs(3), settle: Duration::from_secs(15) }
    }
}

impl Pace {
    /// Backs off to ten times `poll`, so that news is never later than a tenth of the time already waited.
    pub fn pause_after(self, waited: Duration) -> Duration {
        (waited / 10).clamp(self.poll, self.poll * 10)
    }
}
