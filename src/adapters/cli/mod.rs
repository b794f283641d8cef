//! `call`: one tool, run from a shell.

mod flags;
mod terminal;

use std::io;
use std::sync::Arc;

use async_trait::async_trait;

use self::flags::Invocation;
pub use self::flags::{summary, tool_command};
use self::terminal::Terminal;
pub use self::terminal::{inert, print, print_error};
use crate::adapters::signals;
use crate::ports::transport::{Call, Effect, JsonObject, Outcome, ToolService, Transport};

/// The exit status of a command line that cannot be understood.
pub const USAGE: u8 = 2;

pub struct CommandLine {
    words: Vec<String>,
}

impl CommandLine {
    /// `words` are what follows `call`: the tool's name and its flags.
    pub fn new(words: Vec<String>) -> Self {
        Self { words }
    }

    fn understand(mut self, service: &dyn ToolService) -> Result<(String, Invocation), clap::Error> {
        let Some(position) = self.words.iter().position(|word| !word.starts_with('-')) else {
            return Err(flags::without_tool(&service.tools(), &self.words));
        };
        let name = self.words.remove(position).replace('-', "_");
        let invocation = match service.tool(&name) {
            Some(tool) => flags::parse(&tool, &self.words)?,
            // The service knows whether the name is misspelt or its toolset is off, and runs neither.
            None => Invocation {
                arguments: JsonObject::new(),
                json: self.words.iter().any(|word| word == "--json"),
            },
        };
        Ok((name, invocation))
    }
}

#[async_trait]
impl Transport for CommandLine {
    async fn serve(self: Box<Self>, service: Arc<dyn ToolService>) -> io::Result<u8> {
        let (tool, Invocation { arguments, json }) = match self.understand(service.as_ref()) {
            Ok(understood) => understood,
            Err(error) => return Ok(explain(&error)),
        };
        let terminal = Arc::new(Terminal::new(signals::stop_requests()?));
        let answer =
            service.call(Call { tool, arguments, authorization: None, caller: terminal.clone() }).await;
        terminal.clear_progress();
        let reply = match answer {
            Ok(reply) => reply,
            Err(unknown) => {
                print_error(&unknown.message);
                return Ok(USAGE);
            }
        };
        let printed = match reply.structured.filter(|_| json) {
            Some(envelope) => print(&terminal::inert_json(&envelope)),
            None => print(&terminal::inert(&reply.text)),
        };
        // The status reports the call: a write that was made is not a failure because a disk is full.
        if let Err(error) = printed {
            print_error(&format!("The result could not be printed: {error}"));
            if reply.effect == Effect::Read {
                return Ok(1);
            }
        }
        Ok(status(reply.outcome))
    }
}

/// Prints help or a usage error, and gives its exit status.
pub fn explain(error: &clap::Error) -> u8 {
    let _ = error.print();
    if error.use_stderr() { USAGE } else { 0 }
}

fn status(outcome: Outcome) -> u8 {
    match outcome {
        Outcome::Ok | Outcome::Accepted => 0,
        Outcome::Refused | Outcome::Failed => 1,
        Outcome::Unverified | Outcome::Indeterminate => 3,
    }
}
