use crate::support::*;

scenarios!(
    a_release_from_draft_to_deletion,
    a_release_never_hides_where_its_tag_is,
    notes_list_what_was_merged
);
scenarios!([v17]: long_notes_come_whole_and_in_parts);

async fn a_release_from_draft_to_deletion(w: World) {
    let sha = w.commit("main", &[("a.txt", "a\n")]).await;
    let (tag, body) = ("sdk/v1.0+b", "First\r\n\r\n- `Vec<String>` ");
    let draft = json!({"tag": tag, "name": "One", "body": body, "draft": true, "target": "main"});
    w.ok("create_release", draft).await.has(json!({"tag": tag, "name": "One", "body": body, "draft": true}));
    w.ok("list_tags", json!({})).await.has(json!({"items": []}));
    w.failed("get_release", json!({}), "not_found").await.says("no published release");
    w.failed("create_release", json!({"tag": tag}), "conflict").await.says("update_release").wrote_nothing();

    w.ok("update_release", json!({"tag": tag, "draft": false, "body": ""})).await.has(json!({"body": body}));
    w.ok("get_release", json!({}))
        .await
        .has(json!({"tag": tag, "name": "One", "body": body, "draft": false}));
    w.ok("list_releases", json!({})).await.has(json!({"items": [{"tag": tag, "body": null}]}));
    w.refused("update_release", json!({"tag": tag}), "validation_failed").await;
    w.by(&w.reader).failed("update_release", json!({"tag": tag, "name": "Mine"}), "permission_denied").await;

    let delete = json!({"tag": tag, "confirm": format!("delete release {} {tag}", w.slug())});
    w.ok("delete_release", delete.clone()).await.has(json!({"deleted": true}));
    w.failed("delete_release", delete, "not_found").await.wrote_nothing();
    w.ok("list_tags", json!({})).await.has(json!({"items": [{"name": tag, "commit_sha": sha}]}));
}

async fn a_release_never_hides_where_its_tag_is(w: World) {
    let first = w.commit("main", &[("a.txt", "a\n")]).await;
    let second = w.commit("main", &[("a.txt", "b\n")]).await;
    let annotated = json!({"tag": "v1", "target": first, "message": "One\n\n\nMore  \n"});
    w.ok("create_tag", annotated.clone()).await.has(json!({"name": "v1", "commit_sha": first}));
    w.failed("create_tag", annotated, "conflict").await.wrote_nothing();
    w.refused("create_tag", json!({"tag": "v9", "message": "# Notes"}), "validation_failed").await;

    w.failed("create_release", json!({"tag": "v1", "target": "main"}), "conflict")
        .await
        .says(&first)
        .wrote_nothing();
    w.failed("create_release", json!({"tag": "v2", "target": "mian"}), "not_found").await.wrote_nothing();
    w.ok("create_release", json!({"tag": "v1"})).await;
    w.ok("create_release", json!({"tag": "v2", "prerelease": true})).await;
    w.holds("tags/v2", json!({"commit": {"sha": second}})).await;
    w.ok("get_release", json!({})).await.has(json!({"tag": "v1"}));
    w.ok("get_release", json!({"tag": "v2"})).await.has(json!({"prerelease": true}));
}

async fn notes_list_what_was_merged(w: World) {
    let (bug, ui) = (w.label("bug").await, w.label("ui").await);
    let land = async |branch: &str, method: &str, fields: Value| {
        let pull = w.pull(branch).await;
        w.patch(&format!("pulls/{}", pull.number), fields).await;
        w.land(pull.number, method).await;
    };
    land("early", "merge", json!({"title": "Early"})).await;
    w.ok("generate_release_notes", json!({})).await.has(json!({"from": null, "pulls": 1}));
    w.post("releases", json!({"tag_name": "v1"})).await;
    w.ok("generate_release_notes", json!({})).await.has(json!({"from": "v1", "markdown": ""}));

    land("plain", "merge", json!({"title": "Take Vec<T> and [links](x)"})).await;
    land("fix", "squash", json!({"title": "Fix the stall", "labels": [ui, bug]})).await;
    w.pull("dropped").await;
    w.patch("pulls/4", json!({"state": "closed"})).await;
    let head = w.commit("main", &[("direct.txt", "x")]).await;

    let by = &w.admin.login;
    let markdown = format!(
        "## bug\n\n- Fix the stall (#3) by @{by}\n\n## Other changes\n\n- Take Vec\\<T> and \\[links\\](x) (#2) by @{by}\n"
    );
    let notes = w.ok("generate_release_notes", json!({})).await;
    notes.has(json!({"markdown": markdown, "target_sha": head})).notes("pull request's merge: 1");
    w.failed("generate_release_notes", json!({"from": "v0"}), "not_found").await.says("v0");
}

async fn long_notes_come_whole_and_in_parts(w: World) {
    for at in 0..52 {
        let pull = w.pull(&format!("{at}-{}", "x".repeat(60))).await;
        w.land(pull.number, "squash").await;
    }
    let whole = w.ok("generate_release_notes", json!({})).await;
    whole.has(json!({"pulls": 52, "next_offset": null}));
    let small = w.with("MAX_RESULT_BYTES", 4096);
    small.ok("generate_release_notes", json!({})).await.notes("go on");
    let parts = small.read_on("generate_release_notes", json!({}), "markdown", "offset", "next_offset").await;
    assert_eq!(parts, whole["markdown"]);
}
