//! What the web interface's replies mean. A form's 303 is its success, and its 200 a refusal.

use http::StatusCode;
use memchr::memmem;

use crate::domain::arguments::Login;
use crate::domain::failure::{Failure, Reason};
use crate::domain::forgejo::Route;
use crate::domain::policy::Target;
use crate::ports::forgejo::{Response, SignInProblem};

const ADD_PASSWORD: &str = "Forgejo's web pages ignore tokens: add VBCDX_AGENTS_PASSWORD to the credential \
                            file, or send `Basic` credentials.";

pub fn password_needed() -> Failure {
    Reason::CredentialMissing.because(format!("This needs the account's password. {ADD_PASSWORD}"))
}

pub fn unrecognised(route: &Route) -> Failure {
    Reason::UnexpectedResponse.because(format!(
        "The page at {} is not in a markup that we know. The instance may have custom templates, a newer \
         version, or another page in front of it.",
        route.path()
    ))
}

/// Forgejo redirects with a bare path; a whole URL comes from something in front of it.
pub fn is_accepted_form(response: &Response) -> bool {
    response.status == StatusCode::SEE_OTHER
        && response.detour().is_none()
        && response.redirect().is_some_and(|path| path.starts_with('/'))
}

/// The form again, under an error message.
pub fn is_refused_form(page: &[u8]) -> bool {
    memmem::find(page, b"flash-error").is_some() && memmem::find(page, b"<form").is_some()
}

/// Explains the refusals that mean something else on the web than in REST.
pub fn explain(route: &Route, response: &Response, has_password: bool) -> Option<Failure> {
    if !route.is_web() {
        return None;
    }
    match response.detour() {
        Some(SignInProblem::SignedOut) if !has_password => Some(password_needed()),
        Some(problem) => Some(problem.into()),
        None if response.status == StatusCode::NOT_FOUND && !has_password => {
            Some(Reason::NotFound.because(format!(
                "Nothing public is at {}. If it is private, a password is needed. {ADD_PASSWORD}",
                route.path()
            )))
        }
        None => new_name(route, response).map(|name| {
            let message = format!("It has been renamed or moved to {name}. Call again with that name.");
            Reason::NotFound.because(message).with("moved_to", name)
        }),
    }
}

/// A rename redirects to the same page under another name.
fn new_name(route: &Route, response: &Response) -> Option<String> {
    let page = route.path().splitn(4, '/').nth(3)?;
    let location = response.redirect().filter(|path| path.starts_with('/'))?;
    let mut names = location.strip_suffix(page)?.strip_suffix('/')?.rsplit('/');
    let mut next = || Login::try_from(names.next()?.to_owned()).ok();
    let (name, owner) = (next()?, next()?);
    Some(if matches!(route.target(), Target::Owner(_)) {
        owner.to_string()
    } else {
        format!("{owner}/{name}")
    })
}

impl From<SignInProblem> for Failure {
    fn from(problem: SignInProblem) -> Self {
        let (reason, cause) = match problem {
            SignInProblem::WrongPassword => (
                Reason::CredentialRejected,
                "the user name or password is wrong, and a token is no password. So that the account is not \
                 locked, this process will not try that password again for 15 minutes.",
            ),
            SignInProblem::TwoFactor => (
                Reason::CredentialRejected,
                "the account uses two-factor sign-in, which a password alone cannot pass. Use an account without it.",
            ),
            SignInProblem::Captcha => (
                Reason::CredentialRejected,
                "the sign-in page asks for a captcha. Only an administrator can turn that off.",
            ),
            SignInProblem::PasswordsOff => (
                Reason::CredentialRejected,
                "the instance, or a proxy before it, does not allow signing in with a password.",
            ),
            SignInProblem::ActionDue => (
                Reason::CredentialRejected,
                "the account must first change its password or set up two-factor sign-in, in a browser.",
            ),
            SignInProblem::SignedOut => (
                Reason::UnexpectedResponse,
                "the server did not keep the session. A proxy may drop cookies, or replicas may not share sessions.",
            ),
            SignInProblem::Unexpected(StatusCode::TOO_MANY_REQUESTS) => {
                (Reason::RateLimited, "the server limits requests. Wait before trying again.")
            }
            SignInProblem::Unexpected(status) if status.is_server_error() => {
                (Reason::UpstreamError, "Forgejo, or a proxy before it, answered with a server error.")
            }
            SignInProblem::Unexpected(_) => (
                Reason::UnexpectedResponse,
                "the reply was not what Forgejo sends. The account may be barred, or VBCDX_FORGEJO_URL may not be \
                 the instance's final address.",
            ),
        };
        reason.because(format!("Could not sign in to Forgejo's web pages: {cause}"))
    }
}
