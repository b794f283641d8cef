//! `doctor`: runs the checks in order, and gives the fix for each that does not pass.

mod boards;
mod checks;
mod scopes;

use std::io;
use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, value_parser};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::instance::{Instance, Problem};
use super::{say, setting};
use crate::adapters::credentials::CredentialFile;
use crate::app::settings::Settings;
use crate::ports::credentials::{Credential, CredentialError};

/// To add a check, add a row. One that finds nothing prints nothing.
const CHECKS: &[Check] = &[
    Check { name: "settings", needs: &[], run: |setup| checks::settings(setup).boxed_local() },
    Check { name: "connection", needs: &["settings"], run: |setup| checks::connection(setup).boxed_local() },
    Check { name: "server", needs: &["connection"], run: |setup| checks::server(setup).boxed_local() },
    Check { name: "credential", needs: &[], run: |setup| checks::credential(setup).boxed_local() },
    Check {
        name: "sign-in",
        needs: &["server", "credential"],
        run: |setup| checks::sign_in(setup).boxed_local(),
    },
    Check { name: "scopes", needs: &["sign-in"], run: |setup| scopes::check(setup).boxed_local() },
    Check { name: "boards", needs: &["sign-in"], run: |setup| boards::check(setup).boxed_local() },
];

struct Check {
    name: &'static str,
    /// It is skipped unless these earlier ones passed, or only warned.
    needs: &'static [&'static str],
    run: for<'a> fn(&'a Setup) -> LocalBoxFuture<'a, Findings>,
}

/// An error is one failure.
type Findings = Result<Vec<Finding>, Problem>;

enum Finding {
    Pass(String),
    /// The main tools work, but not all is as the user probably wants.
    Warn(Problem),
    Fail(Problem),
    Skip(String),
}

/// What is being checked.
struct Setup {
    settings: Settings,
    instance: Instance,
    /// `None` when no file is named.
    file: Option<Result<Credential, CredentialError>>,
}

impl Setup {
    fn credential(&self) -> Option<&Credential> {
        self.file.as_ref()?.as_ref().ok()
    }
}

pub fn command() -> Command {
    let file = Arg::new("CREDENTIAL_FILE").long("credential-file").value_name("PATH");
    Command::new("doctor")
        .about("Check the settings, the connection, the credential and its scopes")
        .arg(file.value_parser(value_parser!(PathBuf)).help("Check this file, not the one in the settings"))
        .after_help("Exit status: 1 if a check fails, else 0.")
}

pub async fn run(given: &ArgMatches) -> io::Result<u8> {
    let settings = Settings::read(|variable| setting(given, variable));
    let file = settings.credential_file.as_deref().map(CredentialFile::read);
    let setup = Setup { instance: Instance::new(&settings), settings, file };
    let (mut passed, mut failed) = (Vec::new(), false);
    for Check { name, needs, run } in CHECKS {
        let findings = match needs.iter().find(|earlier| !passed.contains(earlier)) {
            Some(earlier) => vec![Finding::Skip(format!("Needs {earlier}."))],
            None => run(&setup).await.unwrap_or_else(|problem| vec![Finding::Fail(problem)]),
        };
        for finding in &findings {
            say(&line(name, finding))?;
        }
        failed |= findings.iter().any(|finding| matches!(finding, Finding::Fail(_)));
        if findings.iter().all(|finding| matches!(finding, Finding::Pass(_) | Finding::Warn(_))) {
            passed.push(name);
        }
    }
    Ok(failed.into())
}

fn line(check: &str, finding: &Finding) -> String {
    let (verdict, text) = match finding {
        Finding::Pass(text) => ("ok", text.clone()),
        Finding::Warn(problem) => ("warn", problem.to_string()),
        Finding::Fail(problem) => ("FAIL", problem.to_string()),
        Finding::Skip(text) => ("skip", text.clone()),
    };
    format!("{verdict:4}  {check:10}  {}", text.replace('\n', &format!("\n{:18}", "")))
}
