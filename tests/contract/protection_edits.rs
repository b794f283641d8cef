//! Seeded runs of random edits, judged by what the server holds before and after each.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::protection::{protect, relax};
use crate::support::*;

const EDITS: usize = 150;
const PUSH_FLAGS: [&str; 3] = ["enable_push", "enable_push_whitelist", "push_whitelist_deploy_keys"];
const DEMANDS: [&str; 4] =
    ["enable_status_check", "block_on_rejected_reviews", "dismiss_stale_approvals", "require_signed_commits"];

scenarios!([v17, real]: an_edit_changes_only_what_it_names_and_never_relaxes_past_the_gate);

fn edits(w: &World) -> impl Strategy<Value = Vec<(&'static str, Value)>> {
    let flags = PUSH_FLAGS.iter().chain(&PUSH_FLAGS).chain(&DEMANDS).chain(&["enable_merge_whitelist"]);
    let mut choices: Vec<_> = flags.flat_map(|flag| [(*flag, json!(true)), (*flag, json!(false))]).collect();
    for logins in [json!([w.writer.login]), json!([w.admin.login]), json!([w.admin.login, w.writer.login])] {
        choices.extend(
            ["push_whitelist_usernames", "merge_whitelist_usernames"].map(|list| (list, logins.clone())),
        );
    }
    choices.extend((0..3).map(|count| ("required_approvals", json!(count))));
    choices.extend(
        [json!([]), json!(["lint"]), json!(["test", "lint"])].map(|list| ("status_check_contexts", list)),
    );
    choices.extend(["a", "a;b"].map(|patterns| ("protected_file_patterns", json!(patterns))));
    select(vec![1, 1, 2, 4]).prop_flat_map(move |size: usize| subsequence(choices.clone(), size))
}

/// What a rule stands in the way of, worked out without the product's policy.
fn barriers(rule: &Value, w: &World) -> Vec<String> {
    let mut found: Vec<_> =
        DEMANDS.iter().filter(|flag| rule[flag] == true).map(ToString::to_string).collect();
    found.extend((0..number(&rule["required_approvals"])).map(|approval| format!("approval {approval}")));
    found.extend(rule["status_check_contexts"].as_array().into_iter().flatten().map(string));
    found.extend(string(&rule["protected_file_patterns"]).split_terminator(';').map(String::from));
    for login in [&w.admin.login, &w.writer.login] {
        for act in ["push", "merge"] {
            let listed = rule[format!("{act}_whitelist_usernames")]
                .as_array()
                .is_some_and(|all| all.contains(&json!(login)));
            let barred = rule[format!("enable_{act}")] == false
                || (rule[format!("enable_{act}_whitelist")] == true && !listed);
            found.extend(barred.then(|| format!("{login} {act}")));
        }
    }
    found
}

async fn an_edit_changes_only_what_it_names_and_never_relaxes_past_the_gate(w: World) {
    let w = w.by(&w.admin);
    protect(&w, "main", json!({"enable_push": true})).await;
    let (strategy, mut runner) = (edits(&w), TestRunner::deterministic());
    let (mut ungated, mut gated, mut side_effects) = (0, 0, 0);
    for step in 0..EDITS {
        // Left alone, the run would seldom have all the push flags on, where they interact.
        if step % 3 == 0 {
            w.patch("branch_protections/main", PUSH_FLAGS.map(|flag| (flag, true)).into_iter().collect())
                .await;
        }
        let before = w.get("branch_protections/main").await;
        let mut arguments: Value = strategy.new_tree(&mut runner).unwrap().current().into_iter().collect();
        arguments["rule"] = "main".into();
        let mut answer = w.call("edit_branch_protection", arguments.clone()).await;
        let is_gated = answer.envelope["reason"] == "confirmation_required";
        if is_gated {
            answer.wrote_nothing();
            arguments["confirm"] = relax(&w, "main").into();
            answer = w.call("edit_branch_protection", arguments.clone()).await;
        }
        if answer.envelope["outcome"] != "ok" {
            answer.says("or Forgejo would ignore it").wrote_nothing();
            continue;
        }

        let after = w.get("branch_protections/main").await;
        let plain = |value: &Value| match value.as_array() {
            Some(items) => json!(items.iter().map(string).collect::<std::collections::BTreeSet<_>>()),
            None => Some(value.clone()).filter(|value| !value.is_null()).unwrap_or(json!([])),
        };
        for (field, value) in after.as_object().unwrap().iter().filter(|(field, _)| *field != "updated_at") {
            if let Some(asked) = arguments.get(field) {
                assert_eq!(plain(value), plain(asked), "{field}\n{answer}");
            } else if plain(value) != plain(&before[field]) {
                assert!(PUSH_FLAGS.contains(&field.as_str()) && value == false, "{field} changed\n{answer}");
                answer.notes(field);
                side_effects += 1;
            }
        }
        let lifted =
            barriers(&before, &w).into_iter().find(|barrier| !barriers(&after, &w).contains(barrier));
        assert!(is_gated || lifted.is_none(), "{lifted:?} was lifted with no confirmation\n{answer}");
        *(if is_gated { &mut gated } else { &mut ungated }) += 1;
    }
    assert!(
        ungated > 20 && gated > 20 && side_effects > 0,
        "too tame a run: {ungated}, {gated}, {side_effects}"
    );
}
