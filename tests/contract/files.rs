use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

scenarios!(
    reads_a_file_at_any_ref,
    says_what_is_not_text,
    reads_a_range_of_lines,
    a_long_file_reads_on_without_breaking_an_emoji,
    a_missing_file_or_ref_is_not_found,
);
scenarios!([v17, stdio, real]: a_file_too_large_for_the_contents_route_still_reads);
scenarios!([v17]: names_a_symlink_and_a_submodule);

async fn reads_a_file_at_any_ref(w: World) {
    let (path, text) = ("docs/50% é?.md", "\u{feff}héllo\r\n\r\n```\n");
    let sha = w.commit("fix/a#1+b", &[(path, text), ("empty", "")]).await;
    for at in ["fix/a#1+b", &sha] {
        let file = w.ok("get_file", json!({"path": path, "ref": at})).await;
        file.has(json!({"path": path, "size": text.len(), "encoding": "utf-8", "content": text, "truncated": false}));
    }
    w.ok("get_file", json!({"path": "empty", "ref": sha})).await.has(json!({"size": 0, "content": ""}));

    let blob = &w.get("contents/README.md").await["sha"];
    w.ok("get_file", json!({"path": "README.md"})).await.has(json!({"content": "# Rocket\n", "sha": blob}));
}

async fn says_what_is_not_text(w: World) {
    let png = &b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..];
    let latin = &b"caf\xe9 cr\xe8me\n"[..];
    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 12345\n", sha256("x"));
    w.commit("main", &[("art/logo.png", png), ("menu.txt", latin), ("model.bin", pointer.as_bytes())]).await;

    for (path, bytes) in [("art/logo.png", png), ("menu.txt", latin)] {
        let file = w.ok("get_file", json!({"path": path})).await;
        file.has(json!({"encoding": "base64", "content": STANDARD.encode(bytes), "size": bytes.len()}));
    }
    w.call("get_file", json!({"path": "art"})).await.is(json!({"outcome": "failed"})).says("directory");
    w.call("get_file", json!({"path": "model.bin"})).await.says("LFS");
}

async fn names_a_symlink_and_a_submodule(w: World) {
    for kind in ["symlink", "submodule"] {
        let entry = json!({"name": "link", "path": "link", "sha": "a".repeat(40), "size": 4, "type": kind, "content": null});
        w.tap.on("GET", "/contents/link", Fault::Answer(200, Vec::new(), entry.to_string().into()));
        w.call("get_file", json!({"path": "link"})).await.is(json!({"outcome": "failed"})).says(kind);
    }
}

async fn reads_a_range_of_lines(w: World) {
    w.commit("main", &[("list.txt", "one\ntwo\r\nthree\nfour")]).await;
    for (start, end, content) in [(2, 3, "two\r\nthree\n"), (4, 99, "four"), (1, 1, "one\n")] {
        let range = json!({"path": "list.txt", "start_line": start, "end_line": end});
        w.ok("get_file", range).await.has(json!({"content": content}));
    }
    w.refused("get_file", json!({"path": "list.txt", "start_line": 3, "end_line": 2}), "validation_failed")
        .await;
}

async fn a_long_file_reads_on_without_breaking_an_emoji(w: World) {
    let text = "🚀é\"🚀".repeat(1500);
    w.commit("main", &[("long.txt", &text)]).await;
    let small = w.with("MAX_RESULT_BYTES", 8192);
    assert_eq!(
        small.read_on("get_file", json!({"path": "long.txt"}), "content", "offset", "next_offset").await,
        text
    );
}

async fn a_missing_file_or_ref_is_not_found(w: World) {
    w.failed("get_file", json!({"path": "README.md"}), "not_found").await;
    w.commit("main", &[("README.md", "hello")]).await;
    w.failed("get_file", json!({"path": "READYOU.md"}), "not_found").await;
    w.failed("get_file", json!({"path": "README.md", "ref": "mian"}), "not_found").await;
}

async fn a_file_too_large_for_the_contents_route_still_reads(w: World) {
    let text = format!("first\n{}last\n", format!("{}\n", "x".repeat(1023)).repeat(12 * 1024));
    w.commit("main", &[("big.log", &text)]).await;
    let w = w.with("TIMEOUT_MS", 120_000);

    let start = w.ok("get_file", json!({"path": "big.log"})).await;
    start.has(json!({"size": text.len(), "encoding": "utf-8", "truncated": true}));
    assert!(string(&start["content"]).starts_with("first\nxxx"));
    w.ok("get_file", json!({"path": "big.log", "start_line": 12 * 1024 + 2}))
        .await
        .has(json!({"content": "last\n"}));
    w.ok("get_file", json!({"path": "big.log", "offset": text.len() - 5}))
        .await
        .has(json!({"content": "last\n"}));
}
