//! Checks REST requests and replies against Forgejo's own swagger, from the folder `FORGEJO_SWAGGER` names.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::{env, fs};

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use http::StatusCode;
use jsonschema::Validator;
use serde_json::{Map, Value, json};
use vbcdx_forgejo::adapters::fake::Version;
use vbcdx_forgejo::ports::forgejo::Request;

/// Where Forgejo does something that its swagger does not say, as globs over violations.
static EXCEPTIONS: LazyLock<GlobSet> = LazyLock::new(|| {
    let rules = include_str!("swagger_exceptions.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    GlobSet::new(rules.map(|rule| Glob::new(rule).unwrap())).unwrap()
});

/// Path parameters whose value may hold slashes.
const SPANNING: [&str; 7] = ["{filepath}", "{branch}", "{head}", "{basehead}", "{archive}", "{tag}", "{ref}"];

pub struct Swagger {
    document: Value,
    templates: Vec<String>,
    routes: GlobSet,
    validators: Mutex<HashMap<String, Arc<Validator>>>,
}

impl Swagger {
    /// `None` when the tests run without swagger files.
    pub fn of(version: Version) -> Option<&'static Self> {
        static LOADED: [OnceLock<Swagger>; Version::ALL.len()] = [const { OnceLock::new() }; _];
        let position = Version::ALL.iter().position(|known| *known == version).unwrap();
        cfg!(swagger).then(|| LOADED[position].get_or_init(|| Self::load(version.major())))
    }

    fn load(major: u8) -> Self {
        let folder = env::var("FORGEJO_SWAGGER").unwrap();
        let prefix = format!("swagger-forgejo-{major}.");
        let mut files = fs::read_dir(&folder).expect("FORGEJO_SWAGGER names a folder").map(Result::unwrap);
        let file = files.find(|file| file.file_name().to_string_lossy().starts_with(&prefix));
        let file = file.unwrap_or_else(|| panic!("no {prefix}*.json in {folder}"));
        let document: Value = serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();

        let templates: Vec<String> = document["paths"].as_object().unwrap().keys().cloned().collect();
        let mut routes = GlobSetBuilder::new();
        for template in &templates {
            let spanned = SPANNING.iter().find_map(|name| template.strip_suffix(name));
            let template = spanned.map_or(template.clone(), |start| format!("{start}**"));
            let parts = template.split(['{', '}']).enumerate();
            let wildcard = |name| if name == "diffType" { "{diff,patch}" } else { "?*" };
            let glob: String =
                parts.map(|(at, part)| if at % 2 == 0 { part } else { wildcard(part) }).collect();
            routes.add(GlobBuilder::new(&glob).literal_separator(true).build().unwrap());
        }
        Self { document, templates, routes: routes.build().unwrap(), validators: Mutex::default() }
    }

    pub fn check_request(&self, request: &Request) -> Result<(), String> {
        let Some(path) = request.path().strip_prefix("/api/v1") else { return Ok(()) };
        let Some(operation) = self.operation(request, path) else {
            return report(&format!("{} {path}", request.method), request, vec!["no such route".to_owned()]);
        };
        let declared = operation["parameters"].as_array().map_or(&[][..], Vec::as_slice);
        let mut problems = Vec::new();

        let query = request.target.split_once('?').map_or("", |(_, query)| query);
        for (name, text) in form_urlencoded::parse(query.as_bytes()) {
            match declared.iter().find(|known| known["in"] == "query" && known["name"] == *name) {
                Some(parameter) if parameter_takes(parameter, &text) => {}
                Some(_) => problems.push(format!("query {name} cannot be {text}")),
                None => problems.push(format!("query {name} is not declared")),
            }
        }
        if !request.body.is_empty() {
            match declared.iter().find(|known| known["in"] == "body") {
                Some(body) => problems.extend(self.misfits("body", &body["schema"], &request.body)),
                None => problems.push("takes no body".to_owned()),
            }
        }
        report(operation["operationId"].as_str().unwrap(), request, problems)
    }

    pub fn check_reply(&self, request: &Request, status: StatusCode, body: &[u8]) -> Result<(), String> {
        let Some(path) = request.path().strip_prefix("/api/v1") else { return Ok(()) };
        let Some(operation) = self.operation(request, path) else {
            let problems = (status.is_success()).then(|| "answered on no such route".to_owned());
            return report(&format!("{} {path}", request.method), request, problems.into_iter().collect());
        };
        let declared = self.resolve(&operation["responses"][status.as_str()]);
        let schema = &declared["schema"];
        let is_json = matches!(self.resolve(schema)["type"].as_str(), Some("object" | "array"));
        let problems = if declared.is_null() {
            vec![format!("status {} is not declared", status.as_u16())]
        } else if is_json && status.is_success() {
            self.misfits("reply", schema, body)
        } else {
            Vec::new()
        };
        report(operation["operationId"].as_str().unwrap(), request, problems)
    }

    /// Of the routes that match, the one with the most literal text.
    pub fn operation(&self, request: &Request, path: &str) -> Option<&Value> {
        let method = request.method.as_str().to_lowercase();
        let literal = |template: &&String| template.split(['{', '}']).step_by(2).map(str::len).sum::<usize>();
        let matching = self.routes.matches(path).into_iter().map(|at| &self.templates[at]);
        let paths = &self.document["paths"];
        Some(
            &paths[matching.filter(|template| paths[template].get(&method).is_some()).max_by_key(literal)?]
                [&method],
        )
    }

    fn resolve<'a>(&'a self, node: &'a Value) -> &'a Value {
        let target = node["$ref"].as_str().and_then(|to| self.document.pointer(to.strip_prefix('#')?));
        target.unwrap_or(node)
    }

    fn misfits(&self, part: &str, schema: &Value, bytes: &[u8]) -> Vec<String> {
        let Ok(json) = serde_json::from_slice::<Value>(bytes) else {
            return vec![format!("{part} is not JSON")];
        };
        let validator = self
            .validators
            .lock()
            .unwrap()
            .entry(schema.to_string())
            .or_insert_with(|| {
                let mut definitions = Map::new();
                let mut root = self.strict(schema, &mut definitions);
                root = json!({"allOf": [root], "definitions": definitions});
                Arc::new(jsonschema::draft7::options().should_validate_formats(true).build(&root).unwrap())
            })
            .clone();
        let errors = validator.iter_errors(&json).filter(|error| !error.instance().is_null());
        errors.map(|error| format!("{part} at {}: {}", error.instance_path(), error.masked())).collect()
    }

    /// A copy of a schema that allows no undeclared property, with the definitions that it reaches.
    fn strict(&self, schema: &Value, definitions: &mut Map<String, Value>) -> Value {
        if let Some(name) = schema["$ref"].as_str().and_then(|to| to.strip_prefix("#/definitions/")) {
            if !definitions.contains_key(name) {
                definitions.insert(name.to_owned(), Value::Null);
                definitions[name] = self.strict(self.resolve(schema), definitions);
            }
            return json!({"$ref": schema["$ref"]});
        }
        let mut copy = schema.clone();
        for keyword in ["items", "additionalProperties"] {
            if schema[keyword].is_object() {
                copy[keyword] = self.strict(&schema[keyword], definitions);
            }
        }
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            copy["properties"][name] = self.strict(property, definitions);
            copy["additionalProperties"] = json!(false);
        }
        copy
    }
}

fn parameter_takes(parameter: &Value, text: &str) -> bool {
    let typed = match (parameter["type"].as_str(), parameter["format"].as_str()) {
        (Some("array"), _) => text.split(',').all(|item| parameter_takes(&parameter["items"], item)),
        (Some("integer"), _) => text.parse::<i64>().is_ok(),
        (Some("boolean"), _) => text.parse::<bool>().is_ok(),
        (_, Some("date-time")) => text.parse::<jiff::Timestamp>().is_ok(),
        _ => true,
    };
    typed && parameter["enum"].as_array().is_none_or(|values| values.iter().any(|value| value == text))
}

fn report(operation: &str, request: &Request, problems: Vec<String>) -> Result<(), String> {
    let violations = problems.iter().map(|problem| format!("{operation}: {problem}"));
    let violations: Vec<_> = violations.filter(|violation| !EXCEPTIONS.is_match(violation)).collect();
    match violations.is_empty() {
        true => Ok(()),
        false => Err(format!("{} ({} {})", violations.join("\n"), request.method, request.target)),
    }
}
