//! What a line of a log says about a failure.

use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};

use self::Weight::{Certain, Exit, Likely, Possible, StepPassed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// A word that passing jobs print too.
    Possible,
    Likely,
    /// A compiler's or a test runner's own report.
    Certain,
    /// The runner says that a step failed.
    Exit,
    /// The runner says that a step passed, so nothing above was the cause.
    StepPassed,
}

#[derive(Clone, Copy)]
pub struct Sign {
    pub weight: Weight,
    /// How many of the lines around it explain it.
    pub before: usize,
    pub after: usize,
}

pub const MOST_BEFORE: usize = 6;

/// The first that matches counts.
const SIGNS: &[(Weight, usize, usize, &str)] = &[
    // The runner
    (StepPassed, 0, 0, r"^[^a-zA-Z]*Success - (Main|Pre) "),
    (
        Exit,
        MOST_BEFORE,
        0,
        r"^[^a-zA-Z]*Failure - (Main|Pre) |exitcode '\d+': failure|Process completed with exit code [1-9]",
    ),
    (Exit, MOST_BEFORE, 0, r"exit with `FAILURE`|this step has been cancelled|context deadline exceeded$"),
    (Certain, 1, 2, r"^[^a-zA-Z]*(::error[ :]|##\[error\])"),
    // cargo
    (
        Likely,
        0,
        0,
        r"^error: (could not compile|test failed|aborting due to)|^test .* \.\.\. FAILED$|^test result: FAILED",
    ),
    (Certain, 0, 9, r"^error(\[E\d+\])?: "),
    (Certain, 1, 5, r"^thread '.*' .*(panicked at|has overflowed)"),
    // go
    (Certain, 3, 7, r"^\s*--- FAIL: "),
    (Certain, 0, 9, r"^(panic|fatal error): |^WARNING: DATA RACE"),
    (Certain, 1, 4, r"^(vet: )?\S+\.go:\d+:\d+: "),
    (Likely, 0, 0, r"^FAIL\s"),
    // pytest and Python
    (Certain, 3, 7, r"^E {3}"),
    (Certain, 0, 4, r"^(FAILED|ERROR) \S+\.py"),
    (Certain, 4, 5, r"^\s*(\w+\.)*[A-Z]\w*(Error|Exception)( \[\w+\])?: "),
    // npm, and the test runners and compilers behind it
    (Certain, 0, 10, r"^\s*(?u:●) \S+ |^\s*not ok \d+"),
    (Certain, 0, 3, r"\berror TS\d+: |^\s+\d+:\d+\s+error\s"),
    (Likely, 2, 7, r"^npm (ERR!|error) |ELIFECYCLE|ERR_PNPM_"),
    // Other compilers, and the shell
    (Certain, 1, 4, r"^\S+:\d+(:\d+)?: (fatal )?error\b"),
    (Certain, 2, 1, r": (command )?not found$|: unbound variable$|: syntax error|^Segmentation fault"),
    (Likely, 3, 3, r"^\s*(fatal|Error|ERROR|E): |^make(\[\d+\])?: \*\*\* |^curl: \(\d+\)|^Killed$"),
    (Likely, 2, 1, r": (No such file or directory|Permission denied|No space left on device)"),
    (Possible, 2, 3, r"(^|[\s\[])(?i:error|failed|failure|fatal)([\s\]:!]|$)"),
];

pub fn sign_of(line: &[u8]) -> Option<Sign> {
    static PATTERNS: LazyLock<Option<RegexSet>> =
        LazyLock::new(|| RegexSetBuilder::new(SIGNS.iter().map(|sign| sign.3)).unicode(false).build().ok());
    let patterns = PATTERNS.as_ref().filter(|patterns| patterns.is_match(line))?;
    let &(weight, before, after, _) = SIGNS.get(patterns.matches(line).into_iter().next()?)?;
    Some(Sign { weight, before, after })
}
