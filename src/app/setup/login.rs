//! `login`: from a token to a credential file and the lines that register the server.

use std::env;
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::path::{self, PathBuf};

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};

use super::hosts::{HOSTS, Launch};
use super::instance::Instance;
use super::{quoted, say, setting};
use crate::adapters::cli;
use crate::adapters::credentials::Destination;
use crate::app::commands::environment;
use crate::app::settings::{Mode, PREFIX, Settings, TABLE, is_placeholder};
use crate::domain::arguments::Login;
use crate::ports::credentials::Auth;

const MAX_SECRET_BYTES: u64 = 8 * 1024;
const SCOPES: &str = "read and write for repository and issue, read for user and organization";

pub fn command() -> Command {
    let option =
        |id: &'static str, long: &'static str, help: &'static str| Arg::new(id).long(long).help(help);
    let file = "The credential file [default: VBCDX_FORGEJO_CREDENTIAL_FILE, or ~/.config/vbcdx/forgejo.env]";
    Command::new("login")
        .about("Check a token, save it in a credential file, and show how to register this server")
        .after_help("The token is read from a hidden prompt, or from the first line of standard input.")
        .args([
            Arg::new("URL").help("The instance's address [default: VBCDX_FORGEJO_URL]"),
            option("CREDENTIAL_FILE", "file", file).value_name("PATH").value_parser(value_parser!(PathBuf)),
            option("replace", "replace", "Write over an existing file, and any password in it")
                .action(ArgAction::SetTrue),
            option("password", "password", "Then read a password too, which boards need")
                .action(ArgAction::SetTrue),
            option("user", "user", "The token's user, if it lacks read:user")
                .value_name("NAME")
                .value_parser(|name: &str| Login::try_from(name.to_owned())),
            option(
                "WRITES",
                "writes",
                "What the registration allows [default: VBCDX_FORGEJO_WRITES, or off]",
            )
            .value_name("LEVEL")
            .value_parser(["off", "write", "full"]),
            option("host", "host", "Show only this host's registration")
                .value_name("HOST")
                .value_parser(PossibleValuesParser::new(HOSTS.iter().map(|host| host.id))),
        ])
}

pub async fn run(given: &ArgMatches) -> io::Result<u8> {
    let settings = Settings::read(|variable| setting(given, variable));
    if let Some(problem) = &settings.engine.problem {
        let hint =
            if settings.url.is_none() { " Or run: vbcdx-forgejo login https://forgejo.example" } else { "" };
        return Err(io::Error::other(format!("{problem}{hint}")));
    }
    // Before the token is asked for, so that a wrong address never gets it.
    let instance = Instance::new(&settings);
    instance.server(&Auth::Anonymous).await.map_err(io::Error::other)?;
    let path = settings.credential_file.clone().map_or_else(default_file, Ok)?;
    let about_file = |error| io::Error::other(format!("Cannot write {}: {error}.", path.display()));
    let destination = Destination::prepare(&path, given.get_flag("replace")).map_err(about_file)?;

    settings.warnings().iter().for_each(|warning| tell(&format!("warning: {warning}")));
    if io::stdin().is_terminal() {
        tell(&format!("Make a token at {}\nwith {SCOPES}.", instance.token_page()));
    }
    let token = secret("Token")?;
    let user = owner(&instance, &token, given.get_one("user")).await?;
    let password = given.get_flag("password").then(|| secret("Password")).transpose()?;
    if let Some(password) = password.clone() {
        instance.user(&Auth::Basic { user: user.to_string(), password }).await.map_err(io::Error::other)?;
    }
    destination.write(&user, &token, password.as_ref()).map_err(about_file)?;

    let file = destination.path.display().to_string();
    let launch = launch(
        given,
        [("URL", &*instance.address), ("CREDENTIAL_FILE", &file), ("WRITES", settings.engine.writes.name())],
    )?;
    say(&format!("Signed in to {} as {user}. The credential is in {file}\n\n", instance.address))?;
    say(
        "Register the server with your host. VBCDX_FORGEJO_WRITES there (off, write or full) says what it may do.\n\n",
    )?;
    for host in HOSTS.iter().filter(|host| given.get_one::<String>("host").is_none_or(|only| only == host.id))
    {
        say(&format!("{}\n\n", host.instructions(&launch)))?;
    }
    let exports =
        format!("{PREFIX}URL={} {PREFIX}CREDENTIAL_FILE={}", quoted(&instance.address), quoted(&file));
    say(&format!("To check it from this shell:\nexport {exports}\nvbcdx-forgejo doctor")).map(|()| 0)
}

async fn owner(instance: &Instance, token: &SecretString, named: Option<&Login>) -> io::Result<Login> {
    if !token.expose_secret().bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(io::Error::other(
            "That is not a token: it holds a space or an unusual character. Paste it alone.",
        ));
    }
    match (instance.user(&Auth::Token(token.clone())).await.map_err(io::Error::other)?, named) {
        (Some(user), Some(named)) if !user.eq_ignore_ascii_case(named) => {
            Err(io::Error::other(format!("The token belongs to {user}, who is not the --user.")))
        }
        (user, named) => user.or_else(|| named.cloned()).ok_or_else(|| {
            io::Error::other(
                "The token works, but without read:user it cannot say whose it is. Pass --user NAME.",
            )
        }),
    }
}

fn default_file() -> io::Result<PathBuf> {
    let configured = environment("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = configured.or_else(|| Some(env::home_dir()?.join(".config")));
    let file = folder.map(|folder| folder.join("vbcdx/forgejo.env"));
    file.ok_or_else(|| io::Error::other("There is no home folder. Name the credential file with --file."))
}

fn tell(notice: &str) {
    let _ = writeln!(io::stderr(), "{}", cli::inert(notice));
}

fn secret(name: &str) -> io::Result<SecretString> {
    let mut line = Zeroizing::new(String::new());
    if io::stdin().is_terminal() {
        *line = rpassword::prompt_password(format!("{name} (hidden): "))?;
    } else if io::stdin().lock().take(MAX_SECRET_BYTES).read_line(&mut line).is_err() {
        return Err(io::Error::other("Standard input cannot be read as UTF-8 text."));
    }
    // Blanks around a token come from pasting it. Around a password they may be part of it.
    let secret = match name {
        "Token" => line.trim_start_matches('\u{feff}').trim(),
        _ => line.trim_end_matches(['\r', '\n']),
    };
    match secret {
        "" => {
            Err(io::Error::other(format!("{name} is empty. Type it at the prompt, or pipe it in as a line.")))
        }
        secret => Ok(secret.into()),
    }
}

/// A host starts the server with an environment and a folder of its own, so every setting in force is spelt out.
fn launch(given: &ArgMatches, resolved: [(&str, &str); 3]) -> io::Result<Launch> {
    let mut settings = Vec::new();
    for entry in TABLE.iter().filter(|entry| entry.modes.contains(&Mode::Mcp)) {
        let value =
            resolved.iter().find(|(name, _)| *name == entry.name).map(|(_, value)| (*value).to_owned());
        let value = value.or_else(|| setting(given, &entry.variable())).unwrap_or_default();
        match value.trim() {
            value if value.is_empty() || is_placeholder(value) => {}
            file if entry.name.ends_with("_FILE") => {
                settings.push((entry.name, path::absolute(file)?.display().to_string()))
            }
            value => settings.push((entry.name, value.to_owned())),
        }
    }
    Ok(Launch { program: env::current_exe()?.display().to_string(), settings })
}
