//! Where libFuzzer starts from: a few inputs for each target, and a dictionary for all.

use std::path::Path;
use std::{fs, io};

use serde_json::json;
use vbcdx_forgejo::domain::catalog;
use vbcdx_forgejo::domain::resources::TEMPLATES;

use crate::input::{NEXT, REPEAT, THE_TOKEN};
use crate::oracles::logs::STAMP;
use crate::oracles::{AWKWARD, SECRET, arguments, board_pages};
use crate::targets::TARGETS;

#[rustfmt::skip]
const WORDS: &[&str] = &[
    SECRET, STAMP, "..", "null", "true", "[]", "{}", "\"\"", "1.5", "-1", "1e3", "18446744073709551615", "\\u0000",
    "\u{FEFF}", "\u{FE0F}", "\u{20E3}",
];

pub fn write(folder: &Path) -> io::Result<()> {
    for target in TARGETS {
        let corpus = folder.join(target.name);
        fs::create_dir_all(&corpus)?;
        for (number, seed) in (target.seeds)().iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed)?;
        }
    }
    let entry = |word: &[u8]| {
        format!("\"{}\"\n", word.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>())
    };
    let marks: [&[u8]; 4] = [&[NEXT], &[THE_TOKEN], &[REPEAT, 1, 50], &[REPEAT, 40, 8]];
    let words = AWKWARD.iter().chain(WORDS).map(|word| word.as_bytes()).chain(marks);
    fs::write(folder.join("dictionary"), words.map(entry).collect::<String>())
}

fn each(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}

pub fn credential_files() -> Vec<Vec<u8>> {
    each(&[
        "VBCDX_AGENTS_ROLE=a\nVBCDX_AGENTS_USER=alice\nVBCDX_AGENTS_TOKEN=s3cret\n",
        "\u{FEFF}# a\r\nexport vbcdx_agents_user = 'alice'\r\nVBCDX_AGENTS_PASSWORD=\"s3cret\\u00e9\"\r\n",
    ])
}

pub fn urls() -> Vec<Vec<u8>> {
    each(&[
        "https://git.example:3000/s3cret/api/v1/",
        "http://a:s3cret@[::1]/?b#c",
        "http://127.0.0.1",
        "${s3cret}",
    ])
}

pub fn resource_uris() -> Vec<Vec<u8>> {
    TEMPLATES.iter().map(|template| template.uri.replace("{?ref}", "?ref=a%2Fb").into()).collect()
}

pub fn diffs() -> Vec<Vec<u8>> {
    let long: &[u8] = &[THE_TOKEN, 0xF0, 0x9F, 0x98, 0x80, b'\n', REPEAT, 45, 10];
    vec![
        [b"\0\x07diff --git a/x b/x\n@@ -1,2 +1,3 @@\n-a\n+", long].concat(),
        b"\0\0diff --git a/x \"b/\\303\\251\\t\"\nold mode 1\nsimilarity index 9%\ncopy from x\ncopy to y\n"
            .into(),
        [b"\0\0diff --git a/x b/x\n+", "é😀".as_bytes(), &[0x80, REPEAT, 7, 40]].concat(),
        b"\0\0@@ -1 +4,2 @@\n a\n-b\n\\ No newline\n".into(),
        [b"\x03\x20x b/y\xffa\xff/\xc3\xa9\"\xff", long].concat(),
    ]
}

pub fn logs() -> Vec<Vec<u8>> {
    let stamped =
        |lines: &str| lines.split_inclusive('\n').flat_map(|line| [STAMP, line]).collect::<String>();
    let logs = [
        "x\n10%\r55%\r\n\x1b[1;31merror\x1b[0m: é\n\x1b]0;title\x07\n",
        "failed!\nSuccess - Main a\nerror[E1]: a\n b\n--- FAIL: c\nFAIL d\nE   e\nFailure - Main f\n",
        "::error::a\nb\nc\nnpm ERR! d\n",
        "f0123456789\x1b[1mabcde0123456789abcde012345678\x1b[0m",
    ];
    let endings: [&[u8]; 2] = [&[THE_TOKEN], &[REPEAT, 255, 4]];
    // Enough errors to fill an excerpt.
    let crowded =
        [&b"\0\0error: abc\n1\n2\n3\n4\n5\n6\n7\n8\n9 and some more words\n"[..], &[REPEAT, 49, 4]].concat();
    logs.iter()
        .flat_map(|log| endings.map(|end| [b"\0\x07", stamped(log).as_bytes(), end].concat()))
        .chain([crowded])
        .collect()
}

pub fn board_pages() -> Vec<Vec<u8>> {
    let pages = board_pages::pages("Plan", "a\r\nb").map(|page| page.replace("    ", ""));
    pages.into_iter().chain(["=a <b> &amp;\r\n".into()]).map(Vec::from).collect()
}

pub fn rows() -> Vec<Vec<u8>> {
    vec![b"a\xffb\xffc".into(), b"b|c\xffd,e\xff```\nf\xffg\xffd,e\xff\"h".into()]
}

pub fn long_results() -> Vec<Vec<u8>> {
    let texts: [&[u8]; 2] =
        [b"\x01\xfe\x01\x30\xffa\n\xfe\x02\x30\xffb\xfe\x02\x06", b"\x01\xfe\x01\x0f\xff\xfe\xe3\x06"];
    (0..3).flat_map(|variant| texts.map(|text| [&[variant, 0], text].concat())).collect()
}

/// Parts of a JSON-RPC message.
pub const MEMBERS: &[&str] = &[
    r#""id":1,"method":"tools/call","params":{"name":"a","arguments":{"b":["\"}"]},"_meta":{"progressToken":1}}"#,
    r#""id":"a","method":"ping""#,
    r#""method":"notifications/cancelled","params":{"requestId":1}"#,
    r#""id":1,"error":{"code":1,"message":"a"}"#,
    r#""id":null"#,
    r#""result":{}"#,
    r#""other":[]"#,
];

pub fn message(members: &str) -> String {
    format!("{{\"jsonrpc\":\"2.0\",{members}}}\r\n")
}

pub fn messages() -> Vec<Vec<u8>> {
    MEMBERS.iter().map(|members| format!("\x07{}", message(members)).into()).collect()
}

pub fn calls() -> Vec<Vec<u8>> {
    let tools = catalog::entries().iter().zip(0..);
    tools
        .map(|(tool, at)| {
            [vec![at], arguments::example(&json!(tool.input()), SECRET).to_string().into()].concat()
        })
        .collect()
}
