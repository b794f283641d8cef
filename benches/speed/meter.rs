//! Calls tools of the release program through one interface, and records what each call cost.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::Signal;
use vbcdx_forgejo::domain::{catalog, policy};

use crate::process::{self, StdioServer, cpu_of};
use crate::support::git_host::GitHost;
use crate::support::host::write_private;
use crate::support::server::{Server, reply};
use crate::support::*;
use crate::upstream::Upstream;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interface {
    Stdio,
    Http,
    Cli,
    /// Stdio, with 50 ms before each upstream reply.
    Distant,
}

pub struct Sample {
    pub cpu: Duration,
    pub requests: usize,
    pub round_trips: usize,
    pub text_bytes: usize,
}

pub type Samples = BTreeMap<String, Vec<Sample>>;

enum Link {
    Stdio(StdioServer),
    Http(Box<Server>),
    Cli,
}

pub struct Meter {
    pub w: World,
    pub samples: Samples,
    program: String,
    settings: Vec<(String, String)>,
    link: Link,
    upstream: Arc<Upstream>,
    git: Option<Arc<GitHost>>,
}

impl Meter {
    /// With `git`, the world is already on loopback, and git's own requests are the ones counted.
    pub async fn new(program: &str, interface: Interface, w: &World, git: Option<Arc<GitHost>>) -> Self {
        let delay = Duration::from_millis(if interface == Interface::Distant { 50 } else { 0 });
        let upstream = Upstream::new(Arc::new(w.fake().clone()), delay);
        let url =
            if git.is_some() { w.setting("URL").to_owned() } else { loopback::mount(upstream.clone()).await };
        let file = write_private(w.scratch(), w.admin.credential_file());
        let mut settings = vec![("URL", url), ("CREDENTIAL_FILE", file), ("SETTLE_MS", "0".to_owned())];
        let copied = ["WRITES", "TOOLSETS", "STATE_DIR"].into_iter().chain(git.as_ref().map(|_| "WORKSPACE"));
        settings.extend(copied.map(|name| (name, w.setting(name).to_owned())));
        let settings =
            settings.into_iter().map(|(name, value)| (format!("VBCDX_FORGEJO_{name}"), value)).collect();
        let (w, program) = (w.by(&w.admin), program.to_owned());
        let mut meter =
            Self { w, samples: Samples::new(), program, settings, link: Link::Cli, upstream, git };
        meter.link = match interface {
            Interface::Stdio | Interface::Distant => {
                Link::Stdio(StdioServer::start(&mut meter.command("mcp")))
            }
            Interface::Http => {
                let mut serve = tokio::process::Command::from(meter.command("serve"));
                serve.kill_on_drop(true);
                Link::Http(Box::new(Server::start(serve).await))
            }
            Interface::Cli => Link::Cli,
        };
        meter
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(&self.program);
        command
            .arg(name)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .envs(self.settings.clone());
        command
    }

    /// Makes a call that must succeed, and gives its data. `owner`, `repo` and `confirm` are filled in.
    pub async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let entry = catalog::find(tool).unwrap_or_else(|| panic!("no tool {tool}"));
        let mut arguments = arguments.as_object().unwrap().clone();
        for (name, value) in [("owner", &self.w.org), ("repo", &self.w.repo)] {
            if entry.input().get("properties").is_some_and(|known| known.get(name).is_some()) {
                arguments.entry(name).or_insert_with(|| json!(value));
            }
        }
        if let Some(template) = entry.spec.confirmation {
            arguments.insert("confirm".into(), policy::confirmation_phrase(template, &arguments).into());
        }
        self.requests();
        let (mut result, cpu) = self.send(tool, entry.spec.toolset.name(), arguments.into()).await;
        let (requests, round_trips) = self.requests();
        let text_bytes = result["content"][0]["text"].as_str().map_or(0, str::len);
        assert!(result["structuredContent"].get("data").is_some(), "{tool} gave {result}");
        self.samples.entry(tool.to_owned()).or_default().push(Sample {
            cpu,
            requests,
            round_trips,
            text_bytes,
        });
        result["structuredContent"]["data"].take()
    }

    /// Stops `serve` as an operator would, so that it can write its profile.
    pub async fn finish(&mut self) -> Samples {
        if let Link::Http(server) = &mut self.link {
            server.process.signal(Signal::SIGTERM);
            server.process.exit().await;
        }
        std::mem::take(&mut self.samples)
    }

    fn requests(&self) -> (usize, usize) {
        let of_git = self.git.as_ref().map(|host| std::mem::take(&mut *host.requests.lock().unwrap()).len());
        of_git.map_or_else(|| self.upstream.take(), |count| (count, count))
    }

    async fn send(&mut self, tool: &str, toolset: &str, arguments: Value) -> (Value, Duration) {
        match &mut self.link {
            Link::Stdio(server) => {
                let before = cpu_of(server.id());
                let result = server.ask("tools/call", &json!({"name": tool, "arguments": arguments}));
                (result, cpu_of(server.id()).saturating_sub(before))
            }
            Link::Http(server) => {
                let (call, user, before) =
                    (server.call(tool, arguments), &self.w.admin, cpu_of(server.process.id()));
                let call = match toolset {
                    "boards" => call.basic_auth(&user.login, Some(&user.password)),
                    _ => call.bearer_auth(&user.token),
                };
                (reply(call).await["result"].take(), cpu_of(server.process.id()).saturating_sub(before))
            }
            Link::Cli => {
                let flags = arguments.as_object().unwrap().iter().map(|(name, value)| {
                    format!("--{name}={}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
                });
                let (output, cpu) = process::run(self.command("call").args([tool, "--json"]).args(flags));
                (
                    json!({"structuredContent": serde_json::from_str::<Value>(&output).unwrap_or(output.into())}),
                    cpu,
                )
            }
        }
    }
}
