//! The checks from the settings to the sign-in.

use super::Finding::{Fail, Pass, Skip, Warn};
use super::{Findings, Setup};
use crate::app::commands::{environment, misspelt_variables};
use crate::app::settings::{Mode, Settings};
use crate::app::setup::instance::Problem;
use crate::app::setup::quoted;
use crate::ports::credentials::{Auth, Credential, CredentialProblem};

const SET_IT: &str =
    "Change it in the environment or the --env-file. `vbcdx-forgejo --help` lists the settings.";
const OLDEST_FORGEJO: u32 = 11;
const NEWEST_FORGEJO: u32 = 17;
const GITEA: &str = "1.25.";

pub async fn settings(Setup { settings, .. }: &Setup) -> Findings {
    let engine = &settings.engine;
    let verdict = match &engine.problem {
        Some(problem) => Fail(Problem::new(problem, SET_IT)),
        None => Pass(format!(
            "Writes: {}. Toolsets: {}.",
            engine.writes.name(),
            engine.toolsets.names().join(", ")
        )),
    };
    let listener = Settings::read_for(Mode::Serve, environment).listener().err();
    let listener =
        listener.map(|problem| Fail(Problem::new(format!("`serve` would not start. {problem}"), SET_IT)));
    let warnings = settings.warnings().into_iter().chain(misspelt_variables());
    Ok([verdict]
        .into_iter()
        .chain(listener)
        .chain(warnings.map(|cause| Warn(Problem::new(cause, SET_IT))))
        .collect())
}

pub async fn connection(Setup { instance, .. }: &Setup) -> Findings {
    instance.ask_version(&Auth::Anonymous).await?;
    let security =
        if instance.address.starts_with("https:") { "with a trusted certificate" } else { "without TLS" };
    Ok(vec![Pass(format!("{} answers, {security}.", instance.address))])
}

/// Asks without the credential first, so that a wrong address never gets it.
pub async fn server(setup: &Setup) -> Findings {
    let server = match (setup.instance.server(&Auth::Anonymous).await?, setup.credential()) {
        (None, Some(credential)) => setup.instance.server(&credential.first).await.unwrap_or_default(),
        (server, _) => server,
    };
    let Some(server) = server else {
        return Ok(vec![Pass(
            "The API answers, but tells its version only to those who are signed in.".into(),
        )]);
    };
    let is_known = (server.is_forgejo_from(OLDEST_FORGEJO) && !server.is_forgejo_from(NEWEST_FORGEJO + 1))
        || (server.is_gitea() && server.version.starts_with(GITEA));
    let known = format!(
        "Some tools may fail. Forgejo {OLDEST_FORGEJO} to {NEWEST_FORGEJO} and Gitea {GITEA}x are supported."
    );
    Ok(vec![match is_known {
        true => Pass(format!("{server}.")),
        false => Warn(Problem::new(format!("{server} is not a supported version."), known)),
    }])
}

pub async fn credential(Setup { settings, file, .. }: &Setup) -> Findings {
    let Some((path, read)) = settings.credential_file.as_ref().zip(file.as_ref()) else {
        let how = "No file is named. Pass --credential-file, or set VBCDX_FORGEJO_CREDENTIAL_FILE; `login` writes one.";
        return Ok(vec![Skip(how.into())]);
    };
    let credential = read.as_ref().map_err(|error| {
        let [file, folder] = [Some(&**path), path.parent()]
            .map(|path| quoted(&path.unwrap_or(".".as_ref()).to_string_lossy()));
        let fix = match error.problem {
            CredentialProblem::Unsafe if error.message.contains("chmod 600") => format!("chmod 600 {file}"),
            CredentialProblem::Unsafe if error.message.contains("chmod 700") => format!("chmod 700 {folder}"),
            CredentialProblem::Unsafe
                if let Some(real) = path.canonicalize().ok().filter(|real| real != path) =>
            {
                format!("Name it as {}", quoted(&real.to_string_lossy()))
            }
            CredentialProblem::Unreadable => {
                "Check the path, or write the file with `vbcdx-forgejo login`.".into()
            }
            _ => "Correct that, or write the file again with `vbcdx-forgejo login --replace`.".into(),
        };
        Problem::new(format!("{}: {error}.", path.display()), fix)
    })?;
    let held = match credential {
        Credential { fallback: Some(_), .. } => "a token and a password",
        Credential { first: Auth::Token(_), .. } => "a token",
        _ => "a password",
    };
    Ok(vec![Pass(format!("{} is private, and holds {held}.", path.display()))])
}

pub async fn sign_in(setup: &Setup) -> Findings {
    let Some(Credential { first, fallback }) = setup.credential() else { return Ok(Vec::new()) };
    let Some(login) = setup.instance.user(first).await? else {
        return Ok(vec![Pass("The token is accepted.".into())]);
    };
    let mut findings = vec![Pass(format!("Signed in as {login}."))];
    if let Some(Auth::Basic { user, .. }) = fallback
        && !user.eq_ignore_ascii_case(&login)
    {
        let cause = "VBCDX_AGENTS_USER is not the token's user, so the password may sign in as someone else.";
        findings.push(Warn(Problem::new(
            cause,
            format!("Set VBCDX_AGENTS_USER={login}, with that user's password."),
        )));
    }
    Ok(findings)
}
