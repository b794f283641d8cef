//! Generated text, different in every run unless `SEED` is set.

use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};

const WORDS: [&str; 24] = [
    "the",
    "engine",
    "fails",
    "when",
    "a",
    "stage",
    "separates",
    "too",
    "early",
    "telemetry",
    "is",
    "missing",
    "after",
    "restart",
    "fuel",
    "gauge",
    "drifts",
    "on",
    "cold",
    "start",
    "add",
    "retry",
    "to",
    "uplink",
];

pub struct Inputs {
    seed: u64,
    drawn: u64,
}

impl Inputs {
    pub fn fresh() -> Self {
        let seed = std::env::var("SEED")
            .map_or_else(|_| RandomState::new().hash_one(()), |seed| seed.parse().unwrap());
        println!("SEED={seed}\n");
        Self { seed, drawn: 0 }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.drawn += 1;
        let mut hasher = DefaultHasher::new();
        (self.seed, self.drawn).hash(&mut hasher);
        hasher.finish() as usize % bound
    }

    /// Between `least` and twice as many words.
    pub fn words(&mut self, least: usize) -> String {
        let count = least + self.below(least + 1);
        (0..count).map(|_| WORDS[self.below(WORDS.len())]).collect::<Vec<_>>().join(" ")
    }

    pub fn prose(&mut self, bytes: usize) -> String {
        self.lines(bytes, |inputs| format!("{}.\n", inputs.words(8)))
    }

    pub fn code(&mut self, bytes: usize) -> String {
        self.lines(bytes, |inputs| {
            format!("    let step_{} = run(\"{}\");\n", inputs.below(10_000), inputs.words(2))
        })
    }

    fn lines(&mut self, bytes: usize, line: impl Fn(&mut Self) -> String) -> String {
        let mut text = String::new();
        while text.len() < bytes {
            text += &line(self);
        }
        text
    }
}
