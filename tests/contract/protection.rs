use crate::support::*;

scenarios!(
    lists_the_rules_a_page_at_a_time,
    gets_a_rule_or_says_that_it_is_missing,
    creates_a_rule_with_exactly_its_checks,
    refuses_a_rule_that_would_not_do_what_was_asked,
    an_edit_sends_null_for_all_that_was_not_named,
    deletes_a_rule_only_when_confirmed,
    glob_and_slashed_names_work,
    the_coupled_push_flags_do_what_was_asked,
    users_left_off_a_list_are_named,
    relaxing_needs_the_full_gate_and_a_confirmation,
    a_weaker_rule_over_an_existing_one_is_gated,
    lists_and_patterns_are_erased_only_on_request,
    only_an_administrator_may_look,
    a_field_of_the_other_server_is_refused,
);
scenarios!([v17]: a_full_page_of_rules_fits_a_result, a_field_that_the_server_relaxes_unasked_is_not_ok);

pub async fn protect(w: &World, name: &str, mut fields: Value) {
    fields["rule_name"] = name.into();
    w.post("branch_protections", fields).await;
}

pub fn relax(w: &World, rule: &str) -> String {
    format!("relax branch protection {} {rule}", w.slug())
}

/// An agent that may tighten rules, but not relax them.
fn agent(w: &World) -> World {
    w.by(&w.admin).with("WRITES", "write")
}

async fn lists_the_rules_a_page_at_a_time(w: World) {
    let w = agent(&w);
    w.ok("list_branch_protections", json!({})).await.has(json!({"count": 0, "has_more": false}));
    for name in ["a", "b", "c"] {
        protect(&w, name, json!({})).await;
    }
    let first = w.ok("list_branch_protections", json!({"limit": 2})).await;
    first.has(json!({"count": 2, "page": 1, "limit": 2, "next_page": 2, "total": 3}));
    assert!(first.requests[0].target.ends_with("?page=1&limit=2"), "{first}");
    let row = &first["items"][0];
    let shown =
        ["enable_status_check", "status_check_contexts", "required_approvals"].map(|field| &row[field]);
    assert_eq!((shown, &row["branch_name"]), ([&json!(false), &json!([]), &json!(0)], &row["rule_name"]));

    let second = w.ok("list_branch_protections", json!({"limit": 2, "page": 2})).await;
    second.has(json!({"count": 1, "page": 2, "has_more": false}));
    let mut names =
        [&first["items"][0], &first["items"][1], &second["items"][0]].map(|row| string(&row["rule_name"]));
    names.sort();
    assert_eq!(names, ["a", "b", "c"]);
    w.failed("list_branch_protections", json!({"repo": "rockte"}), "not_found").await;
}

async fn gets_a_rule_or_says_that_it_is_missing(w: World) {
    let w = agent(&w);
    protect(&w, "main", json!({"required_approvals": 2, "block_on_outdated_branch": true})).await;
    let mut stored = w.get("branch_protections/main").await;
    stored.as_object_mut().unwrap().retain(|field, value| !field.ends_with("ated_at") && !value.is_null());
    w.ok("get_branch_protection", json!({"rule": "main"}))
        .await
        .has(stored)
        .has(json!({"required_approvals": 2}));
    w.failed("get_branch_protection", json!({"rule": "mian"}), "not_found").await;
    w.failed("edit_branch_protection", json!({"rule": "mian", "required_approvals": 1}), "not_found")
        .await
        .wrote_nothing();
}

async fn creates_a_rule_with_exactly_its_checks(w: World) {
    let w = agent(&w);
    let checks =
        json!({"enable_status_check": true, "status_check_contexts": ["CI / test (push)", "lint*", "a,b"]});
    let mut arguments = checks.clone();
    arguments["branch_name"] = "main".into();
    let created = w.ok("create_branch_protection", arguments.clone()).await;
    created.has(checks.clone()).has(json!({"rule_name": "main", "enable_push": false}));
    assert!(fits(&created.writes()[0].body, &checks), "{created}");
    w.holds("branch_protections/main", checks).await;
    w.failed("create_branch_protection", arguments, "conflict").await.wrote_nothing();

    let dormant = json!({"branch_name": "dev", "status_check_contexts": ["lint"]});
    w.ok("create_branch_protection", dormant).await.notes("no effect while enable_status_check is false");
}

async fn refuses_a_rule_that_would_not_do_what_was_asked(w: World) {
    for (arguments, named) in [
        (json!({"rule_name": "main"}), "branch_name"),
        (json!({"branch_name": ".."}), "branch_name"),
        (json!({"branch_name": "{main, dev}"}), "space"),
        (json!({"branch_name": "main", "rule_name": "protect-main"}), "must cover"),
        (json!({"branch_name": "main", "enable_push_whitelist": true}), "enable_push: true"),
        (json!({"branch_name": "main", "required_approvals": -1}), "required_approvals"),
    ] {
        agent(&w).refused("create_branch_protection", arguments, "validation_failed").await.says(named);
    }
    agent(&w).refused("edit_branch_protection", json!({"rule": "main"}), "validation_failed").await;
}

async fn an_edit_sends_null_for_all_that_was_not_named(w: World) {
    let w = agent(&w);
    let kept = json!({"enable_push": true, "enable_status_check": true, "status_check_contexts": ["lint"], "require_signed_commits": true});
    protect(&w, "main", kept.clone()).await;
    let edited = w.ok("edit_branch_protection", json!({"rule": "main", "required_approvals": 2})).await;
    edited.has(json!({"required_approvals": 2})).has(kept.clone());
    let sent = edited.writes()[0].body.as_object().unwrap();
    assert_eq!(
        sent.iter().filter(|(_, value)| !value.is_null()).collect::<Vec<_>>(),
        [(&"required_approvals".to_owned(), &json!(2))]
    );
    assert_eq!(sent.get("enable_push"), Some(&Value::Null));
    w.holds("branch_protections/main", kept).await;

    let contexts = json!(["test", "lint"]);
    let edited =
        w.ok("edit_branch_protection", json!({"rule": "main", "status_check_contexts": contexts})).await;
    assert_eq!(
        [&edited.writes()[0].body["status_check_contexts"], &edited["status_check_contexts"]],
        [&contexts; 2]
    );
}

async fn deletes_a_rule_only_when_confirmed(w: World) {
    let w = w.by(&w.admin);
    protect(&w, "main", json!({})).await;
    let confirm = format!("delete branch protection {} main", w.slug());
    let confirmed = json!({"rule": "main", "confirm": confirm});
    w.refused("delete_branch_protection", json!({"rule": "main"}), "confirmation_required")
        .await
        .says(&confirm);
    agent(&w).refused("delete_branch_protection", confirmed.clone(), "write_gate_disabled").await;

    let deleted = w.ok("delete_branch_protection", confirmed.clone()).await;
    deleted.has(json!({"rule_name": "main", "deleted": true})).is(json!({"request": {"method": "DELETE"}}));
    w.holds("branch_protections", json!([])).await;
    w.failed("delete_branch_protection", confirmed, "not_found").await.wrote_nothing();
}

async fn glob_and_slashed_names_work(w: World) {
    let w = w.by(&w.admin);
    for rule in ["release/*", "fix/a#1+b", "v?.{0,1}/**", "50%25é"] {
        w.ok("create_branch_protection", json!({"branch_name": rule})).await.has(json!({"rule_name": rule}));
        w.ok("edit_branch_protection", json!({"rule": rule, "required_approvals": 1})).await;
        w.ok("get_branch_protection", json!({"rule": rule}))
            .await
            .has(json!({"rule_name": rule, "required_approvals": 1}));
        let confirm = format!("delete branch protection {} {rule}", w.slug());
        w.ok("delete_branch_protection", json!({"rule": rule, "confirm": confirm})).await;
    }
    let covering = json!({"branch_name": "release/1", "rule_name": "release/*"});
    w.ok("create_branch_protection", covering).await.has(json!({"rule_name": "release/*"}));
    w.holds("branch_protections", json!([{"rule_name": "release/*"}])).await;
}

async fn the_coupled_push_flags_do_what_was_asked(w: World) {
    let w = agent(&w);
    protect(&w, "main", json!({"enable_push": true})).await;
    // Sent alone, the server would ignore this.
    let only_bob =
        json!({"rule": "main", "enable_push_whitelist": true, "push_whitelist_usernames": [w.writer.login]});
    w.ok("edit_branch_protection", only_bob.clone()).await;
    w.holds("branch_protections/main", json!({"enable_push": true, "enable_push_whitelist": true})).await;
    let keys = json!({"rule": "main", "push_whitelist_deploy_keys": true, "confirm": relax(&w, "main")});
    w.with("WRITES", "full")
        .ok("edit_branch_protection", keys)
        .await
        .has(json!({"push_whitelist_deploy_keys": true}));

    let closed = w.ok("edit_branch_protection", json!({"rule": "main", "enable_push": false})).await;
    closed.notes("not named: enable_push_whitelist, push_whitelist_deploy_keys");
    w.failed("edit_branch_protection", only_bob, "validation_failed")
        .await
        .says("enable_push: true")
        .wrote_nothing();
    let reopened = json!({"rule": "main", "enable_push": true});
    w.failed("edit_branch_protection", reopened, "write_gate_disabled").await.says("for every writer");
}

async fn users_left_off_a_list_are_named(w: World) {
    let w = agent(&w);
    let (bob, carol) = (&w.writer.login, &w.reader.login);
    let arguments = json!({
        "branch_name": "main", "enable_push": true, "enable_push_whitelist": true,
        "push_whitelist_usernames": [bob.to_uppercase(), carol], "push_whitelist_teams": ["owners"],
    });
    let evidence = json!({"rule_name": "main", "not_applied": ["push_whitelist_usernames"]});
    let created = w.call("create_branch_protection", arguments).await;
    created.is(json!({"outcome": "unverified", "verification": "mismatch", "evidence": evidence}));
    created.notes(&format!("Left off push_whitelist_usernames: {carol}."));
    w.holds("branch_protections/main", json!({"push_whitelist_usernames": [bob]})).await;

    let mergers =
        |login| json!({"rule": "main", "enable_merge_whitelist": true, "merge_whitelist_usernames": [login]});
    w.failed("edit_branch_protection", mergers("nobody-at-all"), "validation_failed")
        .await
        .says("does not exist");
    let edited = w.call("edit_branch_protection", mergers(carol)).await;
    edited.is(json!({"outcome": "unverified", "evidence": {"rule_name": "main", "not_applied": ["merge_whitelist_usernames"]}}));
}

async fn relaxing_needs_the_full_gate_and_a_confirmation(w: World) {
    let w = w.by(&w.admin);
    let strict = json!({"required_approvals": 2, "enable_status_check": true, "status_check_contexts": ["lint", "test"]});
    protect(&w, "main", strict.clone()).await;
    let phrase = relax(&w, "main");
    let edit = |confirm: &str| json!({"rule": "main", "required_approvals": 0, "status_check_contexts": [], "confirm": confirm});
    for (caller, confirm, reason) in [
        (&agent(&w), phrase.as_str(), "write_gate_disabled"),
        (&w, "", "confirmation_required"),
        (&w, &relax(&w, "dev"), "confirmation_mismatch"),
    ] {
        let refusal = caller.failed("edit_branch_protection", edit(confirm), reason).await;
        refusal.says("required_approvals falls from 2 to 0").says("loses lint, test").wrote_nothing();
    }
    w.call("edit_branch_protection", edit("")).await.says(&phrase);
    w.holds("branch_protections/main", strict).await;

    let relaxed = w.ok("edit_branch_protection", edit(&phrase)).await;
    assert!(relaxed.writes()[0].body.get("confirm").is_none());
    w.holds("branch_protections/main", json!({"required_approvals": 0, "status_check_contexts": []})).await;
}

async fn a_weaker_rule_over_an_existing_one_is_gated(w: World) {
    let w = agent(&w);
    protect(&w, "release/*", json!({"required_approvals": 2})).await;
    let weaker = json!({"branch_name": "release/1", "confirm": relax(&w, "release/1")});
    let refusal = w.failed("create_branch_protection", weaker.clone(), "write_gate_disabled").await;
    refusal.says("against rule release/*").wrote_nothing();
    w.ok("create_branch_protection", json!({"branch_name": "release/2", "required_approvals": 3})).await;
    w.ok("create_branch_protection", json!({"branch_name": "main", "enable_push": true})).await;
    w.failed(
        "create_branch_protection",
        json!({"branch_name": "MAIN", "enable_push": true, "unprotected_file_patterns": "**"}),
        "write_gate_disabled",
    )
    .await;
    w.with("WRITES", "full").ok("create_branch_protection", weaker).await;
}

async fn lists_and_patterns_are_erased_only_on_request(w: World) {
    let w = agent(&w);
    let set = json!({"merge_whitelist_usernames": [w.writer.login], "unprotected_file_patterns": "docs/**"});
    protect(&w, "main", set.clone()).await;
    let filled = json!({"rule": "main", "required_approvals": 1, "merge_whitelist_usernames": [], "unprotected_file_patterns": ""});
    w.ok("edit_branch_protection", filled).await.has(set).notes("Ignored as empty");

    let both =
        json!({"rule": "main", "unprotected_file_patterns": "a", "clear": ["unprotected_file_patterns"]});
    w.refused("edit_branch_protection", both, "validation_failed").await;
    w.ok("edit_branch_protection", json!({"rule": "main", "clear": ["unprotected_file_patterns"]})).await;
    let lone = json!({"rule": "main", "merge_whitelist_usernames": [], "confirm": relax(&w, "main")});
    w.ok("edit_branch_protection", lone).await;
    w.holds(
        "branch_protections/main",
        json!({"merge_whitelist_usernames": [], "unprotected_file_patterns": ""}),
    )
    .await;
}

async fn only_an_administrator_may_look(w: World) {
    w.failed("list_branch_protections", json!({}), "permission_denied").await.says("administrator");
    w.failed("create_branch_protection", json!({"branch_name": "main"}), "permission_denied")
        .await
        .wrote_nothing();
    let core = w.with("TOOLSETS", "core");
    core.refused("list_branch_protections", json!({}), "unsupported_operation")
        .await
        .says("VBCDX_FORGEJO_TOOLSETS");
}

async fn a_field_of_the_other_server_is_refused(w: World) {
    let w = agent(&w);
    let mut fields = ["apply_to_admins", "block_admin_merge_override"];
    fields.rotate_left(w.forgejo.is_none().into());
    let [own, foreign] = fields;
    let refusal = w
        .failed(
            "create_branch_protection",
            json!({"branch_name": "main", foreign: true}),
            "unsupported_operation",
        )
        .await;
    refusal.says(foreign).wrote_nothing();
    w.ok("create_branch_protection", json!({"branch_name": "main", own: true})).await.has(json!({own: true}));
    w.failed("edit_branch_protection", json!({"rule": "main", own: false}), "write_gate_disabled").await;

    let first = json!({"rule": "main", "priority": 7, "confirm": relax(&w, "main")});
    if w.forgejo.is_none() {
        w.failed("edit_branch_protection", first.clone(), "write_gate_disabled").await.says("priority");
        w.with("WRITES", "full").ok("edit_branch_protection", first).await.has(json!({"priority": 7}));
    }
}

async fn a_full_page_of_rules_fits_a_result(w: World) {
    for number in 0..50 {
        protect(
            &w,
            &format!("team-{number}/*"),
            json!({"required_approvals": 1, "dismiss_stale_approvals": true}),
        )
        .await;
    }
    let page = agent(&w).ok("list_branch_protections", json!({"limit": 50})).await;
    page.has(json!({"count": 50, "truncated": false}));
    assert_eq!(page["items"][49]["dismiss_stale_approvals"], true);
}

async fn a_field_that_the_server_relaxes_unasked_is_not_ok(w: World) {
    let w = agent(&w);
    protect(&w, "main", json!({"require_signed_commits": true})).await;
    let mut written = false;
    w.tap.inject(move |sent| {
        written |= sent.method == "PATCH";
        written.then_some(Fault::Rewrite(|rule| {
            (rule["require_signed_commits"], rule["novel_gate"]) = (false.into(), true.into());
            rule["block_on_outdated_branch"] = true.into();
        }))
    });
    let edited = w.call("edit_branch_protection", json!({"rule": "main", "required_approvals": 1})).await;
    edited.is(json!({"outcome": "unverified", "evidence": {"not_applied": ["require_signed_commits", "novel_gate"]}}));
    edited.notes("block_on_outdated_branch");
}
