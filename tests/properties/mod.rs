//! What must hold for any input to the parsers and the renderer that this project wrote itself.

mod addresses;
mod arguments;
mod board_pages;
mod credential_file;
mod long_texts;
mod messages;
mod oracles;
mod renderer;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tokio::runtime::{Builder, Runtime};

use self::oracles::AWKWARD;

/// Tries `cases` inputs, always the same ones.
fn check<S: Strategy>(cases: u32, inputs: S, property: impl Fn(S::Value)) {
    let rng_seed = RngSeed::Fixed(10);
    let config =
        Config { cases, rng_seed, failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
    let verdict = TestRunner::new(config).run(&inputs, |input| {
        property(input);
        Ok(())
    });
    verdict.unwrap_or_else(|failure| panic!("{failure}"));
}

fn chunk_sizes() -> impl Strategy<Value = Vec<usize>> {
    vec(prop_oneof![1..50usize, 1..5000usize], 1..6)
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
