//! What the operator decided, as the engine needs it.

use std::time::Duration;

use super::catalog::Toolsets;
use super::checks::Pace;
use super::policy::{RepoPatterns, Writes};

#[derive(Clone, Debug)]
pub struct Config {
    pub writes: Writes,
    /// `None` allows every repository.
    pub write_repos: Option<RepoPatterns>,
    pub toolsets: Toolsets,
    /// One deadline for a whole call.
    pub timeout: Duration,
    pub max_result_bytes: usize,
    /// Whether results carry the envelope beside their text.
    pub structured: bool,
    pub pace: Pace,
    /// Names a bad or missing setting. Discovery still works, and calls are refused with it.
    pub problem: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            writes: Writes::Off,
            write_repos: None,
            toolsets: Toolsets::default(),
            timeout: Duration::from_secs(30),
            max_result_bytes: 40_960,
            structured: true,
            pace: Pace::default(),
            problem: None,
        }
    }
}
