//! Awkward transport and network cases, through the built binary with `FORGE_BIN` behind it.

mod echoes;
mod end_of_input;
mod slow_and_large;
mod users;

use crate::support::*;

/// Declares each `async fn name(w: World)` as a test of `mcp` on the real server. The world's tap is a
/// proxy on loopback between the two.
macro_rules! behind_a_proxy {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[tokio::test]
            #[cfg_attr(not(real_forge), ignore = "needs FORGE_BIN")]
            async fn real() {
                super::$name($crate::real_server::proxied().await).await;
            }
        }
    )+};
}
use behind_a_proxy;

async fn proxied() -> World {
    let w = World::new(Backend::Real, Via::Stdio).await;
    w.with("URL", loopback::mount(w.tap.clone()).await)
}

fn in_repository(w: &World, mut arguments: Value) -> Value {
    (arguments["owner"], arguments["repo"]) = (json!(w.org), json!(w.repo));
    arguments
}
