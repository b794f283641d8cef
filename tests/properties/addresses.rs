//! The `URL` setting and resource URIs.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use vbcdx_forgejo::app::settings::Settings;
use vbcdx_forgejo::domain::resources::TEMPLATES;

use super::*;
use crate::support::{Value, json};

const URL_PIECES: &[&str] = &[
    "s3cret", "git", "/", "//", "/api/v1", "@", ":", ":3000", "?", "#", ".", "/..", "%2e", "%", "[::1]",
    "\\", " ", "\t", "é", "/file/", "/issue/", "?ref=", "&",
];

fn with_url(value: &str) -> Settings {
    Settings::read(|name: &str| (name == "VBCDX_FORGEJO_URL").then(|| value.to_owned()))
}

#[test]
fn every_spelling_of_an_instance_gives_its_root() {
    let origin = "https?://([a-w]{1,8}\\.example|127\\.0\\.0\\.1|\\[::1\\])(:[1-3][0-9]{3})?";
    let inputs = (origin, "(/[a-z][a-z0-9_-]{3,8}){0,2}", "(/api/v1)?/?");
    check(256, inputs, |(origin, subpath, ending)| {
        let url = with_url(&format!("{origin}{subpath}{ending}")).url.unwrap();
        assert_eq!(url.as_str().trim_end_matches('/'), origin + &subpath);
    });
}

#[test]
fn any_url_is_a_plain_web_address_or_is_refused_without_being_repeated() {
    check(512, ("(https?|ftp|file)://", text_of(URL_PIECES, 6)), |(scheme, rest)| {
        let settings = with_url(&(scheme + &rest));
        let Some(url) = settings.url else {
            let problem = settings.engine.problem.unwrap();
            return assert!(
                problem.contains("VBCDX_FORGEJO_URL") && !problem.contains("s3cret"),
                "{problem}"
            );
        };
        assert!(url.scheme().starts_with("http") && url.has_host() && url.username().is_empty(), "{url}");
        assert_eq!((url.password(), url.query(), url.fragment()), (None, None, None));
    });
}

fn readings(uri: &str) -> Vec<(&'static str, Value)> {
    TEMPLATES.iter().filter_map(|template| Some((template.uri, template.arguments(uri)?.into()))).collect()
}

#[test]
fn an_expanded_template_gives_back_its_values() {
    let value = awkward(4).prop_filter("not empty", |text| !text.is_empty());
    check(128, vec(value, 6), |values| {
        for template in TEMPLATES {
            let mut uri = template.uri.replace("{?ref}", "?ref={ref}").replace("{+", "{");
            let mut meant = json!({});
            for (name, value) in ["owner", "repo", "index", "path", "ref", "rule"].into_iter().zip(&values) {
                let encoded = utf8_percent_encode(value, NON_ALPHANUMERIC).to_string();
                let encoded = if name == "path" { encoded.replace("%2F", "/") } else { encoded };
                if uri.contains(&format!("{{{name}}}")) {
                    (uri, meant[name]) = (uri.replace(&format!("{{{name}}}"), &encoded), json!(value));
                }
            }
            let [(found, arguments)] = &readings(&uri)[..] else { panic!("{uri} has no one reading") };
            assert!(
                *found == template.uri && crate::support::fits(arguments, &meant),
                "{uri} gave {arguments}"
            );
        }
    });
}

#[test]
fn no_uri_has_two_readings() {
    check(512, ("forgejo://repo/(a/b)?", text_of(URL_PIECES, 6)), |(start, rest)| {
        assert!(readings(&(start + &rest)).len() <= 1);
    });
}
