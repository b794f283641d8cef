//! The harness. `docs/testing.md` explains how to write a scenario.

pub mod answer;
pub mod board;
pub mod collector;
pub mod fault;
pub mod git_host;
pub mod host;
pub mod loopback;
mod program;
mod real_forge;
mod runner;
mod seed;
pub mod server;
mod session;
pub mod sources;
pub mod swagger;
pub mod tap;
mod two_factor;
pub mod workbench;
mod world;

use std::time::Duration;

pub use answer::{Answer, fits};
pub use fault::Fault;
pub use program::program;
pub use real_forge::{OwnServer, site_admin};
pub use seed::{Pull, json_request};
pub use serde_json::{Value, json};
pub use session::{Via, every_tool};
pub use vbcdx_forgejo::adapters::fake::Version;
pub use world::{Backend, User, World, http_api};

/// Declares each `async fn name(w: World)` as one test per backend.
///
/// `scenarios!(a, b)` runs everywhere, `scenarios!(fake: a, b)` leaves the real server out, and
/// `scenarios!([v16, v17]: a, b)` names the backends.
macro_rules! scenarios {
    (@test $name:ident v11) => { scenarios!(@fake $name v11 V11 Library); };
    (@test $name:ident v15) => { scenarios!(@fake $name v15 V15 Library); };
    (@test $name:ident v16) => { scenarios!(@fake $name v16 V16 Library); };
    (@test $name:ident v17) => { scenarios!(@fake $name v17 V17 Library); };
    (@test $name:ident stdio) => { scenarios!(@fake $name stdio V17 Stdio); };
    (@test $name:ident http) => { scenarios!(@fake $name http V17 Http); };
    (@test $name:ident real) => {
        #[tokio::test]
        #[cfg_attr(not(real_forge), ignore = "needs FORGE_BIN")]
        async fn real() {
            super::$name(World::new(Backend::Real, Via::Library).await).await;
        }
    };
    (@fake $name:ident $test:ident $version:ident $via:ident) => {
        #[tokio::test]
        async fn $test() {
            super::$name(World::new(Backend::Fake(Version::$version), Via::$via).await).await;
        }
    };
    (@module $name:ident [$($backend:ident),+]) => {
        mod $name {
            use $crate::support::*;
            $(scenarios!(@test $name $backend);)+
        }
    };
    (fake: $($name:ident),+ $(,)?) => { scenarios!([v11, v15, v16, v17, stdio, http]: $($name),+); };
    ($($name:ident),+ $(,)?) => { scenarios!([v11, v15, v16, v17, stdio, http, real]: $($name),+); };
    ($backends:tt: $($name:ident),+ $(,)?) => { $(scenarios!(@module $name $backends);)+ };
}
pub(crate) use scenarios;

/// Polls for something that a real server does in the background.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..1200 {
        if let Some(found) = look().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("gave up waiting for {what}");
}

pub fn sha256(text: &str) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(text))
}

/// The string inside a JSON value.
#[track_caller]
pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}")).to_owned()
}

/// The whole number inside a JSON value.
#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("not a number: {value}"))
}
