//! Each parser, with the oracles that judge it.

use vbcdx_forgejo::domain::catalog;

use crate::input::{at_most, fields, read};
use crate::oracles::{addresses, arguments, board_pages, credential_file, diffs, logs, messages, renderer};
use crate::seeds;

/// The most that Forgejo keeps of a title or a name.
const NAME_BYTES: usize = 255;

pub struct Target {
    pub name: &'static str,
    pub check: fn(&[u8]),
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: &[Target] = &[
    Target { name: "credential_file", check: credential_file, seeds: seeds::credential_files },
    Target { name: "url", check: url, seeds: seeds::urls },
    Target { name: "resource_uri", check: resource_uri, seeds: seeds::resource_uris },
    Target { name: "diff", check: diff, seeds: seeds::diffs },
    Target { name: "log", check: log, seeds: seeds::logs },
    Target { name: "board_page", check: board_page, seeds: seeds::board_pages },
    Target { name: "renderer", check: renderer, seeds: seeds::rows },
    Target { name: "budget", check: budget, seeds: seeds::long_results },
    Target { name: "stdio", check: stdio, seeds: seeds::messages },
    Target { name: "arguments", check: arguments, seeds: seeds::calls },
];

fn credential_file(input: &[u8]) {
    credential_file::can_be_sent_or_is_refused_unrepeated(input);
    let as_token = [b"VBCDX_AGENTS_USER=alice\nVBCDX_AGENTS_TOKEN=", input].concat();
    credential_file::can_be_sent_or_is_refused_unrepeated(&as_token);
    credential_file::password_reads_back(&at_most(64, &String::from_utf8_lossy(input)));
}

fn url(input: &[u8]) {
    addresses::is_plain_or_refused_unrepeated(&String::from_utf8_lossy(input));
}

fn resource_uri(input: &[u8]) {
    addresses::has_at_most_one_reading(&String::from_utf8_lossy(input));
    let values = fields(input);
    if !values.iter().any(String::is_empty) {
        addresses::templates_give_back(&values);
    }
}

/// Small and large in turn, and never a great many.
fn chunk_sizes(choice: usize, text: &[u8]) -> [usize; 2] {
    [1 + choice % 16, 1 + choice + text.len() / 64]
}

fn diff(input: &[u8]) {
    let ([variant, size], text) = read(input);
    let sizes = chunk_sizes(size, &text);
    if variant % 2 == 0 {
        return diffs::comes_back_whole_or_is_no_diff(&text, &sizes);
    }
    let fields = fields(&text);
    let file =
        |([path, text], bit): (&[String; 2], usize)| (name(path), variant >> bit & 1 == 1, text.clone());
    diffs::each_file_can_be_chosen(
        &fields.as_chunks().0.iter().zip(1..4).map(file).collect::<Vec<_>>(),
        &sizes,
    );
}

fn log(input: &[u8]) {
    let ([room, size], text) = read(input);
    logs::is_shown_line_for_line(&text, &chunk_sizes(size, &text));
    logs::errors_are_quoted_within(&text, 400 + 4 * room);
}

fn board_page(input: &[u8]) {
    let page = String::from_utf8_lossy(input);
    match page.strip_prefix('=') {
        Some(text) => board_pages::text_stays_text(text),
        None => _ = board_pages::readings(&page),
    }
}

fn name(text: &str) -> String {
    at_most(NAME_BYTES, text)
}

fn renderer(input: &[u8]) {
    let fields = fields(input);
    let [first, rest @ ..] = &fields[..] else { return };
    let row = |[title, label, body]: &[String; 3]| (name(title), name(label), at_most(1000, body));
    let rows: Vec<_> = fields.as_chunks().0.iter().take(3).map(row).collect();
    if !rows.is_empty() {
        renderer::rows_forge_nothing(&rows, name(first));
    }
    renderer::file_stays_in_its_fence(&name(first), rest.concat());
}

fn budget(input: &[u8]) {
    let ([variant, size], text) = read(input);
    let (fields, budget) = (fields(&text), 4096 + 8 * size);
    let [first, second, rest @ ..] = &fields[..] else { return };
    let names: Vec<_> = rest.iter().map(|text| name(text)).collect();
    match variant % 3 {
        0 => renderer::error_fits_under_one_status_line(first.clone(), names),
        1 => renderer::write_fits_and_succeeds(first, second, &names, budget),
        _ => renderer::window_fits_and_says_where_it_was_cut(&fields, variant, budget),
    }
}

fn stdio(input: &[u8]) {
    let Some((size, text)) = input.split_first() else { return };
    // Changed bytes seldom make another well-formed message, so the first few also pick the members of one.
    let members = text.iter().take(usize::from(size % 4));
    let members = members.map(|byte| seeds::MEMBERS[usize::from(*byte) % seeds::MEMBERS.len()]);
    let lines = [seeds::message(&members.collect::<Vec<_>>().join(",")).as_bytes(), text].concat();
    messages::each_line_is_read_or_answered(&lines, &chunk_sizes(usize::from(*size), text));
}

fn arguments(input: &[u8]) {
    let Some((tool, json)) = input.split_first() else { return };
    if let (Some(tool), Ok(given)) =
        (catalog::entries().get(usize::from(*tool)), serde_json::from_slice(json))
    {
        arguments::keep_their_meaning_or_are_refused(tool, &given);
    }
}
