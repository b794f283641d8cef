//! Dependencies point inwards: the domain and the ports do no I/O and know no adapter.

use crate::support::sources::{code_lines, rust_files};

const IO_CRATES: [&str; 14] = [
    "axum",
    "clap",
    "hyper",
    "nix",
    "opentelemetry",
    "reqwest",
    "rmcp",
    "rusqlite",
    "rustls",
    "tokio",
    "tokio_postgres",
    "tokio_util",
    "tower",
    "tower_http",
];
const IO_MODULES: [&str; 6] = ["env", "fs", "net", "os", "process", "thread"];
const IO_CALLS: [&str; 7] =
    ["println!", "print!", "stdin(", "stdout(", "stderr(", "Instant::now(", "SystemTime::now("];

/// The words of a file that start or continue a path, each with the first word of that path.
/// `use std::{fs, io::Read}` gives `fs`, `io` and `Read` under `std`.
fn paths(code: &str) -> Vec<(String, String)> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut found = Vec::new();
    for (at, _) in code.match_indices("::") {
        let (before, after) = code.split_at(at);
        let root = before.rsplit(|character| !is_word(character)).next().unwrap();
        let after = after.trim_start_matches(':');
        let names = if after.starts_with('{') {
            after.split(';').next()
        } else {
            after.split(|c| !is_word(c)).next()
        };
        let words = names.unwrap().split(|character| !is_word(character)).filter(|word| !word.is_empty());
        found.extend(words.map(|word| (root.to_owned(), word.to_owned())));
    }
    found
}

/// What the code uses that a pure layer may not, given the layers of ours that it must not know.
fn breaches(text: &str, layers: &[&str]) -> Vec<String> {
    let code = code_lines(text).take_while(|line| *line != "mod tests {").collect::<Vec<_>>().join("\n");
    let forbidden = paths(&code).into_iter().filter(|(root, name)| match root.as_str() {
        "std" => IO_MODULES.contains(&name.as_str()),
        "crate" | "super" => layers.contains(&name.as_str()),
        root => IO_CRATES.contains(&root),
    });
    let calls = IO_CALLS.iter().filter(|call| code.contains(**call)).map(ToString::to_string);
    forbidden.map(|(root, name)| format!("{root}::{name}")).chain(calls).collect()
}

fn assert_pure(folder: &str, layers: &[&str]) {
    for (path, text) in rust_files(folder).iter().filter(|(path, _)| !path.ends_with("tests.rs")) {
        // An address is plain data.
        let found = breaches(&text.replace("std::net::SocketAddr", "SocketAddr"), layers);
        assert!(found.is_empty(), "{} uses {found:?}", path.display());
    }
}

#[test]
fn the_domain_is_pure() {
    assert_pure("src/domain", &["adapters", "app"]);
}

#[test]
fn ports_import_nothing_else_of_ours() {
    assert_pure("src/ports", &["adapters", "app", "domain"]);
}

#[test]
fn the_fake_shares_no_types_with_the_domain() {
    for (path, text) in rust_files("src/adapters/fake") {
        assert!(
            !paths(&text).contains(&("crate".into(), "domain".into())),
            "{} uses the domain",
            path.display()
        );
    }
}

#[test]
fn the_rule_sees_every_way_of_writing_an_import() {
    for impure in [
        "use tokio::time;",
        "let text = std::fs::read(path);",
        "use std::{\n    fmt,\n    net::TcpStream,\n};",
        "use crate::{ports, adapters::fake};",
        "use super::super::app::Settings;",
        "eprintln!(\"hello\");",
    ] {
        assert!(!breaches(impure, &["adapters", "app"]).is_empty(), "{impure}");
    }
    assert!(breaches("// not tokio::time\nuse std::{fmt, time::Duration};", &["adapters", "app"]).is_empty());
}
