//! The gate and the allow-list.

use vbcdx_forgejo::domain::policy::RepoPatterns;

use crate::support::*;

#[tokio::test]
async fn each_level_opens_what_it_names_and_no_more() {
    let w = World::on_fake().await;
    let (create, cancel) =
        (("create_issue", json!({"title": "New"})), ("cancel_workflow_run", json!({"run_id": 1})));
    for (level, (tool, arguments), reason) in [
        ("off", &create, json!("write_gate_disabled")),
        ("write", &create, Value::Null),
        ("write", &cancel, json!("write_gate_disabled")),
        ("full", &cancel, json!("confirmation_required")),
    ] {
        w.with("WRITES", level).call(tool, arguments.clone()).await.is(json!({"reason": reason}));
    }
}

#[test]
fn a_pattern_is_two_names_with_stars_and_nothing_else() {
    for list in ["acme/*", "*/*", " a-b/c_d.e* , alice/notes,"] {
        assert!(list.parse::<RepoPatterns>().is_ok(), "{list}");
    }
    for list in
        [",", "acme", "acme/", "/rocket", "acme/**", "**/rocket", "acme/ro?ket", "{a,b}/c", "a/b/c", "a/b,c"]
    {
        assert!(list.parse::<RepoPatterns>().is_err(), "{list}");
    }
}
