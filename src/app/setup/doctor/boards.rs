//! Whether the password opens the web pages, where boards are. One that REST takes can still be stopped there.

use tokio::time::timeout;

use super::Finding::{Pass, Warn};
use super::{Findings, Setup};
use crate::adapters::forgejo::web_session::WebSessions;
use crate::app::setup::instance::Problem;
use crate::app::wiring;
use crate::domain::catalog::Toolset;
use crate::domain::failure::Failure;
use crate::domain::forgejo::Route;
use crate::ports::forgejo::{ForgejoApi, Phase, SendError, SignInProblem};

const ADD_PASSWORD: &str = "Run `vbcdx-forgejo login --replace --password`.";
const TRY_AGAIN: &str = "Try again later.";

pub async fn check(setup: &Setup) -> Findings {
    let Setup { settings, instance, .. } = setup;
    let Some(credential) = setup.credential().filter(|_| settings.engine.toolsets.contains(Toolset::Boards))
    else {
        return Ok(Vec::new());
    };
    let Some(password) = credential.password() else {
        let cause = "The file has no password, so only public boards can be read, and none changed.";
        return Ok(vec![Warn(Problem::new(cause, ADD_PASSWORD))]);
    };
    let request =
        Route::account_page().request(Phase::Read).map_err(|failure| Problem::new(failure.message, ""))?;
    let sessions = WebSessions::new(wiring::http_api(settings));
    let status =
        timeout(settings.engine.timeout, async { Ok(sessions.send(request, password).await?.status) }).await;
    sessions.sign_out().await;

    let problem =
        match status.map_err(|_| Problem::new("Signing in to the web pages took too long.", TRY_AGAIN))? {
            Ok(status) if status.is_success() => {
                return Ok(vec![Pass("The password signs in to the web pages.".into())]);
            }
            Ok(status) => SignInProblem::Unexpected(status),
            Err(SendError::NotSignedIn(problem)) => problem,
            Err(SendError::NotSent(fault) | SendError::MaybeSent(fault)) => {
                return Err(Problem::new(Failure::from(fault).message, TRY_AGAIN));
            }
        };
    let fix = match problem {
        SignInProblem::WrongPassword => ADD_PASSWORD.to_owned(),
        SignInProblem::TwoFactor => {
            "Give the agent an account of its own, without a second factor.".to_owned()
        }
        _ => format!("Sign in at {}/user/login with a browser, to see what it asks for.", instance.address),
    };
    Err(Problem::new(Failure::from(problem).message, fix))
}
