//! The keys of a credential file. No error repeats any of the file's content.

use secrecy::SecretString;

use super::is_token;
use crate::adapters::assignments::{self, Comments};
use crate::ports::credentials::CredentialProblem::{KeyMissing, Malformed};
use crate::ports::credentials::{Auth, Credential, CredentialError};

const PREFIX: &str = "VBCDX_AGENTS_";

pub fn parse(content: &[u8]) -> Result<Credential, CredentialError> {
    let mut keys = Keys::default();
    let keep =
        |key: &str, value: &str| key.strip_prefix(PREFIX).map_or(Ok(()), |name| keys.keep(name, value));
    assignments::read(content, Comments::WholeLines, keep).map_err(|cause| Malformed.because(cause))?;
    keys.credential()
}

#[derive(Default)]
struct Keys {
    user: Option<String>,
    token: Option<SecretString>,
    password: Option<SecretString>,
}

impl Keys {
    fn keep(&mut self, name: &str, value: &str) -> Result<(), &'static str> {
        // No user name or token has a blank before a `#`. A password may.
        let uncommented = assignments::uncommented(value, Comments::Trailing);
        let value = if name == "USER" { uncommented } else { value };
        let given = Some(value).filter(|value| !value.trim().is_empty());
        match name {
            "ROLE" => {}
            "USER" => self.user = assignments::require_utf8(value).map(|()| given.map(Into::into))?,
            "PASSWORD" => self.password = assignments::require_utf8(value).map(|()| given.map(Into::into))?,
            "TOKEN" if uncommented != value.trim() => {
                return Err("a comment follows the token; put it on a line of its own");
            }
            "TOKEN" if given.is_some_and(|token| !is_token(token)) => {
                return Err("the token holds a character that is not plain ASCII, such as a curly quote");
            }
            "TOKEN" => self.token = given.map(Into::into),
            _ => return Err("the only VBCDX_AGENTS_ keys are ROLE, USER, TOKEN and PASSWORD"),
        }
        Ok(())
    }

    fn credential(self) -> Result<Credential, CredentialError> {
        let user = self.user.ok_or_else(|| KeyMissing.because("VBCDX_AGENTS_USER is missing or blank"))?;
        let basic = self.password.map(|password| Auth::Basic { user, password });
        match (self.token, basic) {
            (Some(token), fallback) => Ok(Credential { first: Auth::Token(token), fallback }),
            (None, Some(first)) => Ok(Credential { first, fallback: None }),
            (None, None) => {
                Err(KeyMissing
                    .because("VBCDX_AGENTS_TOKEN and VBCDX_AGENTS_PASSWORD are both missing or blank"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    fn password(written: &str) -> Result<String, CredentialError> {
        let file = format!("VBCDX_AGENTS_USER=alice\nVBCDX_AGENTS_PASSWORD={written}\n");
        match parse(file.as_bytes())?.first {
            Auth::Basic { password, .. } => Ok(password.expose_secret().to_owned()),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn values_are_literal_unless_double_quoted() {
        for (written, meant) in [
            (" a#b $HOME=c ", "a#b $HOME=c"),
            (r#"' a\n"b '"#, r#" a\n"b "#),
            (r#""a\"\\\u00e9""#, "a\"\\é"),
            ("it's", "it's"),
        ] {
            assert_eq!(password(written).unwrap(), meant);
        }
    }

    #[test]
    fn a_bad_value_is_named_by_line_and_never_repeated() {
        for written in
            ["'s3cret", "\"s3cret", "'s3cret' # x", "\"s3cret\"x", r#""s3cret\n""#, r#""s3cret\q""#]
        {
            let error = password(written).unwrap_err();
            assert_eq!(error.problem, Malformed);
            assert!(error.message.starts_with("line 2: ") && !error.message.contains("s3cret"), "{error}");
        }
    }

    #[test]
    fn a_comment_after_a_token_is_named_and_not_sent() {
        for blank in [' ', '\t'] {
            let file = format!("VBCDX_AGENTS_USER=alice\nVBCDX_AGENTS_TOKEN=abc{blank}# expires in May");
            let error = parse(file.as_bytes()).unwrap_err();
            assert!(error.message.starts_with("line 2: a comment follows"), "{error}");
        }
    }

    #[test]
    fn a_comment_after_a_user_is_no_part_of_the_name() {
        let credential = parse(b"VBCDX_AGENTS_USER=alice  # checked\nVBCDX_AGENTS_PASSWORD=a #b").unwrap();
        let Auth::Basic { user, password } = credential.first else { panic!("no password") };
        assert_eq!((user.as_str(), password.expose_secret()), ("alice", "a #b"));
    }

    #[test]
    fn a_file_from_another_editor_reads_like_a_clean_one() {
        let file = b"\xef\xbb\xbfexport vbcdx_agents_user = alice\r\n# caf\xe9\r\n\r\nEDITOR=vi\r\nVBCDX_AGENTS_TOKEN=abc";
        let credential = parse(file).unwrap();
        assert_eq!(credential.first.header_value().unwrap().expose_secret(), "token abc");
        assert!(credential.fallback.is_none());
    }

    #[test]
    fn text_in_another_encoding_is_refused_and_not_misread() {
        let latin = b"VBCDX_AGENTS_USER=alice\nVBCDX_AGENTS_PASSWORD=caf\xe9".to_vec();
        let wide = "VBCDX_AGENTS_USER=alice".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in [latin, wide] {
            assert!(parse(&file).unwrap_err().message.contains("save the file as UTF-8"));
        }
    }
}
