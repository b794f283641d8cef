//! Each stated limit, passed through the built binary under a memory cap.

mod general;
mod toolsets;

use tokio::process::Command;

use crate::support::host::Host;
use crate::support::*;

const CAP_KIB: usize = 64 * 1024;
const MIB: usize = 1 << 20;

/// The command under `ulimit -d`, which on Linux covers the heap and the threads' stacks.
fn capped(command: &Command) -> Command {
    let command = command.as_std();
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("ulimit -d {CAP_KIB} && exec \"$@\""), "sh"]);
    shell.arg(command.get_program()).args(command.get_args()).env_clear().kill_on_drop(true);
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("TOKIO_WORKER_THREADS", "2");
    shell
}

async fn capped_host(w: &World) -> Host {
    Host::ready(capped(&w.command(&["mcp"]))).await
}

fn in_rocket(mut arguments: Value) -> Value {
    (arguments["owner"], arguments["repo"]) = (json!("acme"), json!("rocket"));
    arguments
}
