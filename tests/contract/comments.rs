use crate::support::*;

scenarios!(
    writes_reads_edits_and_deletes_a_comment,
    lists_comments_in_windows,
    a_stale_hash_is_a_conflict,
    a_reader_cannot_change_anothers_comment,
);
scenarios!([v17]: a_timeline_event_is_not_a_comment);

fn deletion(w: &World, id: u64, seen: &str) -> Value {
    json!({"id": id, "expected_body_sha256": sha256(seen), "confirm": format!("delete comment {}#{id}", w.slug())})
}

async fn writes_reads_edits_and_deletes_a_comment(w: World) {
    let (index, body) = (w.issue("Stalls").await, " First\r\nline \n");
    let created = w.ok("create_comment", json!({"index": index, "body": body})).await;
    let stored = json!({"body": body, "body_sha256": sha256(body), "user": {"login": w.writer.login}});
    let id = number(&created.has(stored.clone())["id"]);
    let read = w.ok("get_comment", json!({"id": id})).await;
    read.has(stored).says(&sha256(body));

    let edit = json!({"id": id, "body": "Second", "expected_body_sha256": sha256(body).to_uppercase()});
    w.ok("update_comment", edit)
        .await
        .has(json!({"id": id, "body": "Second", "body_sha256": sha256("Second")}));
    w.holds("issues/1/comments", json!([{"body": "Second"}])).await;

    let deleted = w.ok("delete_comment", deletion(&w, id, "Second")).await;
    deleted.has(json!({"id": id, "deleted": true})).is(json!({"effect": "destructive"}));
    w.holds("issues/1/comments", json!([])).await;
    w.failed("get_comment", json!({"id": id}), "not_found").await;
    w.failed("delete_comment", deletion(&w, id, "Second"), "not_found").await.wrote_nothing();
}

async fn lists_comments_in_windows(w: World) {
    let index = w.issue("Stalls").await;
    for body in ["a", "b", "c"] {
        w.comment(index, body).await;
    }
    w.ok("list_comments", json!({"index": index, "limit": 2})).await.has(json!({
        "items": [{"body": "a", "body_sha256": null}, {"body": "b"}],
        "count": 2, "offset": 0, "limit": 2, "next_offset": 2, "total": 3,
    }));
    let rest = w.ok("list_comments", json!({"index": index, "offset": 2})).await;
    rest.has(json!({"items": [{"body": "c"}], "next_offset": null}));
    w.ok("list_comments", json!({"index": index, "offset": 9})).await.has(json!({"items": [], "total": 3}));
    w.failed("list_comments", json!({"index": 99}), "not_found").await;
}

async fn a_stale_hash_is_a_conflict(w: World) {
    let id = w.comment(w.issue("Stalls").await, "Edited since").await;
    let edit = json!({"id": id, "body": "Mine", "expected_body_sha256": sha256("As I saw it")});
    w.failed("update_comment", edit, "conflict").await.wrote_nothing();
    w.failed("delete_comment", deletion(&w, id, "As I saw it"), "conflict").await.wrote_nothing();
}

async fn a_reader_cannot_change_anothers_comment(w: World) {
    let id = w.comment(w.issue("Stalls").await, "Theirs").await;
    let reader = w.by(&w.reader);
    let edit = json!({"id": id, "body": "Mine", "expected_body_sha256": sha256("Theirs")});
    reader.failed("update_comment", edit, "permission_denied").await;
    reader.failed("delete_comment", deletion(&w, id, "Theirs"), "permission_denied").await;
    w.holds("issues/1/comments", json!([{"body": "Theirs"}])).await;
}

async fn a_timeline_event_is_not_a_comment(w: World) {
    w.tap.inject(|sent| {
        sent.path().ends_with("/comments/5").then(|| Fault::Answer(204, Vec::new(), "".into()))
    });
    w.failed("get_comment", json!({"id": 5}), "not_found").await;
    w.failed("delete_comment", deletion(&w, 5, ""), "not_found").await.wrote_nothing();
}
