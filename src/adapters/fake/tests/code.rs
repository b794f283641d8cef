use super::*;

#[test]
fn a_file_has_the_id_that_git_gives_it_and_can_be_read_in_part() {
    let world = World::new(Version::V16);
    world.write("main", "docs/50% é?.md", "hello\n");
    let mut ranged = request("GET ~/raw/docs/50%25%20%C3%A9%3F.md?ref=main", &json!({}));
    ranged.headers.insert("range", "bytes=1-3".parse().unwrap());
    let answer = Answer(world.0.answer(&ranged, &Auth::Anonymous));
    assert_eq!(
        (answer.status(), answer.text(), answer.header("content-range")),
        (206, "ell", Some("bytes 1-3/6"))
    );
    assert_eq!(answer.header("etag"), Some("\"ce013625030ba8dba906f756967f9e9ca394464a\""));
}

#[test]
fn contents_say_what_each_entry_is() {
    let world = World::new(Version::V16);
    world.write("main", "docs/a.md", "a");
    assert!(world.0.add_symlink("acme/rocket", "link", "docs/a.md"));
    assert!(world.0.add_submodule("acme/rocket", "vendor", "https://forgejo.example/acme/engine.git"));
    assert_eq!(column(&world.get("~/contents"), "/type"), json!(["file", "dir", "symlink", "submodule"]));
    assert_eq!(world.get("~/contents/link")["target"], "docs/a.md");
    let docs = world.get("~/git/trees/main?recursive=true")["tree"][1]["sha"].take();
    assert_eq!(
        column(&world.get(&format!("~/git/trees/{}", docs.as_str().unwrap()))["tree"], "/path"),
        json!(["a.md"])
    );
    assert_eq!(world.get("~/commits?path=docs").as_array().unwrap().len(), 1);

    world.alice("POST /user/repos", json!({"name": "empty"}));
    assert_eq!(world.get("/repos/alice/empty/contents/any"), json!([]));
    assert_eq!(world.get("/repos/alice/empty/branches"), Value::Null);
}

#[test]
fn a_stale_or_missing_blob_id_is_judged_by_version() {
    for (version, stale, missing) in [(Version::V11, 422, 201), (Version::V15, 409, 422)] {
        let world = World::new(version);
        let update = |sha| {
            let files = json!([{"operation": "create", "path": "new"}, {"operation": "update", "path": "README.md", "sha": sha}]);
            world.send("alice", "POST ~/contents", json!({"files": files})).status()
        };
        assert_eq!((update("abc"), world.fetch("~/contents/new").status()), (stale, 404));
        assert_eq!(update(""), missing);
    }
}

#[test]
fn a_diff_reads_as_git_prints_it() {
    let world = World::new(Version::V16);
    world.write("main", "a \"b\".txt", "one\n");
    world.write("main", "old", "same\n");
    world.write("topic", "a \"b\".txt", "one\ntwo");
    world.write("topic", "logo.png", "\0");
    let sha = world.get("~/contents/old")["sha"].take();
    world.alice(
        "PUT ~/contents/new",
        json!({"branch": "topic", "from_path": "old", "sha": sha, "content": STANDARD.encode("same\n")}),
    );
    world.open_pull("topic");
    let expected = [
        r#"diff --git "a/a \"b\".txt" "b/a \"b\".txt""#,
        "index 5626abf..9ed40b4 100644",
        "--- \"a/a \\\"b\\\".txt\"\t",
        "+++ \"b/a \\\"b\\\".txt\"\t",
        "@@ -1 +1,2 @@",
        " one",
        "+two",
        r"\ No newline at end of file",
        "diff --git a/logo.png b/logo.png",
        "new file mode 100644",
        "index 0000000..f76dd23",
        "Binary files /dev/null and b/logo.png differ",
        "diff --git a/old b/new",
        "similarity index 100%",
        "rename from old",
        "rename to new",
    ];
    assert_eq!(world.fetch("~/pulls/1.diff").text().lines().collect::<Vec<_>>(), expected);
    assert_eq!(column(&world.get("~/pulls/1/files"), "/status"), json!(["changed", "added", "renamed"]));
    assert_eq!(world.get("~/compare/main...topic")["total_commits"], 3);
}

#[test]
fn an_archive_leaves_out_what_is_marked_export_ignore() {
    let world = World::new(Version::V16);
    for path in ["src/a.rs", "src/a.snap", "tests/b.rs"] {
        world.write("main", path, "x");
    }
    world.write("main", ".gitattributes", "/tests export-ignore\n*.snap export-ignore\n");
    let bytes = world.fetch("~/archive/main.tar.gz").0.into_body();
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(&*bytes));
    let files =
        archive.entries().unwrap().map(Result::unwrap).filter(|entry| entry.header().entry_type().is_file());
    let paths: Vec<_> = files.map(|entry| entry.path().unwrap().display().to_string()).collect();
    assert_eq!(paths, ["rocket/.gitattributes", "rocket/README.md", "rocket/src/a.rs"]);
}

#[test]
fn a_release_gets_its_tag_when_published_and_leaves_it_when_deleted() {
    let world = World::new(Version::V16);
    world.alice("POST ~/releases", json!({"tag_name": "v1", "draft": true, "body": "Notes"}));
    assert_eq!((world.get("~/tags"), world.fetch("~/releases/latest").status()), (json!([]), 404));
    assert_eq!(world.send("carol", "GET ~/releases", json!({})).json(), json!([]));
    assert_eq!(world.alice("PATCH ~/releases/1", json!({"draft": false, "body": ""}))["body"], "Notes");
    world.send("alice", "POST ~/releases", json!({"tag_name": "v1"})).refuses(409, "");
    world.alice("DELETE ~/releases/tags/v1", json!({}));
    assert_eq!(world.get("~/tags/v1")["commit"]["sha"], world.get("~/branches/main")["commit"]["id"]);
}
