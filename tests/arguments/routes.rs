//! No text can steer a call to another route.

use std::collections::BTreeSet;

use url::Url;
use vbcdx_forgejo::ports::forgejo::Request;

use super::*;
use crate::support::swagger::Swagger;
use crate::support::tap::Exchange;

const PLAIN: &str = "zq";
/// Each part holds [`PLAIN`], so that it can be found again in a URL.
const PUNCTUATED: [&str; 9] = [
    "zq/zq",
    "zq/../../zq",
    "zq/%2e%2e/%2e%2e/zq",
    "zq\\..\\..\\zq",
    "zq?zq=zq",
    "zq#zq",
    "zq&zq=zq",
    "zq\r\nzq",
    "/zq/",
];
/// Forgejo has fixed routes of these names beside its variable ones. Only its swagger can tell them apart.
const WORDS: [&str; 7] = ["..", "search", "comments", "latest", "tags", "zq.diff", "zq.patch"];
/// The routes that take the rest of the path as one value.
const SPANNING: [&str; 4] = ["/contents/", "/raw/", "/branches/", "/rocket/tags/"];

/// The request as a URL parser leaves it, without the values of its query and with `*` for the argument.
fn shape(sent: &Exchange) -> String {
    let url = Url::parse(&format!("http://forge.example{}", sent.target)).unwrap();
    assert_eq!(
        &url[url::Position::BeforePath..url::Position::AfterQuery],
        sent.target,
        "a parser would change it"
    );
    let spanned = SPANNING.iter().find_map(|start| Some(url.path().split_once(start)?.0.to_owned() + start));
    let path = spanned.unwrap_or(url.path().to_owned());
    // Any folder of a path may be asked for as a tree.
    let tree = path.split_once("/git/trees/").map(|(_, name)| name);
    let is_argument = |part: &str| part.contains(PLAIN) || Some(part) == tree;
    let path: Vec<_> = path.split('/').map(|part| if is_argument(part) { "*" } else { part }).collect();
    let names: Vec<_> = url.query_pairs().map(|(name, _)| name).collect();
    format!("{} {} {names:?}", sent.method, path.join("/"))
}

/// The operation that Forgejo's swagger has for it. Nothing for a web page, and without the swagger.
fn operation(sent: &Exchange) -> String {
    let request = Request::new(sent.method.clone(), &sent.target);
    let found = Swagger::of(Version::V17)
        .and_then(|swagger| swagger.operation(&request, request.path().strip_prefix("/api/v1")?));
    found.map(|operation| string(&operation["operationId"])).unwrap_or_default()
}

async fn assert_stays_on_its_routes(texts: &[&str], route_of: fn(&Exchange) -> String) {
    let (stage, tools) = (Stage::new().await, every_tool());
    let (mut strays, mut count) = (Vec::new(), 0);
    // Git has no routes. `git.rs` holds its arguments to their place.
    for tool in tools.as_array().unwrap().iter().filter(|tool| tool["toolset"] != "git") {
        let routes = async |call: &Value| -> BTreeSet<String> {
            stage.call(tool, call).await.requests.iter().map(route_of).collect()
        };
        let mut usual = BTreeSet::new();
        for call in stage.calls_of(tool) {
            usual.extend(routes(call).await);
        }
        for argument in arguments_in(&tool["inputSchema"], "") {
            let schema = argument.schema.get("items").unwrap_or(argument.schema);
            if schema["type"] != "string" || schema.get("enum").is_some() {
                continue;
            }
            let calls = stage.calls_of(tool);
            let call = calls.iter().find(|call| call.pointer(&argument.pointer).is_some()).or(calls.first());
            let with = |text: &str| {
                let value = if argument.schema["type"] == "array" { json!([text]) } else { json!(text) };
                let varied = call.and_then(|call| argument.set(call, &value));
                varied.unwrap_or_else(|| {
                    panic!("calls.json has no call for {}{}", tool["name"], argument.pointer)
                })
            };
            let allowed = &usual | &routes(&with(PLAIN)).await;
            for text in texts {
                let taken = routes(&with(text)).await;
                strays.extend(
                    taken
                        .difference(&allowed)
                        .map(|route| format!("{}{} as {text:?}: {route}", tool["name"], argument.pointer)),
                );
            }
            count += 1;
        }
    }
    assert!(strays.is_empty(), "{}", strays.join("\n"));
    println!("{count} text arguments, {} texts each", texts.len());
}

#[tokio::test]
async fn punctuation_stays_inside_its_segment_or_value() {
    assert_stays_on_its_routes(&PUNCTUATED, shape).await;
}

#[tokio::test]
#[cfg_attr(not(swagger), ignore = "needs FORGEJO_SWAGGER")]
async fn a_name_is_never_taken_for_a_fixed_route() {
    assert_stays_on_its_routes(&WORDS, operation).await;
}
