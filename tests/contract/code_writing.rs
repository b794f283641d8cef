use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

scenarios!(
    commits_every_kind_of_change_at_once,
    an_edit_changes_only_its_own_bytes,
    a_change_that_does_not_fit_writes_nothing,
    the_token_is_neither_committed_nor_masked_into_a_file,
    a_protected_branch_takes_a_new_branch,
    makes_and_deletes_a_branch,
    forks_and_personal_repositories_obey_the_allow_list,
);
scenarios!([v11, v17, real]: what_was_read_ahead_of_another_commit_is_not_used);

async fn bytes(w: &World, path: &str) -> Vec<u8> {
    STANDARD.decode(string(&w.get(&format!("contents/{path}")).await["content"])).unwrap()
}

async fn sha(w: &World, path: &str) -> Value {
    w.get(&format!("contents/{path}")).await["sha"].take()
}

fn commit(files: Value) -> Value {
    json!({"branch": "main", "message": "Tidy\n\nBecause.", "files": files})
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    commit(json!([{"path": path, "edits": [{"old": old, "new": new}]}]))
}

async fn commits_every_kind_of_change_at_once(w: World) {
    let start = ["old.txt", "gone/only.txt", "whole.txt", "both.txt"]
        .map(|path| json!({"path": path, "content": "one\n"}));
    let first = w.ok("commit_files", commit(json!(start))).await;
    let one = &first["files"][0]["sha"];
    let files = json!([
        {"path": "docs/50% é?.md", "content": ""},
        {"path": "logo.png", "content": "iVBO\nRwD/", "encoding": "base64"},
        {"path": "whole.txt", "content": "two\n", "expected_sha": one},
        {"path": "gone/only.txt", "delete": true, "expected_sha": one},
        // As a model sends it, with the unused arguments filled in.
        {"path": "new/name.txt", "from_path": "old.txt", "content": "", "edits": [], "delete": false, "expected_sha": ""},
        {"path": "moved.txt", "from_path": "both.txt", "edits": [{"old": "one", "new": "1 2"}, {"old": " 2", "new": ""}]},
    ]);
    let made = w.ok("commit_files", commit(files)).await;
    assert_eq!(made.writes().len(), 1);
    w.holds("commits?sha=main", json!([{"sha": made["commit_sha"]}, {"sha": first["commit_sha"]}])).await;
    let expected: [(&str, &[u8]); 5] = [
        ("docs/50%25%20%C3%A9%3F.md", b""),
        ("logo.png", b"\x89PNG\0\xff"),
        ("whole.txt", b"two\n"),
        ("new/name.txt", b"one\n"),
        ("moved.txt", b"1\n"),
    ];
    for (path, content) in expected {
        assert_eq!(bytes(&w, path).await, content, "{path}");
    }
    for path in ["old.txt", "both.txt", "gone"] {
        w.holds(&format!("contents/{path}"), Value::Null).await;
    }
}

async fn an_edit_changes_only_its_own_bytes(w: World) {
    let file = |middle: &str| {
        let lines = |range: std::ops::Range<u32>| {
            range.map(|at| format!("line {at:05} of the file\r\n")).collect::<String>()
        };
        [
            b"\xef\xbb\xbf",
            lines(0..6500).as_bytes(),
            middle.as_bytes(),
            lines(6500..13000).as_bytes(),
            b"caf\xe9",
        ]
        .concat()
    };
    w.commit("main", &[("big.txt", file("speed = 1\r\n"))]).await;
    w.ok("commit_files", edit("big.txt", "speed = 1", "speed = 2")).await;
    assert!(bytes(&w, "big.txt").await == file("speed = 2\r\n"), "another byte changed");

    for (old, why) in
        [("line 0000", "more than once"), ("speed = 1", "does not occur"), ("= 2\nline", "line endings")]
    {
        w.failed("commit_files", edit("big.txt", old, "x"), "conflict").await.says(why).wrote_nothing();
    }
}

async fn what_was_read_ahead_of_another_commit_is_not_used(w: World) {
    w.commit("main", &[("src/a.txt", "one\nold\n")]).await;
    let (root, folder) = (w.get("git/trees/main").await, w.get("git/trees/main%3Asrc").await);
    w.commit("main", &[("src/a.txt", "one\nnew\n")]).await;
    w.tap.inject(move |sent| {
        let stale = match sent.path().rsplit('/').next()? {
            "refs%2Fheads%2Fmain" => root.to_string(),
            "refs%2Fheads%2Fmain%3Asrc" => folder.to_string(),
            "a.txt" if sent.target.ends_with("main") => "one\nold\n".to_owned(),
            _ => return None,
        };
        Some(Fault::Answer(200, Vec::new(), stale.into()))
    });
    let made = w.ok("commit_files", edit("src/a.txt", "one", "two")).await;
    assert_eq!(made.requests.iter().filter(|sent| sent.reply.is_none()).count(), 3, "{made}");
    assert_eq!(bytes(&w, "src/a.txt").await, b"two\nnew\n");
}

async fn a_change_that_does_not_fit_writes_nothing(w: World) {
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 1\n", sha256("x"));
    w.commit("main", &[("a.txt", "a\n"), ("src/b.txt", "b\n"), ("big.bin", &pointer)]).await;
    let (a, b) = (sha(&w, "a.txt").await, sha(&w, "src/b.txt").await);
    for (file, reason, why) in [
        (json!({"path": "a.txt", "content": "x"}), "conflict", "expected_sha"),
        (json!({"path": "a.txt", "content": "x", "expected_sha": b}), "conflict", "has changed"),
        (json!({"path": "src", "content": "x"}), "conflict", "as a dir"),
        (json!({"path": "a.txt/c", "content": "x"}), "conflict", "as a file"),
        (json!({"path": "src/b.txt", "from_path": "a.txt"}), "conflict", "already exists"),
        (json!({"path": "src/c.txt", "delete": true, "expected_sha": b}), "not_found", "src/b.txt"),
        (json!({"path": "c.bin", "from_path": "big.bin"}), "unsupported_operation", "LFS"),
    ] {
        let files = json!([{"path": "fine.txt", "content": "fine"}, file]);
        w.failed("commit_files", commit(files), reason).await.says(why).wrote_nothing();
    }
    let same = commit(json!([{"path": "a.txt", "content": "a\n", "expected_sha": a}]));
    w.failed("commit_files", same, "conflict").await.says("nothing to commit");
    let mut elsewhere = edit("a.txt", "a", "b");
    elsewhere["branch"] = json!("topic");
    w.failed("commit_files", elsewhere, "not_found").await.says("new_branch").wrote_nothing();

    for files in [
        json!([]),
        json!([{"path": "a.txt"}]),
        json!([{"path": "a.txt", "delete": true}]),
        json!([{"path": "a.txt", "content": "x", "delete": true, "expected_sha": a}]),
        json!([{"path": "a.txt", "edits": [{"old": "", "new": "x"}]}]),
        json!([{"path": "c", "content": "x"}, {"path": "c/d", "content": "y"}]),
        json!([{"path": "c", "content": "%%", "encoding": "base64"}]),
        json!([{"path": ".GIT/config", "content": "x"}]),
    ] {
        w.refused("commit_files", commit(files), "validation_failed").await;
    }
}

async fn the_token_is_neither_committed_nor_masked_into_a_file(w: World) {
    let token = &w.writer.token;
    let (head, tail) = token.split_at(10);
    w.commit("main", &[("old.env", format!("A=1\nT={token}\n")), ("half.env", format!("T={head}!\n"))]).await;
    let encoded =
        json!([{"path": "new.env", "content": STANDARD.encode(format!("T={token}")), "encoding": "base64"}]);
    w.refused("commit_files", commit(encoded), "validation_failed").await.says("your own token");
    let (first, second) = tail.split_at(15);
    let pieced = json!([{"path": "half.env", "edits": [{"old": "!", "new": format!("{first}!")}, {"old": "!", "new": second}]}]);
    w.failed("commit_files", commit(pieced), "validation_failed").await.wrote_nothing();

    w.ok("commit_files", edit("old.env", "A=1", "A=2")).await;
    assert_eq!(bytes(&w, "old.env").await, format!("A=2\nT={token}\n").as_bytes());
}

async fn a_protected_branch_takes_a_new_branch(w: World) {
    let main = w.commit("main", &[("a.txt", "a\n")]).await;
    w.post("branch_protections", json!({"rule_name": "main"})).await;
    let mut change = edit("a.txt", "a", "b");
    w.failed("commit_files", change.clone(), "permission_denied").await.says("new_branch");
    change["new_branch"] = json!("fix/a#1+b");
    let made = w.ok("commit_files", change.clone()).await;
    w.holds("branches/fix/a%231%2Bb", json!({"commit": {"id": made["commit_sha"]}})).await;
    w.holds("branches/main", json!({"commit": {"id": main}})).await;
    w.failed("commit_files", change, "conflict").await.says("already exists").wrote_nothing();
}

async fn makes_and_deletes_a_branch(w: World) {
    let first = w.commit("main", &[("a.txt", "a\n")]).await;
    let second = w.commit("main", &[("a.txt", "b\n")]).await;
    w.ok("create_branch", json!({"name": "tip"})).await.has(json!({"name": "tip", "commit_sha": second}));
    w.ok("create_branch", json!({"name": "fix/a#1+b", "from": first}))
        .await
        .has(json!({"commit_sha": first}));
    w.failed("create_branch", json!({"name": "tip"}), "conflict").await.wrote_nothing();
    w.failed("create_branch", json!({"name": "x", "from": "mian"}), "not_found").await.wrote_nothing();

    let delete = |name: &str, sha: &str| json!({"name": name, "expected_sha": sha, "confirm": format!("delete branch {} {name}", w.slug())});
    w.failed("delete_branch", delete("fix/a#1+b", &second), "conflict").await.wrote_nothing();
    w.failed("delete_branch", delete("main", &second), "permission_denied").await.says("default branch");
    w.ok("delete_branch", delete("fix/a#1+b", &first))
        .await
        .has(json!({"name": "fix/a#1+b", "deleted": true}));
    w.holds("branches/fix/a%231%2Bb", Value::Null).await;
}

async fn forks_and_personal_repositories_obey_the_allow_list(w: World) {
    w.commit("main", &[("a.txt", "a\n")]).await;
    let (me, notes) = (&w.writer.login, json!({"name": ".profile", "private": true}));
    let only_theirs = w.with("WRITE_REPOS", w.slug());
    only_theirs.failed("fork_repository", json!({}), "write_gate_disabled").await.wrote_nothing();
    only_theirs
        .failed("create_personal_repository", notes.clone(), "write_gate_disabled")
        .await
        .wrote_nothing();

    let only_mine = w.with("WRITE_REPOS", format!("{me}/*"));
    let fork = json!({"full_name": format!("{me}/rocket")});
    only_mine.ok("fork_repository", json!({})).await.has(fork.clone());
    only_mine.ok("fork_repository", json!({})).await.has(fork).notes("already");
    w.holds("", json!({"forks_count": 1})).await;
    w.by(&w.reader).post("/user/repos", json!({"name": "rocket", "auto_init": true})).await;
    w.by(&w.reader).failed("fork_repository", json!({}), "conflict").await.says("is no fork");
    w.holds(&format!("/repos/{}/rocket/branches", w.reader.login), json!([{}])).await;
    only_mine
        .ok("create_personal_repository", notes)
        .await
        .has(json!({"full_name": format!("{me}/.profile")}));

    let org = format!("{}-labs", w.org);
    w.post("/orgs", json!({"username": org})).await;
    w.failed("fork_repository", json!({"org": org}), "permission_denied").await;
    w.by(&w.admin)
        .ok("fork_repository", json!({"org": org}))
        .await
        .has(json!({"full_name": format!("{org}/rocket")}));
}
