use crate::support::*;

scenarios!(
    lists_a_tree_by_folder_depth_and_glob,
    searches_text_and_patterns,
    a_search_says_what_it_left_out,
    lists_and_reads_commits,
);
scenarios!([v11, v17, stdio, real]: lists_a_tree_longer_than_a_page);
scenarios!([v17]: a_broken_archive_is_never_a_complete_search, a_search_never_shows_or_finds_the_token);

const LIB: &str = "use std::fmt;\n\nfn ignite() {\n    spark();\n}\n";

async fn seed(w: &World) -> String {
    let files = [
        ("README.md", "\u{feff}# Rocket\r\nCall ignite().\r\n"),
        ("src/lib.rs", LIB),
        ("src/deep/fuel.rs", "fn fuel() {}"),
        ("docs/50% é?.md", ""),
    ];
    w.commit("main", &files).await
}

async fn lists_a_tree_by_folder_depth_and_glob(w: World) {
    w.failed("list_tree", json!({}), "not_found").await.says("no commit");
    seed(&w).await;
    w.commit("fix/a#1+b", &[("extra.txt", "x")]).await;
    w.ok("list_tree", json!({"path": "."})).await.lists("path", json!(["README.md", "docs", "src"]));
    w.ok("list_tree", json!({"path": "src/"})).await.has(json!({"items": [
        {"path": "src/deep", "type": "dir", "size": null}, {"path": "src/lib.rs", "type": "file", "size": LIB.len()},
    ]}));
    w.ok("list_tree", json!({"depth": 2})).await.has(json!({"total": 6})).says("docs/50% é?.md");
    w.ok("list_tree", json!({"glob": "*.rs"})).await.lists("path", json!(["src/deep/fuel.rs", "src/lib.rs"]));
    w.ok("list_tree", json!({"glob": "src/*.rs"})).await.lists("path", json!(["src/lib.rs"]));
    w.ok("list_tree", json!({"ref": "fix/a#1+b", "glob": "*.txt"})).await.lists("path", json!(["extra.txt"]));

    w.failed("list_tree", json!({"path": "src/dep"}), "not_found").await.says("src/deep");
    w.failed("list_tree", json!({"path": "src/lib.rs"}), "validation_failed").await.says("not a folder");
    w.failed("list_tree", json!({"ref": "mian"}), "not_found").await.says("mian");
    w.refused("list_tree", json!({"glob": "{a"}), "validation_failed").await.says("glob");
    w.refused("list_tree", json!({"path": "../x"}), "validation_failed").await;
}

async fn lists_a_tree_longer_than_a_page(w: World) {
    // Folders are cheap to make: each file brings a hundred of them.
    let paths: Vec<_> = (0..11).map(|at| format!("{at:02}/{}end.txt", "d/".repeat(99))).collect();
    w.commit("main", &paths.iter().map(|path| (&**path, "needle\n")).collect::<Vec<_>>()).await;
    let one_at_a_time = w.with("MAX_CONCURRENCY", 1);
    w.ok("list_tree", json!({"glob": "end.txt"})).await.lists("path", json!(paths));
    let last = w.ok("list_tree", json!({"depth": 200, "offset": 1110})).await;
    last.has(json!({"total": 1111, "next_offset": null, "items": [{"path": paths[10]}]}));
    // These paths are too long for a plain tar header.
    let found = one_at_a_time.ok("search_code", json!({"query": "needle", "glob": "10"})).await;
    found.has(json!({"complete": true, "matches": [{"path": paths[10], "line": 1}]}));
}

async fn searches_text_and_patterns(w: World) {
    let sha = seed(&w).await;
    w.ok("search_code", json!({"query": "ignite()"})).await.has(json!({
        "sha": sha, "complete": true, "files_searched": 4, "not_searched": [],
        "matches": [{"path": "README.md", "line": 2, "text": "Call ignite()."}, {"path": "src/lib.rs", "line": 3}],
    }));
    let around = w.ok("search_code", json!({"query": "spark", "context": 2})).await;
    around
        .has(json!({"matches": [{"line": 4, "first_line": 2, "text": "\nfn ignite() {\n    spark();\n}"}]}));
    let heading = w.ok("search_code", json!({"query": "(?i)^# rocket$", "regex": true})).await;
    heading.has(json!({"matches": [{"path": "README.md", "line": 1}]}));
    let inside = w.ok("search_code", json!({"query": "fn ", "glob": "src/deep/"})).await;
    inside.has(json!({"complete": true, "matches": [{"path": "src/deep/fuel.rs"}]}));
    let first = w.ok("search_code", json!({"query": "fn ", "limit": 1})).await;
    first.has(json!({"complete": false, "matches": [{}]})).notes("more matches");
    w.ok("search_code", json!({"query": "Ignite"})).await.has(json!({"complete": true, "matches": []}));

    w.refused("search_code", json!({"query": "ignite(", "regex": true}), "validation_failed")
        .await
        .says("unclosed");
    w.failed("search_code", json!({"query": "fn", "glob": "*.go"}), "not_found").await.says("glob");
}

async fn a_search_says_what_it_left_out(w: World) {
    let minified = format!("{0}needle{0}", "é".repeat(40_000));
    let files: [(&str, &[u8]); 5] = [
        (".gitattributes", b"tests export-ignore\n"),
        ("tests/a.rs", b"needle\n"),
        ("logo.png", b"\x89PNG\0needle"),
        ("latin1.txt", b"caf\xe9 needle\n"),
        ("min.js", minified.as_bytes()),
    ];
    w.commit("main", &files).await;
    let found = w.ok("search_code", json!({"query": "needle"})).await;
    found.has(
        json!({"complete": false, "matches": [{"path": "latin1.txt"}, {"path": "min.js"}], "not_searched": [
            {"reason": "binary", "first_paths": ["logo.png"]},
            {"reason": "export_ignored", "count": 1, "first_paths": ["tests/a.rs"]},
        ]}),
    );
    let shown = string(&found["matches"][1]["text"]);
    assert!(shown.len() < 300 && shown.contains("éneedleé"), "{shown}");
}

async fn a_broken_archive_is_never_a_complete_search(w: World) {
    let noise: String = (0..9000).map(|at| sha256(&at.to_string()) + "\n").collect();
    let huge = "x".repeat(9 << 20);
    w.commit("main", &[("a.txt", "needle\n"), ("b.txt", &noise), ("c.txt", "needle\n")]).await;
    w.tap.on("GET", ".tar.gz", Fault::HalfJson);
    w.ok("search_code", json!({"query": "needle"})).await.notes("stopped early").has(json!({
        "complete": false, "matches": [{"path": "a.txt"}],
        "not_searched": [{"reason": "not_reached", "first_paths": ["b.txt", "c.txt"]}],
    }));
    w.tap.on("GET", ".tar.gz", Fault::Html);
    w.failed("search_code", json!({"query": "needle"}), "unexpected_response").await;

    let w = w.repository("large", json!({})).await;
    w.tap.inject(|_| None);
    w.commit("main", &[("huge.txt", &*huge), ("z.txt", "needle\n")]).await;
    let found = w.ok("search_code", json!({"query": "needle"})).await;
    found.has(
        json!({"complete": false, "matches": [{"path": "z.txt"}], "not_searched": [{"reason": "too_large"}]}),
    );
}

async fn a_search_never_shows_or_finds_the_token(w: World) {
    w.commit("main", &[(".env", format!("TOKEN={}\n", w.writer.token))]).await;
    w.ok("search_code", json!({"query": "TOKEN="})).await.says("TOKEN=****");
    let start: String = w.writer.token.chars().take(8).collect();
    w.ok("search_code", json!({"query": start})).await.has(json!({"matches": []}));
}

async fn lists_and_reads_commits(w: World) {
    let first = seed(&w).await;
    let second = w.commit("fix/a#1+b", &[("src/lib.rs", "fn ignite() {}\n"), ("new.txt", "new\n")]).await;
    let third = w.commit("fix/a#1+b", &[("new.txt", "newer\n")]).await;
    let shas = async |mut arguments: Value| {
        arguments["ref"] = json!("fix/a#1+b");
        w.ok("list_commits", arguments).await.column("sha")
    };
    assert_eq!(shas(json!({})).await, json!([third, second, first]));
    assert_eq!(shas(json!({"base": "main"})).await, json!([third, second]));
    assert_eq!(shas(json!({"path": "src", "limit": 1, "page": 2})).await, json!([first]));
    assert_eq!(shas(json!({"path": "docs", "base": "main"})).await, json!([]));
    w.ok("list_commits", json!({}))
        .await
        .has(json!({"items": [{"message": "Change README.md", "author": w.admin.login}]}));
    w.failed("list_commits", json!({"base": "mian"}), "not_found").await.says("mian");
    w.failed("list_commits", json!({"path": "scr"}), "not_found").await;

    w.ok("get_commit", json!({"ref": second})).await.has(json!({
        "parents": [first], "diff": null,
        "files": [{"filename": "new.txt", "status": "added"}, {"filename": "src/lib.rs", "status": "modified"}],
    }));
    let part = w.ok("get_commit", json!({"ref": second, "include": ["diff"], "paths": ["src"]})).await;
    part.has(json!({"files": [{"filename": "src/lib.rs"}], "truncated": false})).says("+fn ignite() {}");
    assert!(!part.text.contains("new.txt"), "{part}");
    let root = w.ok("get_commit", json!({"ref": first, "include": ["diff"]})).await;
    assert!(string(&root.has(json!({"parents": []}))["diff"]).starts_with("diff --git "), "{root}");
    w.ok("get_commit", json!({"ref": "fix/a#1+b"})).await.has(json!({"sha": third}));
}
