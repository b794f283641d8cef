//! The speed benchmarks. `benches/run` builds the release program and starts this; `docs/performance.md` has the method.

// A panic is how a benchmark fails.
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod inputs;
mod layout;
mod meter;
mod peer;
mod process;
mod replay;
mod report;
mod session;
#[allow(dead_code, unused_imports, unused_macros, reason = "the tests use the rest")]
#[path = "../../tests/support/mod.rs"]
mod support;
mod tour;
mod upstream;
#[allow(dead_code, reason = "its processor time is too coarse for one call")]
#[path = "../usage/mod.rs"]
mod usage;

use inputs::Inputs;

#[tokio::main]
async fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["peer", peer] => peer::compare(&support::program(), peer, &mut Inputs::fresh()).await,
        ["layout"] => layout::write(&support::program(), &mut Inputs::fresh()).await,
        ["train"] => session::train(&support::program(), &mut Inputs::fresh()).await,
        ["tools"] => report::every_tool(&support::program(), &mut Inputs::fresh()).await,
        _ => println!("Run benches/run."),
    }
}
