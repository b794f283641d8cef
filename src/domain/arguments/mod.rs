//! From what a model sent to a tool's typed arguments.

mod coerce;
mod empties;
mod holder;
mod names;
mod values;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub use holder::Holder;
pub use names::{BranchName, FilePath, Head, Login, RefName, Repo, RepoName, Sha, TagName, is_sha};
pub use values::{Body, BodyHash, Id, Moment, StateFilter, Title, WebUrl};

use super::failure::{Failure, Reason, Result};
use crate::ports::transport::JsonObject;

pub struct Normalised {
    pub arguments: JsonObject,
    /// Says which empty arguments were ignored.
    pub note: Option<String>,
}

/// Coerces each argument to its declared type, refuses unknown ones and drops unused optionals.
/// `taken` are valid names too, which the caller has read and removed.
pub fn normalise(arguments: JsonObject, schema: &JsonObject, taken: &[&str]) -> Result<Normalised> {
    let mut ignored = Vec::new();
    let mut arguments = coerce::object(arguments, schema, "", taken, &mut ignored)?;
    let note = empties::resolve(&mut arguments, schema, ignored);
    Ok(Normalised { arguments, note })
}

pub fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments).map_err(|error| match error.path().iter().next() {
        Some(_) => invalid(&error.path().to_string(), &error.inner().to_string()),
        // Flattened groups have no path, so their messages name the argument.
        None => Reason::ValidationFailed.because(format!("{}.", error.inner())),
    })
}

/// The value is never echoed: it could be a secret in the wrong place.
pub fn invalid(name: &str, rule: &str) -> Failure {
    Reason::ValidationFailed.because(format!("`{name}` {rule}."))
}

/// Declares a text argument that can only hold what `$check` returns. `$check` fails with the rule that was broken.
macro_rules! text_argument {
    ($(#[$meta:meta])* $name:ident, $check:expr) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = &'static str;

            fn try_from(text: String) -> Result<Self, &'static str> {
                let check: fn(String) -> Result<String, &'static str> = $check;
                check(text).map(Self)
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string"})
            }
        }
    };
}
pub(crate) use text_argument;
