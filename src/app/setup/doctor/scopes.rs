//! Whether the token has the scopes of the tools that may run. Forgejo does not tell a token its
//! scopes, but checks them before it looks anything up, so asking about nothing shows them.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use http::{Method, StatusCode};

use super::Finding::{Fail, Pass, Warn};
use super::{Findings, Setup};
use crate::app::setup::instance::Problem;
use crate::domain::catalog;
use crate::domain::forgejo::Route;
use crate::ports::credentials::Auth;

/// A request for each scope that can change nothing: no name is `-`, no id is 0, and no body is sent.
const PROBES: [(&str, Method, &str); 10] = [
    ("read:repository", Method::GET, "repos/-/-"),
    ("write:repository", Method::PATCH, "repos/-/-"),
    ("read:issue", Method::GET, "repos/-/-/issues"),
    ("write:issue", Method::POST, "repos/-/-/issues"),
    ("read:organization", Method::GET, "orgs/-"),
    ("write:organization", Method::POST, "orgs/-/repos"),
    ("read:user", Method::GET, "users/-"),
    ("write:user", Method::POST, "user/repos"),
    ("read:notification", Method::GET, "notifications/threads/0"),
    ("write:notification", Method::PATCH, "notifications/threads/0"),
];
/// Nearly every tool needs one of these. A token limited to some repositories can have no other.
const ESSENTIAL: [&str; 2] = [":repository", ":issue"];
const TOOLS_NAMED: usize = 3;

pub async fn check(setup: &Setup) -> Findings {
    let Some(token @ Auth::Token(_)) = setup.credential().map(|credential| &credential.first) else {
        return Ok(vec![Pass("A password is limited by no scope.".into())]);
    };
    let config = &setup.settings.engine;
    let mut needed: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for entry in catalog::entries() {
        if config.toolsets.contains(entry.spec.toolset) && config.writes.permit(entry.effect).is_ok() {
            entry.spec.scopes.iter().for_each(|scope| needed.entry(scope).or_default().push(entry.spec.name));
        }
    }
    let held = try_join_all(needed.keys().map(|scope| holds(setup, token, scope))).await?;
    let missing = needed.iter().zip(held).filter(|(_, held)| !held).map(|((scope, tools), _)| {
        let named = tools.get(..TOOLS_NAMED).unwrap_or(tools).join(", ");
        let more = if tools.len() > TOOLS_NAMED {
            format!(" and {} more", tools.len() - TOOLS_NAMED)
        } else {
            String::new()
        };
        let fix = format!(
            "Make a token with {scope} at {}, then run `login --replace`.",
            setup.instance.token_page()
        );
        let problem = Problem::new(format!("The token lacks {scope}, for {named}{more}."), fix);
        if ESSENTIAL.iter().any(|area| scope.ends_with(area)) { Fail(problem) } else { Warn(problem) }
    });
    let missing: Vec<_> = missing.collect();
    let all =
        || vec![Pass(format!("The token has {}.", needed.keys().copied().collect::<Vec<_>>().join(", ")))];
    Ok(if missing.is_empty() { all() } else { missing })
}

fn probe(scope: &str) -> Option<Route> {
    let (_, method, path) = PROBES.into_iter().find(|(probed, ..)| *probed == scope)?;
    Some(Route::api(path).with_method(method))
}

async fn holds(setup: &Setup, token: &Auth, scope: &str) -> Result<bool, Problem> {
    let untold = |why: &str| Problem::new(format!("{scope} could not be checked. {why}"), "Try again later.");
    let answer = setup.instance.ask(probe(scope).ok_or_else(|| untold(""))?, token).await?;
    match answer.status() {
        StatusCode::NOT_FOUND | StatusCode::UNPROCESSABLE_ENTITY => Ok(true),
        // A route may need a second scope, which has its own probe.
        StatusCode::FORBIDDEN => Ok(!answer.refusal().message.contains(scope)),
        _ => Err(untold(&answer.refusal().message)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scope_of_every_tool_can_be_probed() {
        for scope in catalog::entries().iter().flat_map(|entry| entry.spec.scopes) {
            assert!(probe(scope).is_some(), "{scope}");
        }
    }
}
