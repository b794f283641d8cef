//! Argument coercion.

use proptest::sample::Index;
use vbcdx_forgejo::domain::catalog;

use super::oracles::arguments::*;
use super::*;
use crate::support::json;

#[test]
fn any_argument_keeps_its_meaning_or_is_refused() {
    const PIECES: &[&str] = &["7", "0", ".0", "-", "e3", " ", "true", "[", "]", "\"a\"", "s3cret", "..", "/"];
    check(1024, (any::<[Index; 2]>(), text_of(PIECES, 3), any::<bool>()), |([tool, at], text, as_json)| {
        let tool = tool.get(catalog::entries());
        let mut given = example(&json!(tool.input()), "a").as_object().unwrap().clone();
        let at = at.index(given.len().max(1));
        if let Some(value) = given.values_mut().nth(at) {
            *value = serde_json::from_str(&text).ok().filter(|_| as_json).unwrap_or_else(|| json!(text));
        }
        keep_their_meaning_or_are_refused(tool, &given);
    });
}
