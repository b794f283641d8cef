//! Coverage-guided fuzzing of the parsers. `fuzz/run` builds and drives it.
//!
//! `PARSER` names the one that gets libFuzzer's input. With `SEEDS`, the program fills that folder and exits.

#![no_main]

mod input;
#[path = "../../tests/properties/oracles/mod.rs"]
mod oracles;
mod seeds;
mod targets;

use std::sync::LazyLock;
use std::{env, process};

use self::targets::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("PARSER").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        let names: Vec<_> = TARGETS.iter().map(|target| target.name).collect();
        eprintln!("PARSER must be one of: {}", names.join(", "));
        process::exit(2)
    })
});

fn start() {
    if let Some(folder) = env::var_os("SEEDS") {
        seeds::write(folder.as_ref()).expect("SEEDS names a folder that can be written");
        process::exit(0);
    }
    LazyLock::force(&TARGET);
}

libfuzzer_sys::fuzz_target!(init: start(), |bytes: &[u8]| (TARGET.check)(bytes));
