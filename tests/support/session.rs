//! The one seam between a scenario and the product: how a call travels.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use vbcdx_forgejo::adapters::credentials::Fixed;
use vbcdx_forgejo::adapters::fake::{Fake, Version};
use vbcdx_forgejo::adapters::forgejo::throttle::Throttled;
use vbcdx_forgejo::app::wiring;
use vbcdx_forgejo::ports::credentials::{Auth, Credential};
use vbcdx_forgejo::ports::forgejo::{ForgejoApi, Request, Response, SendError};
use vbcdx_forgejo::ports::transport::{Call, JsonObject, ToolService};

use super::answer::Answer;
use super::host::{Host, binary, write_private};
use super::server::{Server, reply};
use super::world::{User, World, read_settings};

#[derive(Clone, Copy)]
pub enum Via {
    /// The service, in this process.
    Library,
    /// The built binary's `mcp` command, with a credential file on each call.
    Stdio,
    /// The built binary's `serve` command, with an `Authorization` header on each call.
    Http,
}

pub struct Session {
    link: Link,
    /// As `tools/list` gives them.
    tools: Arc<Value>,
}

enum Link {
    Library(Arc<dyn ToolService>),
    Stdio { host: Box<Mutex<Host>>, credential_file: String, secret: String },
    Http { server: Box<Server>, caller: User },
}

struct Shared(Arc<dyn ForgejoApi>);

#[async_trait]
impl ForgejoApi for Shared {
    async fn send(&self, request: Request, auth: &Auth) -> Result<Response, SendError> {
        self.0.send(request, auth).await
    }
}

impl Session {
    pub async fn open(world: &World, via: Via) -> Self {
        match via {
            Via::Library => {
                let credentials = Arc::new(Fixed(world.caller.credential()));
                let (settings, mut api) = (world.read_settings(), world.tap.clone() as Arc<dyn ForgejoApi>);
                // The cap belongs to the HTTP client, which the tap stands in for.
                if world.settings.contains_key("MAX_CONCURRENCY") {
                    api = Arc::new(Throttled::new(Shared(api), settings.max_concurrency, None));
                }
                let service = wiring::service(&settings, api, credentials);
                Self { link: Link::Library(service), tools: every_tool() }
            }
            Via::Stdio => {
                let mut host = Host::ready(binary(&["mcp"], &world.settings)).await;
                let tools = Arc::new(host.request("tools/list", json!({})).await["result"]["tools"].take());
                let credential_file = write_private(world.scratch(), world.caller.credential_file());
                let secret = world.caller.token.clone();
                Self {
                    link: Link::Stdio { host: Box::new(Mutex::new(host)), credential_file, secret },
                    tools,
                }
            }
            Via::Http => {
                let server = Box::new(Server::start(binary(&["serve"], &world.settings)).await);
                let tools =
                    Arc::new(reply(server.request("tools/list", json!({}))).await["result"]["tools"].take());
                Self { link: Link::Http { server, caller: world.caller.clone() }, tools }
            }
        }
    }

    pub async fn call(&self, tool: &str, mut arguments: JsonObject) -> Answer {
        match &self.link {
            Link::Library(service) => {
                let reply = service.call(Call::unattended(tool, arguments)).await.expect("a known tool");
                Answer::new(
                    tool,
                    reply.structured.expect("an envelope"),
                    reply.text,
                    reply.outcome.is_error(),
                )
            }
            Link::Stdio { host, credential_file, secret } => {
                if self.takes(tool, "credential_file") {
                    arguments.entry("credential_file").or_insert_with(|| json!(credential_file));
                }
                let mut host = host.lock().await;
                let answer = host.call(tool, arguments.into()).await;
                assert!(secret.is_empty() || !host.log().contains(secret), "the token is in the log");
                answer
            }
            Link::Http { server, caller } => {
                let call = server.call(tool, arguments.into());
                // A header holds one credential, and the boards sign in with a password.
                let is_basic = caller.token.is_empty() || (is_of_boards(tool) && !caller.password.is_empty());
                let call = match is_basic {
                    true => call.basic_auth(&caller.login, Some(&caller.password)),
                    false => call.bearer_auth(&caller.token),
                };
                let answer = Answer::from_mcp(tool, &reply(call).await["result"]);
                assert!(is_basic || !server.process.log().contains(&caller.token), "the token is in the log");
                answer
            }
        }
    }

    /// Whether the tool has this argument. A tool that is off is taken to have it.
    pub fn takes(&self, tool: &str, argument: &str) -> bool {
        self.tool(tool).is_none_or(|listed| listed["inputSchema"]["properties"].get(argument).is_some())
    }

    pub fn output_schema(&self, tool: &str) -> Option<&Value> {
        self.tool(tool).map(|listed| &listed["outputSchema"])
    }

    fn tool(&self, name: &str) -> Option<&Value> {
        self.tools.as_array()?.iter().find(|tool| tool["name"] == name)
    }
}

fn is_of_boards(name: &str) -> bool {
    every_tool().as_array().unwrap().iter().any(|tool| tool["name"] == name && tool["toolset"] == "boards")
}

/// The catalogue with every toolset on. Made once, since the sweep starts thousands of services.
pub fn every_tool() -> Arc<Value> {
    static TOOLS: LazyLock<Arc<Value>> = LazyLock::new(|| {
        let settings = read_settings(&[("TOOLSETS".to_owned(), "all".to_owned())].into());
        let nobody = Fixed(Credential { first: Auth::Anonymous, fallback: None });
        let service = wiring::service(&settings, Arc::new(Fake::new(Version::V17)), Arc::new(nobody));
        let listed = service.tools().into_iter().map(|tool| {
            json!({
                "name": tool.name,
                "toolset": tool.toolset,
                "effect": tool.effect,
                "scopes": tool.required_permissions,
                "inputSchema": tool.input_schema,
                "outputSchema": tool.output_schema,
            })
        });
        Arc::new(listed.collect())
    });
    TOOLS.clone()
}
