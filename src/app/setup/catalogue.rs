//! `tools` and `completions`. Neither makes a request.

use std::io;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;

use super::say;
use crate::adapters::cli;
use crate::app::commands::{environment, interface};
use crate::app::{manifest, wiring};
use crate::domain::catalog::Toolsets;

pub fn tools_command() -> Command {
    let toolset = Arg::new("toolset").value_name("TOOLSET").help("List only this one");
    Command::new("tools")
        .about("List the tools by toolset, and say which are on")
        .arg(toolset.value_parser(PossibleValuesParser::new(Toolsets::all().names())))
}

pub fn tools(given: &ArgMatches) -> io::Result<u8> {
    let on = manifest::toolsets(environment)?.names();
    let tools = wiring::catalogue(Toolsets::all());
    let width = tools.iter().map(|tool| tool.name.len()).max().unwrap_or(0);
    let wanted = |toolset: &&str| given.get_one::<String>("toolset").is_none_or(|only| only == toolset);
    let sections = Toolsets::all().names().into_iter().filter(wanted).map(|toolset| {
        let state = if on.contains(&toolset) { "on" } else { "off; add it to VBCDX_FORGEJO_TOOLSETS" };
        let rows = tools.iter().filter(|tool| tool.toolset == toolset).map(|tool| {
            format!("  {:width$}  {:11}  {}\n", tool.name, <&str>::from(tool.effect), cli::summary(tool))
        });
        format!("{toolset} ({state})\n{}", rows.collect::<String>())
    });
    say(&sections.collect::<Vec<_>>().join("\n")).map(|()| 0)
}

pub fn completions_command() -> Command {
    Command::new("completions")
        .about("Print a shell's completion script")
        .arg(Arg::new("shell").value_name("SHELL").required(true).value_parser(value_parser!(Shell)))
}

pub fn completions(given: &ArgMatches) -> io::Result<u8> {
    let shell = given.get_one::<Shell>("shell").copied().unwrap_or(Shell::Bash);
    let tools = wiring::catalogue(Toolsets::all());
    let call = Command::new("call").about("Run one tool").disable_help_subcommand(true);
    let call = call.subcommands(tools.iter().map(cli::tool_command));
    // Into memory, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut interface().mut_subcommand("call", |_| call),
        env!("CARGO_PKG_NAME"),
        &mut script,
    );
    // For bash it spells the hyphen in our name two ways, and then nothing after the first word completes.
    let script = String::from_utf8_lossy(&script).replace("vbcdx__subcmd__forgejo", "vbcdx__forgejo");
    cli::print(&script).map(|()| 0)
}
