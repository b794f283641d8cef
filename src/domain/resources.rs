//! Resources: a URI names a call of a read tool, and its data is the document.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::schema::into_object;
use crate::ports::transport::JsonObject;

const REF_QUERY: &str = "{?ref}";

pub struct Template {
    /// RFC 6570. Each variable is the tool's argument of that name.
    pub uri: &'static str,
    pub name: &'static str,
    pub description: &'static str,
    pub tool: &'static str,
    /// The most rows, for a list.
    limit: Option<usize>,
}

pub const TEMPLATES: &[Template] = &[
    Template::new("forgejo://repo/{owner}/{repo}", "repository", "A repository", "get_repository"),
    Template::new("forgejo://repo/{owner}/{repo}/issue/{index}", "issue", "An issue", "get_issue"),
    Template::new(
        "forgejo://repo/{owner}/{repo}/pr/{index}",
        "pull_request",
        "A pull request",
        "get_pull_request",
    ),
    Template::new("forgejo://repo/{owner}/{repo}/file/{+path}{?ref}", "file", "A file", "get_file"),
    Template {
        limit: Some(30),
        ..Template::new(
            "forgejo://repo/{owner}/{repo}/branch_protections",
            "branch_protections",
            "A repository's first 30 branch protection rules",
            "list_branch_protections",
        )
    },
    Template::new(
        "forgejo://repo/{owner}/{repo}/branch_protection/{rule}",
        "branch_protection",
        "A branch protection rule",
        "get_branch_protection",
    ),
];

impl Template {
    const fn new(
        uri: &'static str,
        name: &'static str,
        description: &'static str,
        tool: &'static str,
    ) -> Self {
        Self { uri, name, description, tool, limit: None }
    }

    /// The tool's arguments, if the URI fits. The tool checks their values.
    pub fn arguments(&self, uri: &str) -> Option<JsonObject> {
        let mut arguments = JsonObject::new();
        let mut take = |name: &str, encoded: &str| {
            let value = percent_decode_str(encoded).decode_utf8().ok()?;
            (!value.is_empty() && !encoded.contains(['?', '#'])).then(|| {
                arguments.insert(name.to_owned(), value.into());
            })
        };
        let (path, query) = uri.split_once('?').map_or((uri, None), |(path, query)| (path, Some(query)));
        if let Some(query) = query {
            let is_only_ref = self.uri.ends_with(REF_QUERY) && !query.contains('&');
            match query.strip_prefix("ref=").filter(|_| is_only_ref)? {
                // How a host expands the template when its user leaves the field blank.
                "" => {}
                name => take("ref", name)?,
            }
        }
        // The last part keeps any further slashes, which only a `{+variable}` may hold.
        let pattern = self.uri.trim_end_matches(REF_QUERY).split('/');
        let mut parts = path.splitn(pattern.clone().count(), '/');
        for expected in pattern {
            let part = parts.next()?;
            match expected.strip_prefix('{').and_then(|variable| variable.strip_suffix('}')) {
                Some(name) if name.starts_with('+') || !part.contains('/') => {
                    take(name.trim_start_matches('+'), part)?
                }
                None if part == expected => {}
                _ => return None,
            }
        }
        arguments.extend(self.limit.map(|limit| ("limit".to_owned(), limit.into())));
        Some(arguments)
    }

    /// A successful envelope's data and notes. A document that is not whole names the tool that reads on.
    pub fn document(&self, envelope: Value) -> JsonObject {
        let mut envelope = into_object(envelope);
        let mut document = envelope.remove("data").map(into_object).unwrap_or_default();
        if document
            .iter()
            .any(|(name, value)| (name == "has_more" || name.ends_with("truncated")) && value == true)
        {
            document.extend([("truncated".into(), true.into()), ("read_more_with".into(), self.tool.into())]);
        }
        document.extend(envelope.remove_entry("notes"));
        document
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resolve(uri: &str) -> Option<(&'static str, Value)> {
        TEMPLATES.iter().find_map(|template| Some((template.tool, template.arguments(uri)?.into())))
    }

    #[test]
    fn a_variable_is_decoded_once_and_a_plus_stays() {
        let file = json!({"owner": "a", "repo": "b", "path": "docs/50% é?.md", "ref": "fix/a#1+b"});
        let uri = "forgejo://repo/a/b/file/docs/50%25%20%C3%A9%3F.md?ref=fix%2Fa%231+b";
        assert_eq!(resolve(uri), Some(("get_file", file)));
        let rule = json!({"owner": "a", "repo": "b", "rule": "release/*"});
        assert_eq!(
            resolve("forgejo://repo/a/b/branch_protection/release%2F*"),
            Some(("get_branch_protection", rule))
        );
    }

    #[test]
    fn a_blank_ref_is_the_default_branch() {
        let file = json!({"owner": "a", "repo": "b", "path": "c"});
        assert_eq!(resolve("forgejo://repo/a/b/file/c?ref="), Some(("get_file", file)));
    }

    #[test]
    fn a_uri_that_fits_no_template_is_not_guessed_at() {
        for rest in
            ["a", "a/", "a/b/", "a/b/issue", "a/b/issue/1/2", "a/b/issue/1#c", "a/b?ref=x", "a/b/file/%ff"]
        {
            assert_eq!(resolve(&format!("forgejo://repo/{rest}")), None, "{rest}");
        }
        assert_eq!(resolve("forgejo://repo/a/b/file/c?ref=x&y=z"), None);
        assert_eq!(resolve("https://repo/a/b"), None);
    }
}
