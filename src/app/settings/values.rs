//! The kinds of value that settings take. No error repeats the value: it may be a misplaced secret.

use std::fmt::Display;
use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use http::uri::Authority;
use url::Url;

pub const MANY: NonZeroUsize = NonZeroUsize::MIN.saturating_add(99_999);
pub const WAITS: RangeInclusive<u64> = 100..=3_600_000;

pub fn number<N: FromStr + PartialOrd + Display>(value: &str, range: RangeInclusive<N>) -> Result<N, String> {
    let number = value.parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("must be a whole number from {} to {}", range.start(), range.end()))
}

pub fn millis(value: &str, range: RangeInclusive<u64>) -> Result<Duration, String> {
    number(value, range).map(Duration::from_millis)
}

pub fn gap_of_rate(value: &str) -> Result<Duration, String> {
    let rate = value.parse::<f64>().ok().filter(|rate| (0.01..=1e6).contains(rate));
    rate.map(|rate| Duration::from_secs_f64(rate.recip()))
        .ok_or_else(|| "must be a number from 0.01 to 1000000".into())
}

pub fn choice<T: Copy>(value: &str, choices: &[(impl Display, T)]) -> Result<T, String> {
    let chosen = choices.iter().find(|(name, _)| name.to_string().eq_ignore_ascii_case(value));
    chosen.map(|(_, meaning)| *meaning).ok_or_else(|| {
        format!(
            "must be one of: {}",
            choices.iter().map(|(name, _)| name.to_string()).collect::<Vec<_>>().join(", ")
        )
    })
}

pub fn list<T>(value: &str, item: fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
    value.split(',').map(str::trim).filter(|text| !text.is_empty()).map(item).collect()
}

pub fn full_path(value: &str) -> Result<PathBuf, String> {
    let path = Some(PathBuf::from(value)).filter(|path| path.is_absolute());
    path.ok_or_else(|| "must be a full path that starts with /; neither ~ nor a variable is expanded".into())
}

pub fn ip_address(value: &str) -> Result<IpAddr, String> {
    if value.eq_ignore_ascii_case("localhost") {
        return Ok(Ipv4Addr::LOCALHOST.into());
    }
    let address = value.trim_start_matches('[').trim_end_matches(']').parse();
    address.map_err(|_| "must be an IP address, such as 127.0.0.1, 0.0.0.0 or ::, or localhost".into())
}

/// The instance's root, also when its API's address was given.
pub fn instance(value: &str) -> Result<Url, String> {
    let mut url = web_address(value).ok_or(
        "must be an http or https address, such as https://forgejo.example, with no user, query, fragment or space",
    )?;
    let path = url.path().trim_end_matches('/');
    let root = path.strip_suffix("/api/v1").unwrap_or(path).to_owned();
    url.set_path(&root);
    Ok(url)
}

/// An origin as a browser spells it.
pub fn origin(value: &str) -> Result<String, String> {
    let url = web_address(value).filter(|url| url.path() == "/" && !value.contains('*'));
    url.map(|url| url.origin().ascii_serialization()).ok_or_else(|| {
        "must list exact origins, such as https://app.example:8443, with no path or wildcard".into()
    })
}

pub fn authority(value: &str) -> Result<Authority, String> {
    let authority = value.parse::<Authority>().ok().filter(|authority| {
        !value.contains(['@', '*']) && (authority.port().is_some() || authority.host() == value)
    });
    authority.ok_or_else(|| {
        "must list hosts, such as mcp.example or mcp.example:8443, with no scheme or wildcard".into()
    })
}

fn web_address(value: &str) -> Option<Url> {
    // The parser would drop or rewrite these, and so take an address that was never meant.
    let is_exact = value.contains("://") && !value.contains(|c: char| c.is_control() || " \\{}".contains(c));
    Url::parse(value).ok().filter(|url| {
        is_exact
            && matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && (url.password(), url.query(), url.fragment()) == (None, None, None)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_instance_gives_its_root() {
        for value in ["https://h/git", "https://h/git/", "HTTPS://H:443/git/api/v1", "https://h/git/api/v1/"]
        {
            assert_eq!(instance(value).unwrap().as_str(), "https://h/git");
        }
        assert_eq!(instance("http://h:3000/api/v1").unwrap().as_str(), "http://h:3000/");
    }

    #[test]
    fn an_address_with_anything_more_is_refused() {
        for value in [
            "h",
            "http:h",
            "ftp://h",
            "https://u@h",
            "https://:p@h",
            "https://h?",
            "https://h#",
            "https://h\t/a",
            "https://${H}",
        ] {
            assert!(instance(value).is_err(), "{value}");
        }
    }

    #[test]
    fn origins_and_hosts_are_exact() {
        assert_eq!(
            list("https://A.example:443/, http://b:81", origin).unwrap(),
            ["https://a.example", "http://b:81"]
        );
        for value in ["*", "null", "https://*.example", "https://a.example/app"] {
            assert!(origin(value).is_err(), "{value}");
        }
        for value in ["*", "https://a.example", "a.example:http", "u@a.example"] {
            assert!(authority(value).is_err(), "{value}");
        }
    }
}
