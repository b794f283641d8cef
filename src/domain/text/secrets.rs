//! The caller's own credential: never written to Forgejo, and masked wherever Forgejo echoes it.

use memchr::memmem::{self, Finder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::domain::arguments::is_sha;
use crate::domain::envelope::Envelope;
use crate::domain::failure::{Reason, Result};
use crate::ports::credentials::{Auth, Credential};

/// Anything shorter would match ordinary text, and masking would damage that.
const SHORTEST_TOKEN: usize = 8;
const SHORTEST_PASSWORD: usize = 12;
const SHORTEST_REFUSED: usize = 20;
/// A search for more than this takes longer to prepare than a usual result takes to search.
const SOUGHT_BYTES: usize = 32;

#[derive(Default)]
pub struct Secrets(Vec<SecretString>);

impl Secrets {
    pub fn of(credential: &Credential) -> Self {
        let mut secrets = Vec::new();
        let mut add =
            |secret: &str, shortest: usize| secrets.extend((secret.len() >= shortest).then(|| secret.into()));
        for auth in [&credential.first].into_iter().chain(&credential.fallback) {
            match auth {
                Auth::Anonymous => {}
                Auth::Token(token) => add(token.expose_secret(), SHORTEST_TOKEN),
                Auth::Basic { user, password } => {
                    match password.expose_secret() {
                        // With these, Forgejo takes the user name for a token.
                        "" | "x-oauth-basic" => add(user, SHORTEST_TOKEN),
                        password => add(password, SHORTEST_PASSWORD),
                    }
                    let header = auth.header_value().unwrap_or_default();
                    add(header.expose_secret().trim_start_matches("Basic "), SHORTEST_TOKEN);
                }
            }
        }
        Self(secrets)
    }

    fn each(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(ExposeSecret::expose_secret)
    }

    pub fn longest(&self) -> usize {
        self.each().map(str::len).max().unwrap_or(0)
    }

    /// Those that no write may hold.
    pub fn refused(&self) -> impl Iterator<Item = &str> {
        self.each().filter(|secret| secret.len() >= SHORTEST_REFUSED)
    }

    /// Refuses bytes that are about to be written, if they hold a secret.
    pub fn refuse_in_bytes(&self, bytes: &[u8]) -> Result<()> {
        Reason::ValidationFailed.unless(!self.refused().any(|secret| memmem::find(bytes, secret.as_bytes()).is_some()), || {
            "The arguments contain your own token or password, which this write would publish. Take it out."
        })
    }

    pub fn refuse_in(&self, arguments: &Value) -> Result<()> {
        match arguments {
            Value::String(text) => self.refuse_in_bytes(text.as_bytes()),
            Value::Array(items) => items.iter().try_for_each(|item| self.refuse_in(item)),
            Value::Object(fields) => fields.iter().try_for_each(|(name, value)| {
                self.refuse_in_bytes(name.as_bytes())?;
                self.refuse_in(value)
            }),
            _ => Ok(()),
        }
    }

    pub fn mask(&self, text: &mut String) {
        self.masker().mask(text);
    }

    fn masker(&self) -> Masker<'_> {
        Masker(self.each().map(|secret| (secret, finder_of_start(secret))).collect())
    }

    /// For an `owner/name` that is logged though it may be someone else's token. An access token is 40 hex digits.
    pub fn mask_token_shapes(target: &str) -> String {
        let masked = |name: &str| if is_sha(name) { "*".repeat(name.len()) } else { name.to_owned() };
        target.split('/').map(masked).collect::<Vec<_>>().join("/")
    }

    pub fn mask_bytes(&self, bytes: &mut [u8]) {
        for secret in self.masker().suspects_in(bytes) {
            for start in memmem::find_iter(bytes, secret).collect::<Vec<_>>() {
                bytes.get_mut(start..start + secret.len()).unwrap_or_default().fill(b'*');
            }
        }
    }

    pub fn mask_envelope(&self, envelope: &mut Envelope) {
        let masker = self.masker();
        let texts = envelope.message.iter_mut().chain(&mut envelope.notes).chain(&mut envelope.request.path);
        texts.for_each(|text| masker.mask(text));
        let evidence = envelope.evidence.iter_mut().flat_map(|evidence| evidence.values_mut());
        evidence.chain(&mut envelope.data).for_each(|value| masker.mask_value(value));
    }

    pub fn mask_value(&self, value: &mut Value) {
        self.masker().mask_value(value);
    }
}

fn finder_of_start(secret: &str) -> Finder<'_> {
    let secret = secret.as_bytes();
    Finder::new(secret.get(..SOUGHT_BYTES).unwrap_or(secret))
}

/// The secrets, each with a search for its start that is prepared once for many texts.
struct Masker<'a>(Vec<(&'a str, Finder<'a>)>);

impl<'a> Masker<'a> {
    /// The secrets whose start is in `bytes`.
    fn suspects_in(&self, bytes: &[u8]) -> Vec<&'a str> {
        self.0.iter().filter_map(|(secret, start)| start.find(bytes).map(|_| *secret)).collect()
    }

    /// The mask is as long as the secret, so offsets stay right.
    fn mask(&self, text: &mut String) {
        for secret in self.suspects_in(text.as_bytes()) {
            *text = text.replace(secret, &"*".repeat(secret.len()));
        }
    }

    fn mask_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_value(field)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_secret_is_masked_only_where_all_of_it_stands() {
        let token = format!("{}0123abcd", "a".repeat(SOUGHT_BYTES));
        let secrets = Secrets::of(&Credential { first: Auth::Token(token.clone().into()), fallback: None });
        let start = "a".repeat(SOUGHT_BYTES + 3);
        let mut text = format!("{start} {start}{token}");
        let mut bytes = text.clone().into_bytes();
        secrets.mask(&mut text);
        secrets.mask_bytes(&mut bytes);
        assert_eq!(text, format!("{start} {start}{}", "*".repeat(token.len())));
        assert_eq!(bytes, text.as_bytes());
    }
}
