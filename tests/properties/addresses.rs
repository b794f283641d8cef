//! The `URL` setting and resource URIs.

use super::oracles::addresses::*;
use super::*;

const URL_PIECES: &[&str] = &[
    "s3cret", "git", "/", "//", "/api/v1", "@", ":", ":3000", "?", "#", ".", "/..", "%2e", "%", "[::1]",
    "\\", " ", "\t", "é", "/file/", "/issue/", "?ref=", "&",
];

#[test]
fn every_spelling_of_an_instance_gives_its_root() {
    let origin = "https?://([a-w]{1,8}\\.example|127\\.0\\.0\\.1|\\[::1\\])(:[1-3][0-9]{3})?";
    let inputs = (origin, "(/[a-z][a-z0-9_-]{3,8}){0,2}", "(/api/v1)?/?");
    check(256, inputs, |(origin, subpath, ending)| {
        assert_eq!(root(&format!("{origin}{subpath}{ending}")), Ok(origin + &subpath));
    });
}

#[test]
fn any_url_is_a_plain_web_address_or_is_refused_without_being_repeated() {
    check(512, ("(https?|ftp|file)://", text_of(URL_PIECES, 6)), |(scheme, rest)| {
        is_plain_or_refused_unrepeated(&(scheme + &rest));
    });
}

#[test]
fn an_expanded_template_gives_back_its_values() {
    let value = awkward(4).prop_filter("not empty", |text| !text.is_empty());
    check(128, vec(value, 6), |values| templates_give_back(&values));
}

#[test]
fn no_uri_has_two_readings() {
    check(512, ("forgejo://repo/(a/b)?", text_of(URL_PIECES, 6)), |(start, rest)| {
        has_at_most_one_reading(&(start + &rest));
    });
}
