//! Bodies, files, diffs and logs, read part by part through the tools. Each part is held to the
//! budget. The caller's token is in the text, and must come back masked wherever the chunks and the parts end.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;

use super::oracles::replay::TOKEN;
use super::oracles::{chunks, diffs, logs};
use super::*;
use crate::support::*;

const CASES: u32 = 24;

fn small_world() -> (Runtime, World) {
    let runtime = runtime();
    let w = runtime.block_on(World::on_fake()).with("MAX_RESULT_BYTES", 4096);
    (runtime, w)
}

/// Tokens come in runs, so that most cuts fall inside one.
fn with_tokens(token: &str) -> BoxedStrategy<String> {
    let token = token.to_owned();
    let join = move |(start, tokens, end): (String, usize, String)| start + &token.repeat(tokens) + &end;
    (long_text(), 0..150usize, long_text()).prop_map(join).boxed()
}

fn masked(w: &World, text: &str) -> String {
    text.replace(&w.writer.token, &"*".repeat(w.writer.token.len()))
}

fn chunked(status: u16, body: Bytes, sizes: &[usize]) -> Fault {
    Fault::Chunks(status, chunks(&body, sizes).map(Bytes::copy_from_slice).collect())
}

#[test]
fn a_body_comes_back_whole() {
    let (runtime, w) = small_world();
    runtime.block_on(w.issue("Long"));
    let issue = runtime.block_on(w.get("issues/1"));
    check(CASES / 2, with_tokens(&w.writer.token), |body| {
        let mut issue = issue.clone();
        issue["body"] = json!(body);
        w.tap.on("GET", "/issues/1", Fault::Answer(200, Vec::new(), issue.to_string().into()));
        let whole = w.read_on("get_issue", json!({"index": 1}), "body", "body_offset", "body_next_offset");
        assert_eq!(runtime.block_on(whole), masked(&w, &body));
    });
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Delivery {
    Inline,
    Whole,
    Ranged,
}

#[test]
fn a_file_comes_back_whole() {
    let (runtime, w) = small_world();
    let deliveries = select(&[Delivery::Inline, Delivery::Whole, Delivery::Ranged][..]);
    let inputs = (vec(any::<u8>(), 0..3), with_tokens(&w.writer.token), chunk_sizes(), deliveries);
    check(CASES, inputs, |(binary, text, sizes, delivery)| {
        let file = Bytes::from([&binary, text.as_bytes()].concat());
        let content = (delivery == Delivery::Inline).then(|| STANDARD.encode(&file));
        let entry = json!({"type": "file", "size": file.len(), "content": content}).to_string();
        w.tap.inject(move |sent| {
            let range = sent.headers.get("range").filter(|_| delivery == Delivery::Ranged);
            let from = range.map(|range| range.to_str().unwrap().trim_matches(|c: char| !c.is_numeric()));
            Some(match from {
                _ if sent.path().contains("/contents/") => {
                    Fault::Answer(200, Vec::new(), entry.clone().into())
                }
                Some(from) => chunked(206, file.slice(from.parse::<usize>().unwrap()..), &sizes),
                None => chunked(200, file.clone(), &sizes),
            })
        });
        let (mut whole, mut offset) = (Vec::new(), json!(0));
        while !offset.is_null() {
            assert_eq!(offset, whole.len());
            let part =
                runtime.block_on(w.ok("get_file", json!({"path": "a", "ref": "main", "offset": offset})));
            let content = string(&part["content"]);
            whole.extend(if part["encoding"] == "base64" {
                STANDARD.decode(content).unwrap()
            } else {
                content.into()
            });
            assert_ne!(part["next_offset"], offset, "no progress");
            offset = part["next_offset"].clone();
        }
        assert_eq!(whole, [&binary, masked(&w, &text).as_bytes()].concat());
    });
}

#[test]
fn a_diff_comes_back_whole_and_so_does_any_one_file_of_it() {
    let name = vec(select(&["a", " ", " b/c", "/d", "é", "\"", "\\", "\t", "\n"][..]), 0..4);
    let file = (name.prop_map(|name| name.concat()), any::<bool>(), with_tokens(TOKEN));
    check(CASES / 2, (vec(file, 1..4), chunk_sizes()), |(files, sizes)| {
        diffs::each_file_can_be_chosen(&files, &sizes);
    });
}

#[test]
fn no_part_ends_inside_a_character_that_stray_bytes_follow() {
    let text = b"\xf0\x9f\x98\x80\x80\x80\x80".repeat(4096);
    diffs::comes_back_whole_or_is_no_diff(&[b"diff --git a/x b/x\n", &text[..]].concat(), &[5000]);
}

#[test]
fn a_first_commits_heading_is_left_out_even_if_no_file_follows() {
    let heading = "commit 1\nAuthor: Alice\n\n    diff --git a/y b/y\n\n";
    for files in ["", "diff --git a/x b/x\n+one\n"] {
        diffs::comes_back_whole_or_is_no_diff([heading, files].concat().as_bytes(), &[7]);
    }
}

#[test]
fn any_diff_header_is_read_without_a_panic() {
    const PIECES: &[&str] =
        &["a/", " b/", "\"", "\\", "\\3", "77", "0", "18446744073709551615", ",", " +", " ", "é"];
    check(1024, text_of(PIECES, 8), |rest| {
        diffs::comes_back_whole_or_is_no_diff(format!("diff --git {rest}\n@@ -{rest}").as_bytes(), &[100]);
    });
}

#[test]
fn a_log_comes_back_as_a_terminal_showed_it() {
    let line = (0..40usize, "[ -~é😀]{1,60}", "(10%\r55%\r)?", "\r?\n", 0..40usize);
    check(CASES, (vec(line, 0..12), chunk_sizes()), |(lines, sizes)| {
        let (mut log, mut shown) = (String::new(), String::new());
        for (tokens, words, drawn_over, ending, coloured_from) in lines {
            // As `grep --color` leaves a token that holds its pattern.
            let (start, end) = TOKEN.split_at(coloured_from);
            let coloured = format!("{start}\x1b[1;31m{end}\x1b[0m").repeat(tokens);
            log += &format!("{}{drawn_over}{words}{coloured}{ending}", logs::STAMP);
            shown += &format!("{words}{}\n", "*".repeat(TOKEN.len() * tokens));
        }
        assert_eq!(logs::is_shown_line_for_line(log.as_bytes(), &sizes), shown);
    });
}

#[test]
fn any_log_can_be_searched_and_explained() {
    let (runtime, w) = small_world();
    runtime.block_on(w.workflow("main", &["test"]));
    runtime.block_on(w.run_job("failure", "error"));
    let inputs = (
        with_tokens(&w.writer.token),
        "\n(error: |FAIL |::error::)?",
        vec(any::<u8>(), 0..9),
        long_text(),
        chunk_sizes(),
    );
    check(CASES, inputs, |(start, sign, binary, end, sizes)| {
        let log = [start.as_bytes(), sign.as_bytes(), &binary, end.as_bytes()].concat();
        logs::errors_are_quoted_within(&log, 400);
        w.tap.on("GET", "/logs", chunked(200, log.into(), &sizes));
        for (tool, arguments) in [
            ("get_job_log", json!({"job_id": 1, "q": "a"})),
            ("get_job_log", json!({"job_id": 1, "tail_lines": 3})),
            ("get_ci_failures", json!({"ref": "main"})),
        ] {
            let answer = runtime.block_on(w.ok(tool, arguments));
            assert!(answer.requests.iter().any(|sent| sent.target.ends_with("/logs")), "{answer}");
            assert!(!answer.text.contains(w.writer.token.split_at(12).0), "{answer}");
        }
    });
}
