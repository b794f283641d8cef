//! The command line's first word, and what each command starts.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use tokio::runtime::Builder;

use super::overflow::Overflow;
use super::settings::{self, Mode, Settings};
use super::telemetry::Telemetry;
use super::{env_file, logging, manifest, setup, watching, wiring};
use crate::adapters::cli::{self, CommandLine};
use crate::adapters::mcp::Stdio;
use crate::adapters::mcp::http::{self, Http};
use crate::domain::engine::Engine;
use crate::ports::transport::Transport;

const DEMO_NOTICE: &str = "Demo: an in-memory Forgejo with the sample repository acme/rocket. No real server is used, and nothing is kept.";

/// Runs the program, and gives its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // Taken out first, so that no flag can take it as a value and send a rehearsal to a real instance.
    let (demos, arguments): (Vec<_>, Vec<_>) = arguments.into_iter().partition(|word| word == "--demo");
    let result = match interface().try_get_matches_from(arguments) {
        Ok(matches) => dispatch(&matches, !demos.is_empty()),
        Err(error) => return cli::explain(&error),
    };
    result.unwrap_or_else(|error| {
        cli::print_error(&error.to_string());
        1
    })
}

pub(super) fn interface() -> Command {
    let words = Arg::new("words").num_args(0..).trailing_var_arg(true).allow_hyphen_values(true);
    let demo = Arg::new("demo").long("demo").global(true).action(ArgAction::SetTrue);
    let env_file = Arg::new("env-file").long("env-file").global(true).value_parser(value_parser!(PathBuf));
    Command::new(env!("CARGO_PKG_NAME"))
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help(settings::help())
        .disable_help_subcommand(true)
        .arg(demo.help("Use an in-memory sample instance, with writes on (mcp, serve and call)"))
        .arg(
            env_file
                .value_name("PATH")
                .help("Read settings from this file; the real environment comes first"),
        )
        .subcommands(setup::commands())
        .subcommand(Command::new("mcp").about("Serve MCP on standard input and output (the default)"))
        .subcommand(Command::new("serve").about("Serve MCP on Streamable HTTP"))
        .subcommand(
            Command::new("call")
                .about("Run one tool; `call --help` lists them")
                .disable_help_flag(true)
                .arg(words),
        )
        .subcommand(Command::new("healthcheck").about("Probe the local `serve`: status 0 if it is healthy"))
        .subcommand(Command::new("manifest").about("Print the tools and their schemas as JSON"))
}

fn dispatch(matches: &ArgMatches, demo: bool) -> io::Result<u8> {
    if let Some(path) = matches.get_one::<PathBuf>("env-file") {
        env_file::load(path)?;
    }
    match matches.subcommand() {
        Some((name, _)) if demo && !matches!(name, "mcp" | "serve" | "call") => {
            cli::print_error(&format!("--demo goes with mcp, serve and call, not with {name}"));
            Ok(cli::USAGE)
        }
        Some(("manifest", _)) => cli::print(&manifest::manifest(environment)?).map(|()| 0),
        Some(("healthcheck", _)) => healthcheck(),
        Some(("serve", _)) => serve(demo),
        Some(("call", call)) => {
            let words = call.get_many::<String>("words").into_iter().flatten().cloned().collect();
            let mut settings = read_settings(Mode::Call, demo);
            // OUTPUT is for MCP hosts; `--json` always needs the envelope.
            settings.engine.structured = true;
            drive(&settings, Box::new(CommandLine::new(words)))
        }
        Some(("mcp", _)) | None => drive(&read_settings(Mode::Mcp, demo), Box::new(Stdio)),
        Some((name, given)) => setup::run(name, given),
    }
}

fn serve(demo: bool) -> io::Result<u8> {
    let settings = read_settings(Mode::Serve, demo);
    let listener = settings.listener().map_err(io::Error::other)?;
    let http = Http::new(listener, if demo { say_how_to_connect } else { |_| () });
    drive_with(&settings, |engine| {
        Ok(Box::new(http.with_webhook(watching::webhook(&settings, engine).map_err(io::Error::other)?)))
    })
}

fn say_how_to_connect(url: &str) {
    let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"whoami"}}"#;
    announce(&format!(
        "Connect an MCP client to {url} (Streamable HTTP, no credential), or try:\n  curl {url} \
         -H 'Content-Type: application/json' -H 'Accept: application/json, text/event-stream' -d '{call}'"
    ));
}

fn healthcheck() -> io::Result<u8> {
    let listener = Settings::read_for(Mode::Serve, environment).listener().map_err(io::Error::other)?;
    Builder::new_current_thread().enable_all().build()?.block_on(http::probe(&listener))?;
    cli::print("healthy").map(|()| 0)
}

pub(super) fn environment(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

pub(super) fn misspelt_variables() -> impl Iterator<Item = String> {
    settings::misspelt(std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()))
}

fn read_settings(mode: Mode, demo: bool) -> Settings {
    let settings =
        if demo { Settings::demo(mode, environment) } else { Settings::read_for(mode, environment) };
    logging::start(settings.log_level);
    if demo {
        announce(DEMO_NOTICE);
    }
    // `call` names a bad setting in its result, and its help needs none.
    if let Some(problem) = settings.engine.problem.as_ref().filter(|_| mode != Mode::Call) {
        tracing::error!("{problem}");
    }
    for warning in settings.warnings().into_iter().chain(misspelt_variables()) {
        tracing::warn!("{warning}");
    }
    settings
}

/// Said at every log level.
fn announce(notice: &str) {
    let _ = writeln!(io::stderr(), "{notice}");
}

fn drive(settings: &Settings, transport: Box<dyn Transport>) -> io::Result<u8> {
    drive_with(settings, |_| Ok(transport))
}

fn drive_with(
    settings: &Settings,
    transport: impl FnOnce(&Engine) -> io::Result<Box<dyn Transport>>,
) -> io::Result<u8> {
    // One client is served fastest by one thread, with no hand-over between a request and its reply.
    let mut runtime = match settings.mode {
        Mode::Serve => Builder::new_multi_thread(),
        Mode::Mcp | Mode::Call => Builder::new_current_thread(),
    };
    let runtime = runtime.enable_all().build()?;
    let status = runtime.block_on(async {
        let telemetry = Telemetry::start(environment);
        let (api, credentials) = wiring::backend(settings);
        let traced = telemetry.trace_api(Arc::clone(&api), settings.url.as_ref());
        let wiring::Assembly { service, engine, sessions } =
            wiring::assemble(settings, traced, api, credentials);
        watching::start_in_background(settings, &engine);
        let mut service = telemetry.trace_service(service);
        if settings.mode == Mode::Mcp {
            service = Arc::new(Overflow::new(service));
        }
        let status = transport(&engine)?.serve(service).await;
        sessions.sign_out().await;
        telemetry.flush().await;
        status
    });
    // A read from a terminal or a name lookup cannot be cancelled, and must not hold the exit.
    runtime.shutdown_background();
    status
}
