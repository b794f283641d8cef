use crate::support::*;

scenarios!(
    labels_of_a_repository,
    labels_of_an_organisation,
    a_milestone_keeps_what_an_edit_leaves_out,
    dependencies_within_and_across_repositories,
);

async fn labels_of_a_repository(w: World) {
    let label = json!({"name": " kind/bug ", "color": "#F00", "description": "Broken", "exclusive": true});
    let made = w.ok("create_label", label).await;
    let id = &made.has(json!({"name": "kind/bug", "color": "ff0000", "exclusive": true}))["id"];
    w.failed("create_label", json!({"name": "Kind/Bug", "color": "00ff00"}), "conflict")
        .await
        .wrote_nothing();
    w.refused("create_label", json!({"name": "x", "color": "red"}), "validation_failed").await.says("color");

    w.label("taken").await;
    w.failed("update_label", json!({"id": id, "name": "taken"}), "conflict").await.wrote_nothing();
    w.ok("update_label", json!({"id": id, "archived": true})).await;
    w.ok("update_label", json!({"id": id, "name": "kind/Bug", "description": ""})).await;
    let kept = json!({"name": "kind/Bug", "description": "Broken", "exclusive": true, "is_archived": true});
    w.holds(&format!("labels/{id}"), kept).await;
    w.ok("update_label", json!({"id": id, "clear": ["description"]})).await.has(json!({"description": ""}));

    let delete = json!({"id": id, "confirm": format!("delete label {}#{id}", w.slug())});
    w.by(&w.reader).failed("delete_label", delete.clone(), "permission_denied").await;
    w.ok("delete_label", delete.clone()).await.has(json!({"id": id, "deleted": true}));
    w.failed("delete_label", delete, "not_found").await.wrote_nothing();
}

async fn labels_of_an_organisation(w: World) {
    let (admin, label) = (w.by(&w.admin), json!({"repo": null, "name": "urgent", "color": "123abc"}));
    admin.with("WRITE_REPOS", w.slug()).refused("create_label", label.clone(), "write_gate_disabled").await;
    let id = &admin.ok("create_label", label).await["id"].clone();
    admin.ok("update_label", json!({"repo": "-", "id": id, "color": "#000"})).await;
    w.holds(&format!("/orgs/{}/labels", w.org), json!([{"name": "urgent", "color": "000000"}])).await;

    let in_repo = json!({"id": id, "confirm": format!("delete label {}#{id}", w.slug())});
    admin.failed("delete_label", in_repo, "not_found").await.wrote_nothing();
    admin
        .ok(
            "delete_label",
            json!({"repo": null, "id": id, "confirm": format!("delete label {}#{id}", w.org)}),
        )
        .await;
}

async fn a_milestone_keeps_what_an_edit_leaves_out(w: World) {
    let made = w
        .ok("create_milestone", json!({"title": "v1", "description": "First", "due_on": "2031-01-31"}))
        .await;
    let id = &made.says("2031-01-31")["id"];
    w.failed("create_milestone", json!({"title": "v1"}), "conflict").await.wrote_nothing();
    for day in ["2031-02-30", "2031-01-311", "1969-12-31", "9999-01-01"] {
        w.refused("create_milestone", json!({"title": "v2", "due_on": day}), "validation_failed").await;
    }

    let closed = w.ok("update_milestone", json!({"id": id, "state": "closed"})).await;
    closed.has(json!({"title": "v1", "state": "closed", "description": "First"})).says("2031-01-31");
    let cleared = w.ok("update_milestone", json!({"id": id, "clear": ["due_on", "description"]})).await;
    cleared.has(json!({"state": "closed", "description": "", "due_on": null}));

    // The route would take this number for the other milestone's title.
    w.milestone("987654").await;
    let delete = |id: &Value| json!({"id": id, "confirm": format!("delete milestone {}#{id}", w.slug())});
    w.failed("delete_milestone", delete(&json!(987654)), "not_found").await.wrote_nothing();
    w.milestone(&id.to_string()).await;
    w.ok("delete_milestone", delete(id)).await.has(json!({"deleted": true}));
    w.holds("milestones?state=all", json!([{"state": "open"}, {"state": "open"}])).await;
}

async fn dependencies_within_and_across_repositories(w: World) {
    let other = w.repository("lander", json!({})).await;
    for (place, title) in [(&w, "Launch"), (&w, "Fuel"), (&other, "Legs")] {
        place.issue(title).await;
    }
    let far = format!("{}#1", other.slug().to_uppercase());
    let both = w.ok("update_issue_dependencies", json!({"index": 1, "add": [2, "#2", far]})).await;
    assert_eq!((both.writes().len(), both["blocked_by"].as_array().unwrap().len()), (2, 2), "{both}");
    let fuel = w.ok("list_issue_dependencies", json!({"index": 2})).await;
    fuel.has(json!({"blocked_by": [], "blocks": [{"repo": w.slug(), "number": 1, "title": "Launch", "state": "open"}]}));

    w.ok("update_issue_dependencies", json!({"index": 1, "add": [2]})).await.notes("already").wrote_nothing();
    for (add, reason) in [(1, "conflict"), (2, "conflict"), (9, "not_found")] {
        w.failed("update_issue_dependencies", json!({"index": 2, "add": [add]}), reason)
            .await
            .wrote_nothing();
    }
    w.refused("update_issue_dependencies", json!({"index": 1, "add": ["a/../b#1"]}), "validation_failed")
        .await;
    let remove = json!({"index": 1, "remove": [2]});
    w.by(&w.reader).failed("update_issue_dependencies", remove.clone(), "permission_denied").await;
    w.ok("update_issue_dependencies", remove)
        .await
        .has(json!({"blocked_by": [{"repo": other.slug(), "number": 1}]}));
}
