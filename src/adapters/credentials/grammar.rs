//! The `KEY=VALUE` lines of a credential file. No error repeats any of the file's content.

use std::borrow::Cow;
use std::collections::HashMap;

use secrecy::SecretString;

use super::is_token;
use crate::ports::credentials::CredentialProblem::{KeyMissing, Malformed};
use crate::ports::credentials::{Auth, Credential, CredentialError};

const PREFIX: &str = "VBCDX_AGENTS_";
const UNCLOSED: &str = "a quote is not closed";

pub fn parse(content: &[u8]) -> Result<Credential, CredentialError> {
    let text = String::from_utf8_lossy(content);
    let mut keys = Keys::default();
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        keys.read(line.trim(), number)
            .map_err(|cause| Malformed.because(format!("line {number}: {cause}")))?;
    }
    keys.credential()
}

#[derive(Default)]
struct Keys {
    first_lines: HashMap<String, usize>,
    user: Option<String>,
    token: Option<SecretString>,
    password: Option<SecretString>,
}

impl Keys {
    fn read(&mut self, line: &str, number: usize) -> Result<(), Cow<'static, str>> {
        if line.contains('\0') {
            return Err("it holds a NUL; save the file as UTF-8, not UTF-16".into());
        }
        if line.contains('\r') {
            return Err("it holds a line break (CR); end lines with LF or CRLF".into());
        }
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let (key, value) = line.split_once('=').ok_or("expected KEY=VALUE")?;
        let key = key_name(key)?;
        let value = unquote(value.trim())?;
        if let Some(name) = key.strip_prefix(PREFIX) {
            self.keep(name, &value)?;
        }
        match self.first_lines.insert(key, number) {
            Some(first) => Err(format!("it repeats the key of line {first}").into()),
            None => Ok(()),
        }
    }

    fn keep(&mut self, name: &str, value: &str) -> Result<(), &'static str> {
        let given = Some(value).filter(|value| !value.trim().is_empty());
        match name {
            "ROLE" => {}
            "USER" | "PASSWORD" if value.contains(char::REPLACEMENT_CHARACTER) => {
                return Err("the value is not UTF-8; save the file as UTF-8");
            }
            "USER" => self.user = given.map(Into::into),
            "PASSWORD" => self.password = given.map(Into::into),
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

fn key_name(written: &str) -> Result<String, &'static str> {
    let mut words = written.split_whitespace();
    match (words.next(), words.next(), words.next()) {
        (Some(key), None, _) | (Some("export"), Some(key), None) => Ok(key.to_ascii_uppercase()),
        _ => Err("expected one word before the ="),
    }
}

fn unquote(written: &str) -> Result<Cow<'_, str>, &'static str> {
    let (value, rest) = if let Some(opened) = written.strip_prefix('\'') {
        let (value, rest) = opened.split_once('\'').ok_or(UNCLOSED)?;
        (Cow::Borrowed(value), rest)
    } else if written.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(written).into_iter::<String>();
        let value = strings.next().ok_or(UNCLOSED)?.map_err(|error| match error.is_eof() {
            true => UNCLOSED,
            false => "double quotes take JSON escapes only; use single quotes for literal text",
        })?;
        (Cow::Owned(value), written.get(strings.byte_offset()..).unwrap_or_default())
    } else {
        (Cow::Borrowed(written), "")
    };
    if !rest.is_empty() {
        return Err("text follows the closing quote");
    }
    if value.contains(['\0', '\n', '\r']) {
        return Err("the value holds a NUL or a line break");
    }
    Ok(value)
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
