//! What each tool promises, checked on every backend.

mod actions;
mod arguments;
mod boards;
mod code_reading;
mod code_writing;
mod comments;
mod day;
mod files;
mod gate;
mod git;
mod git_delivery;
mod git_guards;
mod identity;
mod inbox;
mod issue_edits;
mod issues;
mod merges;
mod nearby_inputs;
mod nearby_writes;
mod paging;
mod people;
mod planning;
mod protection;
mod protection_edits;
mod pulls;
mod readiness;
mod ref_names;
mod releases;
mod repositories;
mod review_threads;
mod reviews;
mod statuses;
mod text;

use crate::support::{every_tool, sources, string};

#[test]
fn every_tool_succeeds_in_some_scenario() {
    let scenarios = sources::squeezed("tests");
    let succeeds = |name: &String| {
        ["ok", "accepted"].iter().any(|how| scenarios.contains(&format!(".{how}(\"{name}\",")))
    };
    let tools = every_tool();
    let missing: Vec<_> = tools
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| string(&tool["name"]))
        .filter(|name| !succeeds(name))
        .collect();
    assert!(missing.is_empty(), "no scenario calls `w.ok` or `w.accepted` with {missing:?}");
}
