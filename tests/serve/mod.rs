//! The network service, as its clients, its operator and its collector see it.

mod access;
mod bounds;
mod isolation;
mod progress;
mod protocol;
mod resources;
mod shutdown;
mod telemetry;
mod tls;

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::RequestBuilder;
use tokio::sync::Semaphore;
use vbcdx_forgejo::ports::credentials::Auth;
use vbcdx_forgejo::ports::forgejo::{ForgejoApi, Request, Response, SendError};

use crate::support::host::binary;
use crate::support::server::Server;
use crate::support::tap::Tap;
use crate::support::*;

type Pairs<'a> = &'a [(&'a str, &'a str)];

async fn demo(settings: Pairs<'_>) -> Server {
    Server::start(binary(&["serve", "--demo"], settings.iter().copied())).await
}

/// A fake instance that applies each write, and then holds its reply until it is released.
struct Slow {
    world: World,
    url: String,
    gate: Arc<Gate>,
}

struct Gate {
    instance: Arc<Tap>,
    applied: Semaphore,
    released: Semaphore,
}

impl Slow {
    async fn start() -> Self {
        let world = World::new(Backend::Fake(Version::V17), Via::Library).await;
        let gate =
            Gate { instance: world.tap.clone(), applied: Semaphore::new(0), released: Semaphore::new(0) };
        let gate = Arc::new(gate);
        Self { url: loopback::mount(gate.clone()).await, world, gate }
    }

    async fn serve(&self, settings: Pairs<'_>) -> Server {
        let basics = [("URL", self.url.as_str()), ("WRITES", "write")];
        Server::start(binary(&["serve"], basics.iter().chain(settings).copied())).await
    }

    fn create_issue(&self, server: &Server) -> RequestBuilder {
        let arguments = json!({"owner": self.world.org, "repo": self.world.repo, "title": "A private title"});
        server.call("create_issue", arguments).bearer_auth(&self.world.writer.token)
    }

    async fn a_write_is_applied(&self) {
        eventually("a write", async || self.gate.applied.try_acquire().ok()).await.forget();
    }

    fn release(&self) {
        self.gate.released.close();
    }
}

#[async_trait]
impl ForgejoApi for Gate {
    async fn send(&self, request: Request, auth: &Auth) -> Result<Response, SendError> {
        let is_write = !request.method.is_safe();
        let response = self.instance.send(request, auth).await;
        if is_write {
            self.applied.add_permits(1);
            self.released.acquire().await.unwrap_err();
        }
        response
    }
}

/// The first line of the log that holds these words, once there is one.
async fn logged(server: &Server, words: &str) -> String {
    eventually(words, async || server.process.log().lines().find(|line| line.contains(words)).map(Into::into))
        .await
}

/// The status and the message of a request that is turned away.
async fn refusal(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    let body: Value = serde_json::from_slice(&response.bytes().await.unwrap()).unwrap();
    (status, string(&body["error"]["message"]))
}
