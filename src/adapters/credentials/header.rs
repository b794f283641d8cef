//! The `Authorization` header of the request that carried the call.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use secrecy::ExposeSecret;
use secrecy::zeroize::Zeroizing;

use super::is_token;
use crate::ports::credentials::CredentialProblem::{Malformed, Missing};
use crate::ports::credentials::{Auth, Credential, CredentialError, CredentialSource, Presented};

const FORMS: &str = "`Bearer TOKEN`, `token TOKEN` or `Basic BASE64(USER:PASSWORD)`";

#[derive(Clone, Copy, Debug, Default)]
pub struct AuthorizationHeader;

impl CredentialSource for AuthorizationHeader {
    fn resolve(&self, presented: &Presented) -> Result<Credential, CredentialError> {
        let header = presented.authorization.as_ref().map_or("", |header| header.expose_secret().trim());
        if header.is_empty() {
            return Err(Missing
                .because(format!("Send your Forgejo credential in the Authorization header: {FORMS}.")));
        }
        let first = parse(header)
            .ok_or_else(|| Malformed.because(format!("The Authorization header must be {FORMS}.")))?;
        Ok(Credential { first, fallback: None })
    }

    fn asks_for_file(&self) -> bool {
        false
    }
}

fn parse(header: &str) -> Option<Auth> {
    let (scheme, value) = header.split_once(' ')?;
    let value = value.trim_start();
    if scheme.eq_ignore_ascii_case("bearer") || scheme.eq_ignore_ascii_case("token") {
        is_token(value).then(|| Auth::Token(value.into()))
    } else if scheme.eq_ignore_ascii_case("basic") {
        let pair = Zeroizing::new(STANDARD.decode(value).ok()?);
        let (user, password) = str::from_utf8(&pair).ok()?.split_once(':')?;
        Some(Auth::Basic { user: user.into(), password: password.into() })
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn upstream(header: &str) -> Option<String> {
        Some(parse(header)?.header_value()?.expose_secret().to_owned())
    }

    #[test]
    fn tokens_take_forgejos_scheme_and_basic_goes_as_it_came() {
        assert_eq!(upstream("Bearer abc").unwrap(), "token abc");
        assert_eq!(upstream("TOKEN  abc").unwrap(), "token abc");
        assert_eq!(upstream("Basic YWxpY2U6YTpi").unwrap(), "Basic YWxpY2U6YTpi");
    }

    #[test]
    fn other_forms_are_not_credentials() {
        for header in ["abc", "Bearer", "Bearer é", "Digest abc", "Basic !", "Basic YWxpY2U="] {
            assert_eq!(upstream(header), None, "{header}");
        }
    }
}
