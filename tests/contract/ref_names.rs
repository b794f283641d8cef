//! Names and messages that git cannot take, to which the server would answer 500 or do something else.

use crate::support::*;

scenarios!(
    [v11, v17, real]:
    a_ref_cannot_be_a_folder_of_another,
    a_tag_in_another_case_is_never_taken_for_it,
    what_looks_like_an_option_is_done_or_refused,
    what_git_cannot_store_is_refused,
    a_base_is_never_taken_for_a_file_of_the_servers,
    a_protected_name_is_given_as_the_likely_cause,
);
scenarios!([real]: an_annotated_tags_id_gives_its_commits_diff);

fn commit(branch: &str, file: Value) -> Value {
    json!({"branch": branch, "message": "Add", "files": [file]})
}

async fn a_ref_cannot_be_a_folder_of_another(w: World) {
    w.commit("main", &[("a.txt", "a\n")]).await;
    w.post("releases", json!({"tag_name": "sdk", "draft": true})).await;
    for name in ["v1", "sdk/go/v2"] {
        w.post("tags", json!({"tag_name": name, "target": "main"})).await;
        w.post("branches", json!({"new_branch_name": format!("b{name}")})).await;
    }
    let on_new_branch = |name: &str| json!({"branch": "main", "new_branch": name, "message": "Add", "files": [{"path": "b.txt", "content": "b"}]});
    for (name, other) in [("v1/x", "v1"), ("v1/x/y", "v1"), ("sdk/go", "sdk/go/v2")] {
        let branch = format!("b{name}");
        for (tool, arguments) in [
            ("create_tag", json!({"tag": name})),
            ("create_release", json!({"tag": name})),
            ("create_branch", json!({"name": branch})),
            ("commit_files", on_new_branch(&branch)),
        ] {
            w.failed(tool, arguments, "conflict").await.says(other).says("beside it").wrote_nothing();
        }
    }
    let publish = json!({"tag": "sdk", "draft": false});
    w.failed("update_release", publish, "conflict").await.says("sdk/go/v2").wrote_nothing();

    for name in ["v", "v10", "sdk/go/v3"] {
        w.ok("create_tag", json!({"tag": name})).await;
        w.ok("commit_files", on_new_branch(&format!("b{name}"))).await;
    }
}

async fn a_tag_in_another_case_is_never_taken_for_it(w: World) {
    w.commit("main", &[("a.txt", "a\n")]).await;
    w.post("tags", json!({"tag_name": "v1", "target": "main"})).await;
    for tool in ["create_release", "create_tag"] {
        w.failed(tool, json!({"tag": "V1"}), "conflict").await.says("v1").wrote_nothing();
    }
    w.ok("create_release", json!({"tag": "v1", "name": "One"})).await;
    for (tool, arguments) in [
        ("get_release", json!({"tag": "V1"})),
        ("update_release", json!({"tag": "V1", "name": "Other"})),
        ("delete_release", json!({"tag": "V1", "confirm": format!("delete release {} V1", w.slug())})),
    ] {
        w.failed(tool, arguments, "not_found").await.says("but has one");
    }
    w.holds("releases", json!([{"tag_name": "v1", "name": "One"}])).await;
}

async fn what_looks_like_an_option_is_done_or_refused(w: World) {
    w.commit("topic", &[("a.txt", "a\n")]).await;
    for file in [json!({"path": "-n", "content": "n"}), json!({"path": "-d/a.txt", "from_path": "a.txt"})] {
        if w.since(15) {
            w.ok("commit_files", commit("topic", file)).await;
        } else {
            w.failed("commit_files", commit("topic", file), "unsupported_operation").await.wrote_nothing();
        }
    }
    w.ok("commit_files", commit("topic", json!({"path": "docs/-n", "content": "n"}))).await;

    w.ok("create_tag", json!({"tag": "v1", "message": "- Faster\n- Smaller"})).await;
    w.holds("tags/v1", json!({"message": "- Faster\n- Smaller"})).await;

    w.post("branches", json!({"new_branch_name": "-b"})).await;
    w.ok("list_commits", json!({"ref": "topic", "base": "-b"})).await.says("Change a.txt");
    for (tool, arguments) in [
        ("commit_files", commit("-b", json!({"path": "b.txt", "content": "b"}))),
        ("create_pull_request", json!({"head": "topic", "base": "-b", "title": "New"})),
        ("update_pull_request", json!({"index": 1, "expected_head_sha": "a".repeat(40), "base": "-b"})),
    ] {
        w.refused(tool, arguments, "validation_failed").await.says("starts with `-`");
    }
}

async fn what_git_cannot_store_is_refused(w: World) {
    w.commit("main", &[("a.txt", "a\n")]).await;
    let files = json!([{"path": "b.txt", "content": "b"}]);
    for (tool, arguments, why) in [
        ("commit_files", json!({"branch": "main", "message": "a\0b", "files": files}), "NUL"),
        ("create_tag", json!({"tag": "v1", "message": "a\0b"}), "NUL"),
        ("create_tag", json!({"tag": "v1", "message": "-".repeat(128 * 1024 - 1)}), "128 KiB"),
        ("create_tag", json!({"tag": "v".repeat(251)}), "250 bytes"),
        ("create_release", json!({"tag": "v".repeat(251)}), "250 bytes"),
    ] {
        w.refused(tool, arguments, "validation_failed").await.says(why);
    }
    let admin = w.by(&w.admin);
    for glob in ["v[", "v[]", "v[9-0]", "v\\", "{v["] {
        admin
            .refused("create_branch_protection", json!({"branch_name": glob}), "validation_failed")
            .await
            .says("globs");
    }
    for glob in ["v[0-9]*", "{a,{b}}/**", "a{"] {
        admin.ok("create_branch_protection", json!({"branch_name": glob})).await;
    }
    w.ok("create_tag", json!({"tag": "v".repeat(250), "message": "-".repeat(128 * 1024 - 2)})).await;
}

async fn a_base_is_never_taken_for_a_file_of_the_servers(w: World) {
    w.commit("main", &[("a.txt", "a\n")]).await;
    for base in ["config", "hooks", "objects"] {
        w.failed("list_commits", json!({"base": base}), "not_found").await.says(base);
    }
    w.post("branches", json!({"new_branch_name": "config"})).await;
    let newest = w.commit("main", &[("b.txt", "b\n")]).await;
    w.ok("list_commits", json!({"base": "config"})).await.lists("sha", json!([newest]));
}

async fn a_protected_name_is_given_as_the_likely_cause(w: World) {
    w.commit("main", &[("a.txt", "a\n")]).await;
    w.post("branch_protections", json!({"rule_name": "release/*"})).await;
    let created = w.call("create_branch", json!({"name": "release/1"})).await;
    created.is(json!({"outcome": "indeterminate", "http_status": 500})).notes("protection rule");

    let mut on_new_branch = commit("main", json!({"path": "b.txt", "content": "b"}));
    on_new_branch["new_branch"] = json!("release/2");
    let committed = w.call("commit_files", on_new_branch).await;
    if w.since(17) {
        committed.is(json!({"outcome": "failed", "reason": "permission_denied"})).says("another name");
    } else {
        committed.is(json!({"outcome": "indeterminate"})).notes("protection rule");
    }
    w.ok("list_branches", json!({})).await.lists("name", json!(["main"]));
}

async fn an_annotated_tags_id_gives_its_commits_diff(w: World) {
    let sha = w.commit("main", &[("a.txt", "one\n")]).await;
    let tag = w.post("tags", json!({"tag_name": "v1", "target": "main", "message": "First"})).await;
    let seen = w.ok("get_commit", json!({"ref": tag["id"], "include": ["diff"]})).await;
    seen.has(json!({"sha": sha})).says("+one");
}
