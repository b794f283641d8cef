//! The `URL` setting and resource URIs.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use vbcdx_forgejo::app::settings::Settings;
use vbcdx_forgejo::domain::resources::{TEMPLATES, Template};

use super::SECRET;

const VARIABLES: [&str; 6] = ["owner", "repo", "index", "path", "ref", "rule"];

/// The instance's root without a final slash, or why the value is refused.
pub fn root(value: &str) -> Result<String, String> {
    let settings = Settings::read(|name: &str| (name == "VBCDX_FORGEJO_URL").then(|| value.to_owned()));
    let Some(url) = settings.url else { return Err(settings.engine.problem.unwrap()) };
    assert!(url.scheme().starts_with("http") && url.has_host() && url.username().is_empty(), "{url}");
    assert_eq!((url.password(), url.query(), url.fragment()), (None, None, None));
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

pub fn is_plain_or_refused_unrepeated(value: &str) {
    match root(value) {
        Ok(found) => assert_eq!(root(&format!("{found}/api/v1")), Ok(found)),
        Err(problem) => {
            assert!(problem.contains("VBCDX_FORGEJO_URL") && !problem.contains(SECRET), "{problem}")
        }
    }
}

pub fn has_at_most_one_reading(uri: &str) -> Option<(&'static Template, Value)> {
    let mut readings =
        TEMPLATES.iter().filter_map(|template| Some((template, template.arguments(uri)?.into())));
    let first = readings.next();
    assert!(readings.next().is_none(), "{uri} has two readings");
    first
}

/// No value is empty. They are used in turn.
pub fn templates_give_back(values: &[String]) {
    for template in TEMPLATES {
        let mut uri = template.uri.replace("{?ref}", "?ref={ref}").replace("{+", "{");
        let mut meant = Vec::new();
        for (name, value) in VARIABLES.into_iter().zip(values.iter().cycle()) {
            let encoded = utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
            let encoded = if name == "path" { encoded.replace("%2F", "/") } else { encoded };
            if uri.contains(&format!("{{{name}}}")) {
                uri = uri.replace(&format!("{{{name}}}"), &encoded);
                meant.push((name, value));
            }
        }
        let (found, arguments) = has_at_most_one_reading(&uri).expect(&uri);
        let is_meant = meant.iter().all(|(name, value)| arguments[name] == **value);
        assert!(found.uri == template.uri && is_meant, "{uri} gave {arguments}");
    }
}
