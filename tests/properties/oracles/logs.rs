use bytes::Bytes;
use serde_json::{Value, json};
use vbcdx_forgejo::domain::logs::ErrorFinder;

use super::replay::{Replay, masked};

pub const STAMP: &str = "2027-01-31T09:00:00.0000000Z ";

/// A search or a tail shows no more of a line.
const LINE_BYTES: usize = 1000;

/// Gives what is shown.
pub fn is_shown_line_for_line(log: &[u8], sizes: &[usize]) -> String {
    let read = |server: &Replay, mut arguments: Value| {
        arguments["job_id"] = json!(1);
        server.read_on("get_job_log", arguments, "text").unwrap()
    };
    let server = Replay::of(log, sizes);
    let shown = read(&server, json!({}));
    assert_eq!(shown, read(&Replay::of(log, &[usize::MAX]), json!({})), "the chunks matter");
    assert!(!shown.contains(['\x1b', '\r']), "{shown:?}");

    let lines: Vec<_> = shown.split('\n').collect();
    let sent = log.split(|byte| *byte == b'\n');
    assert_eq!(lines.len(), sent.clone().count());
    for (line, sent) in lines.iter().zip(sent) {
        let plain = sent
            .strip_prefix(STAMP.as_bytes())
            .filter(|rest| !rest.contains(&0x1b) && !rest.contains(&b'\r'));
        assert!(plain.is_none_or(|plain| *line == masked(plain)), "{line:?}");
    }

    let (found, tail) = (read(&server, json!({"q": "x"})), read(&server, json!({"tail_lines": 2})));
    assert!(tail.lines().count() <= 2, "{tail:?}");
    if lines.iter().all(|line| line.len() <= LINE_BYTES) {
        let matching = lines.iter().zip(1..).filter(|(line, _)| line.contains(['x', 'X']));
        let numbered = |(line, number): (&&str, u64)| format!("{number}: {}\n", line.trim_ascii_end());
        assert_eq!(found, matching.map(numbered).collect::<String>());
        let trimmed: String = lines.iter().map(|line| line.trim_ascii_end().to_owned() + "\n").collect();
        assert!(trimmed.trim_end().ends_with(tail.trim_end()), "{tail:?}");
    }
    shown
}

/// The excerpt fits, and each of its lines is the log's line of that number.
pub fn errors_are_quoted_within(log: &[u8], room: usize) {
    let lines: Vec<_> = log.split_inclusive(|byte| *byte == b'\n').collect();
    let mut finder = ErrorFinder::default();
    for (line, number) in lines.iter().zip(1..) {
        finder.read(number, Bytes::copy_from_slice(line));
    }
    let Some(finding) = finder.finish(room) else { return };
    assert!(finding.excerpt.len() <= room, "{} bytes", finding.excerpt.len());
    // A log's own line could pass for the mark of a gap.
    if String::from_utf8_lossy(log).contains("[line ") {
        return;
    }
    let mut number = finding.first_line as usize;
    for quoted in finding.excerpt.split_terminator('\n') {
        if let Some(next) = quoted.strip_prefix("[line ") {
            number = next.trim_end_matches(']').parse().unwrap();
            continue;
        }
        let line = String::from_utf8_lossy(lines[number - 1].trim_ascii_end());
        let is_start = quoted.strip_suffix('…').is_some_and(|start| line.starts_with(start));
        assert!(quoted == line || is_start, "line {number} is {line:?}, not {quoted:?}");
        number += 1;
    }
}
