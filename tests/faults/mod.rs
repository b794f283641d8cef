//! What a call reports when the server or the network misbehaves.

mod board_cases;
mod ci_cases;
mod connections;
mod core_cases;
mod git;
mod git_sweep;
mod large_archive;
mod lost_replies;
mod maintainer_cases;
mod protection_cases;
mod round_trips;
pub mod sockets;
mod sweep;
mod upstream;
mod wire;

use crate::support::{every_tool, sources, string};

#[test]
fn every_writing_tool_has_a_sweep_case() {
    let cases = sources::squeezed("tests/faults");
    let tools = every_tool();
    let writing = tools.as_array().unwrap().iter().filter(|tool| tool["effect"] != "read");
    let missing: Vec<_> = writing
        .map(|tool| string(&tool["name"]))
        .filter(|name| !cases.contains(&format!("Case::new(\"{name}\",")))
        .collect();
    assert!(missing.is_empty(), "no `Case::new` under tests/faults for {missing:?}");
}
