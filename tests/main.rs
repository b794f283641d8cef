//! The one test binary. `docs/testing.md` is the map.

// A panic is how a test fails, in its helpers too.
#![allow(clippy::expect_used, clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod architecture;
mod arguments;
mod catalog;
mod ci;
mod contract;
mod engine;
mod faults;
#[cfg(target_os = "linux")]
mod limits;
mod packaging;
mod properties;
mod real_server;
mod serve;
mod soak;
mod support;
mod swagger;
mod transports;
