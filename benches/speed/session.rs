//! An ordinary session, from which the linker and the compiler learn what runs most.

use std::process::Command;

use crate::inputs::Inputs;
use crate::meter::Interface;
use crate::process::StdioServer;
use crate::support::host::write_private;
use crate::support::*;
use crate::tour;

const TRAINING_ROUNDS: usize = 200;
/// Enough calls at once for the other cores to take some.
const CROWD: usize = 32;

pub struct Session {
    pub w: World,
    credential_file: String,
}

impl Session {
    pub async fn new(inputs: &mut Inputs) -> Self {
        let w = World::on_loopback().await;
        let label = w.label("bug").await;
        for _ in 0..10 {
            w.issue_with(json!({"title": inputs.words(5), "body": inputs.prose(600), "labels": [label]}))
                .await;
        }
        w.commit("main", &[("README.md", inputs.code(8000))]).await;
        Self { credential_file: write_private(w.scratch(), w.writer.credential_file()), w }
    }

    pub fn configure(&self, mut command: Command) -> Command {
        let settings =
            [("URL", self.w.setting("URL")), ("CREDENTIAL_FILE", &self.credential_file), ("WRITES", "write")];
        command.envs(settings.map(|(name, value)| (format!("VBCDX_FORGEJO_{name}"), value)));
        command
    }

    /// Starts the server, lists its tools, reads and comments `rounds` times, and then reads in a crowd.
    pub fn run(&self, command: Command, rounds: usize) {
        let mut server = StdioServer::start(&mut self.configure(command));
        server.ask("tools/list", &json!({}));
        let round = [
            ("list_issues", json!({})),
            ("get_issue", json!({"index": 1, "include": ["comments"]})),
            ("get_file", json!({"path": "README.md"})),
            ("create_comment", json!({"index": 2, "body": "Fixed."})),
        ];
        for (tool, mut arguments) in std::iter::repeat_n(round, rounds).flatten() {
            (arguments["owner"], arguments["repo"]) = (json!(self.w.org), json!(self.w.repo));
            let result = server.ask("tools/call", &json!({"name": tool, "arguments": arguments}));
            assert!(result["isError"] == false, "{tool} gave {result}");
        }
        let arguments = json!({"owner": self.w.org, "repo": self.w.repo, "index": 1});
        let call = json!({"name": "get_issue", "arguments": arguments}).to_string();
        for _ in 0..rounds.div_ceil(CROWD) {
            (0..CROWD).for_each(|_| server.send("tools/call", &call));
            for _ in 0..CROWD {
                let reply: Value = serde_json::from_slice(server.receive()).unwrap();
                assert!(reply["result"]["isError"] == false, "a call in the crowd gave {reply}");
            }
        }
    }
}

/// Runs every tool through every interface, since what never ran is compiled as if it were rare, and then long sessions.
pub async fn train(program: &str, inputs: &mut Inputs) {
    for interface in [Interface::Stdio, Interface::Http, Interface::Cli] {
        tour::run(program, interface, 1, inputs).await;
    }
    for output in ["text", "both"] {
        let mut command = Command::new(program);
        command.env("VBCDX_FORGEJO_OUTPUT", output);
        Session::new(inputs).await.run(command, TRAINING_ROUNDS);
    }
}
