//! Picks the lines that explain a failure, in one pass over a log of any size.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;

use super::shorten;
use super::signs::{MOST_BEFORE, Weight, sign_of};

const LINE_BYTES: usize = 240;
/// Signs are at a line's start, or the line is data.
const MATCHED_BYTES: usize = 1000;
/// Of each weight, this many of the first errors are kept, and as many of the last.
const KEPT_AT_EACH_END: usize = 4;
const TAIL_LINES: usize = 2 * MOST_BEFORE;
/// What a line's ending and the mark of a gap before it can take.
const GAP_BYTES: usize = 16;

type Line = (u64, String);

/// An error's own line, then those after it, then those before it from the nearest: the most telling first.
type Block = Vec<Line>;

struct Growing {
    weight: Weight,
    lines: Block,
    before: Block,
    wanted: usize,
}

#[derive(Default)]
pub struct ErrorFinder {
    recent: VecDeque<(u64, Bytes)>,
    growing: Option<Growing>,
    found: BTreeMap<Weight, Vec<Block>>,
}

pub struct Finding {
    /// A gap between its lines is marked with the number of the next one.
    pub excerpt: String,
    pub first_line: u64,
    /// Nothing looked like an error, so this is the end of the log.
    pub is_tail: bool,
}

impl ErrorFinder {
    pub fn read(&mut self, number: u64, line: Bytes) {
        let text = line.trim_ascii_end();
        let sign = sign_of(text.get(..MATCHED_BYTES).unwrap_or(text));
        let shown = || (number, shorten(text, 0, LINE_BYTES));
        match (sign, &mut self.growing) {
            (_, Some(growing))
                if growing.wanted > 0 && sign.is_none_or(|sign| sign.weight <= growing.weight) =>
            {
                growing.lines.push(shown());
                growing.wanted -= 1;
            }
            (Some(sign), _) if sign.weight == Weight::StepPassed => {
                self.close();
                if !self.found.contains_key(&Weight::Exit) {
                    self.found.clear();
                }
                self.recent.clear();
            }
            (Some(sign), _) => {
                self.close();
                let before = self.latest(sign.before);
                self.growing =
                    Some(Growing { weight: sign.weight, lines: vec![shown()], before, wanted: sign.after });
            }
            (None, _) => {}
        }
        if self.recent.len() == TAIL_LINES {
            self.recent.pop_front();
        }
        // A long line would keep its whole buffer alive. Without the mark, a start that ends in blanks would pass for whole.
        let marked = |start| Bytes::from([start, "…".as_bytes()].concat());
        let kept = text.get(..MATCHED_BYTES).map(marked).unwrap_or(line);
        self.recent.push_back((number, kept));
    }

    fn latest(&self, count: usize) -> Block {
        self.recent
            .iter()
            .rev()
            .take(count)
            .map(|(number, line)| (*number, shorten(line, 0, LINE_BYTES)))
            .collect()
    }

    fn close(&mut self) {
        let Some(Growing { weight, mut lines, before, .. }) = self.growing.take() else { return };
        lines.extend(before);
        let blocks = self.found.entry(weight).or_default();
        if blocks.len() == 2 * KEPT_AT_EACH_END {
            blocks.remove(KEPT_AT_EACH_END);
        }
        blocks.push(lines);
    }

    /// At most `room` bytes. `None` for a log with no text.
    pub fn finish(mut self, room: usize) -> Option<Finding> {
        self.close();
        let is_tail = self.found.keys().all(|weight| *weight == Weight::Possible);
        let tail = is_tail.then(|| self.latest(TAIL_LINES));
        let mut take = |weight| self.found.remove(&weight).unwrap_or_default();
        let (mut certain, exits, likely) = (take(Weight::Certain), take(Weight::Exit), take(Weight::Likely));
        let vague = if certain.is_empty() && likely.is_empty() { take(Weight::Possible) } else { Vec::new() };
        // The first error often causes the rest, and the last is often the summary, or the one that ended the job.
        let last = certain.pop();
        let first = (!certain.is_empty()).then(|| certain.remove(0));
        let is_explained = last.is_some();
        let exit = exits
            .into_iter()
            .next()
            .map(|lines| lines.into_iter().take(if is_explained { 1 } else { usize::MAX }).collect());
        let ranked = first.into_iter().chain(last).chain(exit).chain(tail).chain(certain);
        let ranked: Vec<Block> =
            ranked.chain(likely.into_iter().rev()).chain(vague.into_iter().rev()).collect();

        let mut chosen = BTreeMap::<u64, String>::new();
        let mut left = room;
        for block in ranked {
            // No one error takes all the room, unless there is next to none.
            let mut share = (room * 3 / 5).max(LINE_BYTES + 2 * GAP_BYTES).min(left);
            for (number, text) in block {
                if chosen.contains_key(&number) {
                    continue;
                }
                let touches = [number - 1, number + 1].iter().any(|near| chosen.contains_key(near));
                let cost = text.len() + if touches { 1 } else { GAP_BYTES };
                let Some(rest) = share.checked_sub(cost) else { break };
                (share, left) = (rest, left - cost);
                chosen.insert(number, text);
            }
        }
        let mut lines = chosen.into_iter().skip_while(|(_, text)| text.is_empty()).peekable();
        let first_line = lines.peek()?.0;
        let (mut excerpt, mut next) = (String::new(), first_line);
        for (number, text) in lines {
            excerpt += &if number == next { text } else { format!("[line {number}]\n{text}") };
            excerpt.push('\n');
            next = number + 1;
        }
        Some(Finding { excerpt, first_line, is_tail })
    }
}

#[cfg(test)]
mod tests;
