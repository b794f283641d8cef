//! The operator's settings, read once. `table.rs` declares each of them.

mod table;
mod values;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use tracing::level_filters::LevelFilter;
use url::Url;

pub use self::table::{Setting, TABLE};
use super::watching::{WatchSettings, default_state_dir};
use crate::adapters::mcp::http::ListenerSettings;
use crate::adapters::tls::Identity;
use crate::domain::config::Config;
use crate::domain::policy::Writes;

pub const PREFIX: &str = "VBCDX_FORGEJO_";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    Mcp,
    Serve,
    Call,
}

#[derive(Clone)]
pub struct Settings {
    pub mode: Mode,
    pub demo: bool,
    pub engine: Config,
    /// The instance's root, without `/api/v1`.
    pub url: Option<Url>,
    pub credential_file: Option<PathBuf>,
    pub workspace: Option<PathBuf>,
    pub extra_roots: Vec<CertificateDer<'static>>,
    pub max_concurrency: NonZeroUsize,
    pub request_gap: Option<Duration>,
    pub log_level: LevelFilter,
    pub(super) watches: WatchSettings,
    listener: ListenerSettings,
    tls_cert: Option<PathBuf>,
    tls_key: Option<PathBuf>,
    listener_problem: Option<String>,
}

impl Settings {
    /// The settings of `mcp`. `lookup` is given each variable's full name.
    pub fn read(lookup: impl Fn(&str) -> Option<String>) -> Self {
        Self::read_for(Mode::Mcp, lookup)
    }

    /// Never fails: a bad setting keeps its default, and becomes the reason why calls are refused
    /// or `serve` does not start.
    pub fn read_for(mode: Mode, lookup: impl Fn(&str) -> Option<String>) -> Self {
        let mut settings = Self::blank(mode);
        settings.watches.state_dir = default_state_dir(&lookup);
        for setting in TABLE.iter().filter(|setting| setting.modes.contains(&mode)) {
            let variable = setting.variable();
            if let Err(fault) = settings.apply(setting, lookup(&variable).as_deref()) {
                let problem = match setting.modes {
                    [Mode::Serve] => &mut settings.listener_problem,
                    _ => &mut settings.engine.problem,
                };
                let sentence = format!("{variable} {fault}.");
                *problem =
                    Some(problem.take().map_or(sentence.clone(), |earlier| format!("{earlier} {sentence}")));
            }
        }
        settings
    }

    /// The settings of `--demo`: nothing that points at a real instance is read, and writes are on.
    pub fn demo(mode: Mode, lookup: impl Fn(&str) -> Option<String>) -> Self {
        let settings = Self::read_for(mode, |variable| match variable.strip_prefix(PREFIX)? {
            "URL" => Some("https://forgejo.example".to_owned()),
            "CA_FILE" | "CREDENTIAL_FILE" | "WORKSPACE" => None,
            "WRITES" => Some("full".to_owned()),
            _ => lookup(variable),
        });
        Self { demo: true, ..settings }
    }

    /// What `serve` listens with, or why it must not start.
    pub fn listener(&self) -> Result<ListenerSettings, String> {
        if let Some(problem) = &self.listener_problem {
            return Err(problem.clone());
        }
        let identity = match (&self.tls_cert, &self.tls_key) {
            (None, None) => None,
            (Some(cert), Some(key)) => Some(
                Identity::load(cert, key)
                    .map_err(|fault| format!("{PREFIX}TLS_CERT and {PREFIX}TLS_KEY: {fault}."))?,
            ),
            _ => return Err(format!("Set both {PREFIX}TLS_CERT and {PREFIX}TLS_KEY, or neither.")),
        };
        Ok(ListenerSettings { identity, ..self.listener.clone() })
    }

    /// What works, but probably not as the operator meant.
    pub fn warnings(&self) -> Vec<String> {
        let is_plain = self.url.as_ref().is_some_and(|url| url.scheme() == "http");
        [
            (is_plain, "URL is plain http, so credentials travel unencrypted."),
            (
                self.engine.writes == Writes::Invalid,
                "WRITES is not one of off, write and full, so it acts as off.",
            ),
        ]
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, warning)| format!("{PREFIX}{warning}"))
        .collect()
    }

    /// Only a start: the table's defaults are applied over it.
    fn blank(mode: Mode) -> Self {
        Self {
            mode,
            demo: false,
            engine: Config::default(),
            url: None,
            credential_file: None,
            workspace: None,
            extra_roots: Vec::new(),
            max_concurrency: NonZeroUsize::MIN,
            request_gap: None,
            log_level: LevelFilter::OFF,
            watches: WatchSettings::default(),
            listener: ListenerSettings::default(),
            tls_cert: None,
            tls_key: None,
            listener_problem: None,
        }
    }

    fn apply(&mut self, setting: &Setting, given: Option<&str>) -> Result<(), String> {
        if let Some(default) = setting.default {
            (setting.apply)(self, default)?;
        }
        match given.map(str::trim).filter(|value| !value.is_empty()) {
            Some(value) if !is_placeholder(value) => (setting.apply)(self, value),
            Some(_) if setting.guards => {
                Err("holds a ${...} that was not expanded; give it a value, or remove it".to_owned())
            }
            _ if setting.required => Err(format!("is not set. {}", setting.meaning.trim_end_matches('.'))),
            _ => Ok(()),
        }
    }
}

/// A host leaves `${NAME}` in place when it has no such variable.
pub fn is_placeholder(value: &str) -> bool {
    value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(|name| !name.contains('}'))
}

/// A warning for each variable that is nearly a setting, since `WRITE_REPO` would restrict nothing.
pub fn misspelt(variables: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    variables.filter_map(|variable| {
        let name = variable.strip_prefix(PREFIX)?;
        let distances =
            TABLE.iter().map(|setting| (strsim::damerau_levenshtein(name, setting.name), setting.name));
        let (_, meant) = distances.min().filter(|(distance, _)| (1..=3).contains(distance))?;
        Some(format!(
            "{} is not a setting and is ignored. The nearest is {PREFIX}{meant}.",
            variable.escape_debug()
        ))
    })
}

/// The settings for `--help`.
pub fn help() -> String {
    let rows = TABLE.iter().map(|setting| {
        let default = setting.default.map(|default| format!(" [default: {default}]")).unwrap_or_default();
        format!("\n  {}{default}\n      {}", setting.variable(), setting.meaning)
    });
    "Settings, from the environment:".to_owned() + &rows.collect::<String>()
}

/// The table of `docs/settings.md`.
pub fn markdown_table() -> String {
    let rows = TABLE.iter().map(|setting| {
        let default = match setting.default {
            Some(default) => format!("`{default}`"),
            None => if setting.required { "required" } else { "none" }.to_owned(),
        };
        let modes: Vec<&str> = setting.modes.iter().map(Into::into).collect();
        format!("| `{}` | {default} | {} | {} |\n", setting.variable(), modes.join(", "), setting.meaning)
    });
    "| Variable | Default | Read by | Meaning |\n|---|---|---|---|\n".to_owned() + &rows.collect::<String>()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(mode: Mode, given: &[(&str, &str)]) -> Settings {
        Settings::read_for(mode, |variable| {
            let mut all = given.iter().chain(&[("URL", "https://forgejo.example")]);
            all.find(|(name, _)| variable.strip_prefix(PREFIX) == Some(name))
                .map(|(_, value)| (*value).into())
        })
    }

    #[test]
    fn the_defaults_are_valid_and_agree_with_the_engines() {
        let settings = read(Mode::Serve, &[]);
        assert_eq!(format!("{:?}", settings.engine), format!("{:?}", Config::default()));
        assert_eq!(settings.listener().unwrap().port, 8080);
    }

    #[test]
    fn a_placeholder_is_unset_unless_that_would_be_less_safe() {
        assert_eq!(read(Mode::Mcp, &[("TIMEOUT_MS", "${T}"), ("RPS", " ")]).engine.problem, None);
        assert!(read(Mode::Mcp, &[("WRITE_REPOS", "${R}")]).engine.problem.unwrap().contains("WRITE_REPOS"));
        assert!(read(Mode::Serve, &[("TLS_KEY", "${K}")]).listener().err().unwrap().contains("TLS_KEY"));
    }

    #[test]
    fn a_command_ignores_the_settings_of_another() {
        assert_eq!(read(Mode::Serve, &[("CREDENTIAL_FILE", "${F}")]).engine.problem, None);
        assert_eq!(read(Mode::Mcp, &[("HTTP_PORT", "x")]).engine.problem, None);
    }

    #[test]
    fn a_near_miss_is_reported_with_the_setting_that_was_meant() {
        let names = ["VBCDX_FORGEJO_WRITE_REPO", "VBCDX_FORGEJO_URL", "VBCDX_FORGEJO_ENTRYPOINT", "URI"];
        let warnings: Vec<_> = misspelt(names.into_iter().map(Into::into)).collect();
        assert!(
            matches!(&warnings[..], [only] if only.ends_with("VBCDX_FORGEJO_WRITE_REPOS.")),
            "{warnings:?}"
        );
    }
}
