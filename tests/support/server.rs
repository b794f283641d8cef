//! The built binary's `serve` command on a free port, and a client for it.

use reqwest::{Client, RequestBuilder};
use rustls::pki_types::CertificateDer;
use serde_json::{Value, json};
use tokio::process::Command;
use vbcdx_forgejo::adapters::tls;

use super::answer::Answer;
use super::host::Host;

pub struct Server {
    pub process: Host,
    /// The scheme, the address and the port.
    pub base: String,
    pub client: Client,
}

impl Server {
    pub async fn start(mut command: Command) -> Self {
        command.env("VBCDX_FORGEJO_HTTP_PORT", "0");
        let process = Host::start(command);
        let base = super::eventually("serve to listen", async || {
            let log = process.log();
            assert!(!log.contains("error: "), "{log}");
            Some(log.split_once("listening on ")?.1.split_once("/mcp\n")?.0.to_owned())
        })
        .await;
        Self { process, base, client: client(&[]) }
    }

    pub fn address(&self) -> &str {
        self.base.split_once("://").unwrap().1
    }

    pub fn port(&self) -> &str {
        self.base.rsplit_once(':').unwrap().1
    }

    /// A POST with the headers that the protocol demands, and no body yet.
    pub fn post(&self) -> RequestBuilder {
        let request = self.client.post(format!("{}/mcp", self.base));
        request
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
    }

    pub fn request(&self, method: &str, params: Value) -> RequestBuilder {
        self.post().body(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string())
    }

    pub fn call(&self, tool: &str, arguments: Value) -> RequestBuilder {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }
}

/// Trusts these roots and no others.
pub fn client(roots: &[CertificateDer<'static>]) -> Client {
    tls::http_client("", roots).unwrap().no_proxy().build().unwrap()
}

/// The JSON-RPC reply to a request, which must come as plain JSON.
pub async fn reply(request: RequestBuilder) -> Value {
    let response = request.send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "application/json", "{response:?}");
    serde_json::from_slice(&response.bytes().await.unwrap()).unwrap()
}

pub async fn answer(call: RequestBuilder) -> Answer {
    Answer::from_mcp("the call", &reply(call).await["result"])
}
