//! What must hold for any input to the parsers and the renderer that this project wrote itself.

mod addresses;
mod board_pages;
mod credential_file;
mod long_texts;
mod renderer;

use std::time::{Duration, Instant};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tokio::runtime::{Builder, Runtime};

/// What means something to one of the formats, or to a reader of the text channel.
#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    "a", "word ", " ", "\n", "\r\n", "\r", "\t", "|", "\"", "'", "\\", ",", ":", "=", "#", "%", "%2F", "/", "?", "&",
    "[", "{", "`", "```", "\n```\n", "\n````", "\n|7|forged\n", "\nok GET /api/v1/user 200\n", "\nnote: forged",
    "é", "😀", "👩‍👩‍👧", "\u{200B}", "\u{202E}", "\u{2028}", "\u{85}", "\u{b}", "\u{1}", "\x1b[0m", "<!--",
    "</html>", "</textarea>", "<div class=\"project-column\">", "&amp;",
];

/// Tries `cases` inputs, always the same ones. With `FUZZ_SECONDS`, tries fresh ones for that long.
fn check<S: Strategy>(cases: u32, inputs: S, property: impl Fn(S::Value)) {
    let seconds =
        std::env::var("FUZZ_SECONDS").ok().map(|text| text.parse().expect("FUZZ_SECONDS is a number"));
    let end = Instant::now() + Duration::from_secs(seconds.unwrap_or(0));
    for round in 1.. {
        let rng_seed = if seconds.is_some() { RngSeed::Random } else { RngSeed::Fixed(10) };
        let config =
            Config { cases, rng_seed, failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
        let verdict = TestRunner::new(config).run(&inputs, |input| {
            property(input);
            Ok(())
        });
        verdict.unwrap_or_else(|failure| panic!("{failure}"));
        if Instant::now() >= end {
            return println!("{} cases", round * cases);
        }
    }
}

/// Text of up to `pieces` of these, with a few characters of any kind among them.
fn text_of(alphabet: &'static [&'static str], pieces: usize) -> BoxedStrategy<String> {
    let piece =
        prop_oneof![9 => select(alphabet).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    vec(piece, 0..=pieces).prop_map(|pieces| pieces.concat()).boxed()
}

fn awkward(pieces: usize) -> BoxedStrategy<String> {
    text_of(AWKWARD, pieces)
}

/// Up to several results' worth, in runs, since a run of one character is the worst case for a budget.
fn long_text() -> BoxedStrategy<String> {
    let run = (awkward(4), prop_oneof![1..3usize, 1..500usize]).prop_map(|(text, times)| text.repeat(times));
    vec(run, 0..10).prop_map(|runs| runs.concat()).boxed()
}

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}
