//! Tells a change that relaxes protection from one that tightens it. What is not known to tighten, relaxes.

use super::{Rule, may_overlap};

const PRIORITY: &str = "priority";
const PRIORITY_MOVES: &str = "priority changes which rule wins";

/// What is allowed under `after` that was not under `before`, a phrase for each field.
pub fn relaxed_by_edit(before: &Rule, after: &Rule) -> Vec<String> {
    before.differences(after).filter_map(|field| relaxation(field, before, after)).collect()
}

/// Only one rule applies to a branch, so a new one relaxes whatever it may displace.
pub fn relaxed_by_create(existing: &[Rule], new: &Rule) -> Vec<String> {
    let displaced = existing.iter().filter(|old| may_overlap(&old.rule_name, &new.rule_name));
    let weaker = displaced.flat_map(|old| {
        let fields = old.differences(new).filter(|field| *field != PRIORITY);
        let relaxed = fields.filter_map(|field| relaxation(field, old, new));
        relaxed.map(|phrase| format!("against rule {}, {phrase}", old.rule_name))
    });
    new.is_on(PRIORITY).then(|| PRIORITY_MOVES.to_owned()).into_iter().chain(weaker).collect()
}

pub fn relaxes(field: &str, before: &Rule, after: &Rule) -> bool {
    !before.agrees(after, field) && relaxation(field, before, after).is_some()
}

/// How one field that differs relaxes the rule, if it does.
fn relaxation(field: &str, before: &Rule, after: &Rule) -> Option<String> {
    let turned_on = || after.is_on(field).then(|| format!("{field} is turned on"));
    let turned_off = || before.is_on(field).then(|| format!("{field} is turned off"));
    let gains = || after.beyond(before, field).map(|members| format!("{field} gains {members}"));
    let loses = || before.beyond(after, field).map(|members| format!("{field} loses {members}"));
    // A list that replaces "every writer" narrows, whoever is on it.
    let replaces_everyone = |flag| !before.is_on(flag) && after.is_on(flag);
    let narrows_pushing = before.is_on("enable_push") && replaces_everyone("enable_push_whitelist");

    match field {
        "enable_status_check"
        | "enable_merge_whitelist"
        | "block_on_rejected_reviews"
        | "block_on_official_review_requests"
        | "block_on_outdated_branch"
        | "dismiss_stale_approvals"
        | "ignore_stale_approvals"
        | "require_signed_commits"
        | "apply_to_admins"
        | "block_admin_merge_override" => turned_off(),
        "required_approvals" => {
            let (old, new) = (before.number(field), after.number(field));
            (new < old).then(|| format!("{field} falls from {old} to {new}"))
        }
        "status_check_contexts" => loses().or_else(|| {
            let required_all = before.is_on("enable_status_check") && !before.is_on(field);
            required_all.then(|| format!("{field} replaces every check with only these"))
        }),
        "protected_file_patterns" => loses(),
        "unprotected_file_patterns" => gains(),

        "enable_push" if after.is_on("enable_push_whitelist") => turned_on(),
        "enable_push" => turned_on().map(|phrase| phrase + " for every writer"),
        "enable_push_whitelist" => turned_off().filter(|_| after.is_on("enable_push")),
        "push_whitelist_deploy_keys" => turned_on().filter(|_| !narrows_pushing),
        "push_whitelist_usernames" | "push_whitelist_teams" => gains().filter(|_| !narrows_pushing),
        "merge_whitelist_usernames" | "merge_whitelist_teams" => {
            gains().filter(|_| !replaces_everyone("enable_merge_whitelist"))
        }
        "enable_force_push" => turned_on(),
        _ if field.contains("force_push_allowlist") && !after.is_on("enable_force_push") => None,

        // This list may hold mere readers, and only those on it can block a merge.
        "enable_approvals_whitelist" => turned_off().or_else(|| {
            let admits =
                after.is_on("approvals_whitelist_username") || after.is_on("approvals_whitelist_teams");
            let matters = reviewers_block(before) || (admits && before.is_on("required_approvals"));
            matters.then(|| format!("{field} changes whose reviews count"))
        }),
        "approvals_whitelist_username" | "approvals_whitelist_teams" => {
            let could_block = before.is_on("enable_approvals_whitelist") && reviewers_block(before);
            let blockers = loses().filter(|_| could_block).map(|phrase| phrase + ", who could block a merge");
            gains().filter(|_| !replaces_everyone("enable_approvals_whitelist")).or(blockers)
        }

        PRIORITY => Some(PRIORITY_MOVES.to_owned()),
        _ => Some(format!("{field} changes, which is not known to be stricter")),
    }
}

fn reviewers_block(rule: &Rule) -> bool {
    rule.is_on("block_on_rejected_reviews") || rule.is_on("block_on_official_review_requests")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::domain::protection::Change;
    use crate::domain::schema::into_object;

    fn rule(name: &str, mut fields: Value) -> Rule {
        fields["rule_name"] = name.into();
        serde_json::from_value(fields).unwrap()
    }

    fn relaxed(before: Value, change: Value) -> String {
        let before = rule("main", before);
        relaxed_by_edit(&before, &Change(into_object(change)).applied_to(&before).unwrap()).join("; ")
    }

    #[test]
    fn each_of_these_relaxes_one_way_and_tightens_the_other() {
        for (field, strict, loose, said) in [
            ("required_approvals", json!(2), json!(1), "falls from 2 to 1"),
            ("enable_status_check", json!(true), json!(false), "is turned off"),
            ("apply_to_admins", json!(true), json!(false), "is turned off"),
            ("ignore_stale_approvals", json!(true), json!(false), "is turned off"),
            ("status_check_contexts", json!(["lint", "test"]), json!(["lint"]), "loses test"),
            ("enable_push", json!(false), json!(true), "is turned on for every writer"),
            ("enable_force_push", json!(false), json!(true), "is turned on"),
            ("merge_whitelist_usernames", json!(["Alice"]), json!(["bob", "alice"]), "gains bob"),
            ("push_whitelist_teams", json!([]), json!(["ops"]), "gains ops"),
            ("approvals_whitelist_username", json!([]), json!(["bob"]), "gains bob"),
            ("protected_file_patterns", json!("A.md; ci/**"), json!("a.md"), "loses ci/**"),
            ("unprotected_file_patterns", json!(""), json!("**"), "gains **"),
        ] {
            assert_eq!(relaxed(json!({field: strict}), json!({field: loose})), format!("{field} {said}"));
            assert_eq!(relaxed(json!({field: loose}), json!({field: strict})), "", "{field}");
        }
    }

    #[test]
    fn an_unknown_field_or_a_priority_relaxes_whichever_way_it_changes() {
        for (field, one, other) in [("novel", json!(true), json!(false)), ("priority", json!(1), json!(2))] {
            assert!(relaxed(json!({field: one}), json!({field: other})).starts_with(field));
            assert!(relaxed(json!({field: other}), json!({field: one})).starts_with(field));
            assert_eq!(relaxed(json!({field: one}), json!({field: one})), "");
        }
    }

    #[test]
    fn the_push_flags_are_judged_together() {
        let listed =
            json!({"enable_push": true, "enable_push_whitelist": true, "push_whitelist_usernames": ["bob"]});
        assert_eq!(relaxed(json!({"enable_push": true}), listed.clone()), "");
        assert_eq!(relaxed(listed.clone(), json!({"enable_push": false})), "");
        assert_ne!(relaxed(listed.clone(), json!({"enable_push_whitelist": false})), "");
        assert_ne!(relaxed(listed.clone(), json!({"push_whitelist_deploy_keys": true})), "");
        assert_ne!(relaxed(json!({}), listed), "");
    }

    #[test]
    fn what_looks_stricter_and_is_not_relaxes() {
        let only_lint = json!({"status_check_contexts": ["lint"]});
        assert!(relaxed(json!({"enable_status_check": true}), only_lint).contains("every check"));

        let reviewers =
            json!({"enable_approvals_whitelist": true, "approvals_whitelist_username": ["carol"]});
        assert_eq!(relaxed(json!({}), reviewers.clone()), "");
        assert!(relaxed(json!({"required_approvals": 1}), reviewers.clone()).contains("whose reviews count"));

        let mut blocking = reviewers;
        blocking["block_on_rejected_reviews"] = true.into();
        assert!(relaxed(blocking, json!({"approvals_whitelist_username": []})).contains("could block"));
    }

    #[test]
    fn a_new_rule_is_judged_against_those_that_it_may_displace() {
        let existing = [rule("release/*", json!({"required_approvals": 2, "priority": 1, "novel": false}))];
        let new = |name, fields| relaxed_by_create(&existing, &rule(name, fields));
        assert_eq!(
            new("release/1", json!({})),
            ["against rule release/*, required_approvals falls from 2 to 0"]
        );
        assert!(new("release/1", json!({"required_approvals": 2})).is_empty());
        assert!(new("main", json!({"enable_push": true})).is_empty());
        assert_eq!(new("main", json!({"priority": 1})), [PRIORITY_MOVES]);
    }
}
