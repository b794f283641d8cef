//! The commands that a person runs on the way to a working agent.

mod catalogue;
mod doctor;
pub mod hosts;
mod instance;
mod login;

use std::io;
use std::path::{self, PathBuf};

use clap::{ArgMatches, Command};
use tokio::runtime::Builder;

use super::commands::environment;
use super::settings::PREFIX;
use crate::adapters::cli;

pub fn commands() -> [Command; 4] {
    [login::command(), doctor::command(), catalogue::tools_command(), catalogue::completions_command()]
}

/// Runs one of [`commands`], and gives its exit status.
pub fn run(name: &str, given: &ArgMatches) -> io::Result<u8> {
    match name {
        "login" => block_on(login::run(given)),
        "doctor" => block_on(doctor::run(given)),
        "tools" => catalogue::tools(given),
        _ => catalogue::completions(given),
    }
}

fn block_on(command: impl Future<Output = io::Result<u8>>) -> io::Result<u8> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(command);
    // A name lookup cannot be cancelled, and must not hold the exit.
    runtime.shutdown_background();
    status
}

/// A setting from the argument that is named after it, or else from the environment.
fn setting(given: &ArgMatches, variable: &str) -> Option<String> {
    let name = variable.strip_prefix(PREFIX)?;
    let file = || path::absolute(given.try_get_one::<PathBuf>(name).ok()??).ok();
    let text = given.try_get_one::<String>(name).ok().flatten().cloned();
    text.or_else(|| Some(file()?.display().to_string())).or_else(|| environment(variable))
}

fn say(text: &str) -> io::Result<()> {
    cli::print(&cli::inert(text))
}

/// One word of a POSIX shell.
fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
