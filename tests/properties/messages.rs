//! The lines of standard input.

use super::oracles::messages::*;
use super::*;

#[test]
fn each_line_is_read_or_answered_however_it_arrives() {
    const PIECES: &[&str] = &[
        r#","id":7"#,
        r#","id":"a\"{""#,
        r#","method":"ping""#,
        r#","method":"tools/call","params":{"name":"whoami"}"#,
        r#","method":"notifications/initialized""#,
        r#","result":{}"#,
        "}\r\n\n",
    ];
    check(256, (vec(text_of(PIECES, 3), 1..4), chunk_sizes()), |(fields, sizes)| {
        let lines: Vec<_> = fields.iter().map(|fields| format!(r#"{{"jsonrpc":"2.0"{fields}}}"#)).collect();
        each_line_is_read_or_answered(lines.join("\n").as_bytes(), &sizes);
    });
}
