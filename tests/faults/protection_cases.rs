use super::sweep::{Case, sweep};
use crate::support::*;

sweep!(create_branch_protection, edit_branch_protection, delete_branch_protection);

fn strict() -> Value {
    json!({
        "required_approvals": 2, "enable_status_check": true, "status_check_contexts": ["test"],
        "enable_push_whitelist": true, "push_whitelist_usernames": ["bob"], "apply_to_admins": true,
    })
}

async fn create_branch_protection(w: &World) -> Case {
    let mut arguments = strict();
    (arguments["branch_name"], arguments["enable_push"]) = ("main".into(), true.into());
    Case::new("create_branch_protection", arguments.clone())
        .called_in(w.by(&w.admin))
        .wants("branch_protections/main", arguments)
}

async fn edit_branch_protection(w: &World) -> Case {
    w.post("branch_protections", json!({"rule_name": "main", "enable_push": true})).await;
    let mut arguments = strict();
    arguments["rule"] = "main".into();
    Case::new("edit_branch_protection", arguments)
        .called_in(w.by(&w.admin))
        .wants("branch_protections/main", strict())
}

async fn delete_branch_protection(w: &World) -> Case {
    w.post("branch_protections", json!({"rule_name": "release/*"})).await;
    let arguments = json!({"rule": "release/*", "confirm": "delete branch protection acme/rocket release/*"});
    Case::new("delete_branch_protection", arguments)
        .called_in(w.by(&w.admin))
        .wants("branch_protections", json!([]))
}
