use super::*;

const POEM: &str = "1\n2\n3\n4\n5\n";

/// Pull request 1 changes the poem's first line, while `main` changes `line`.
fn diverged(line: &str) -> World {
    let world = World::new(Version::V16);
    world.write("main", "poem", POEM);
    world.write("topic", "poem", &POEM.replace('1', "head"));
    world.open_pull("topic");
    world.write("main", "poem", &POEM.replace(line, "base"));
    world
}

fn merge(world: &World, style: &str) -> Answer {
    world.send("bob", "POST ~/pulls/1/merge", json!({"Do": style}))
}

#[test]
fn each_style_merges_both_sides() {
    for (style, parents, commits) in
        [("merge", 2, 5), ("squash", 1, 4), ("rebase", 1, 4), ("rebase-merge", 2, 5)]
    {
        let world = diverged("5");
        merge(&world, "fast-forward-only").refuses(500, "");
        assert_eq!(merge(&world, style).status(), 200);
        assert_eq!(world.fetch("~/raw/poem").text(), "head\n2\n3\n4\nbase\n");
        let history = world.get("~/commits");
        assert_eq!(
            (history[0]["parents"].as_array().unwrap().len(), history.as_array().unwrap().len()),
            (parents, commits)
        );
        assert_eq!(world.get("~/pulls/1")["merge_commit_sha"], history[0]["sha"]);
        merge(&world, style).refuses(405, r#""message":"""#);
    }
}

#[test]
fn a_conflict_and_a_running_check_look_alike() {
    merge(&diverged("1"), "merge").refuses(405, "Please try again later");
    let world = diverged("5");
    world.0.set_conflict_check_requests(1);
    world.alice("POST ~/pulls/1/update", json!({}));
    merge(&world, "fast-forward-only").refuses(405, "Please try again later");
    world
        .send("bob", "POST ~/pulls/1/merge", json!({"Do": "merge", "head_commit_id": "abc"}))
        .refuses(409, "head out of date");
    assert_eq!(merge(&world, "fast-forward-only").status(), 200);
}

#[test]
fn protection_names_the_first_unmet_demand() {
    let world = diverged("5");
    world.alice("POST ~/branch_protections", json!({
        "rule_name": "main", "enable_status_check": true, "status_check_contexts": ["ci/*"], "required_approvals": 1,
        "block_on_outdated_branch": true,
    }));
    let pass = || world.alice("POST ~/statuses/topic", json!({"state": "success", "context": "ci/test"}));
    merge(&world, "merge").refuses(405, "Not all required status checks successful");
    pass();
    world.send("carol", "POST ~/pulls/1/reviews", json!({"event": "APPROVED"})).json();
    merge(&world, "merge").refuses(405, "Does not have enough approvals");
    world.alice("POST ~/pulls/1/reviews", json!({"event": "APPROVED"}));
    merge(&world, "merge").refuses(405, "behind the base branch");
    world.alice("POST ~/pulls/1/update", json!({}));
    pass();
    assert_eq!(merge(&world, "merge").status(), 200);
}

#[test]
fn a_new_review_takes_over_the_pending_one() {
    let world = diverged("5");
    world.send("bob", "POST ~/pulls/1/reviews", json!({"event": "APPROVED"})).refuses(422, "your own pull");
    world.send("bob", "POST ~/pulls/1/requested_reviewers", json!({"reviewers": ["alice"]})).json();
    let note = json!({"path": "poem", "old_position": 1, "body": "Why?"});
    let draft = world
        .alice("POST ~/pulls/1/reviews", json!({"event": "APPROVE", "body": "Draft", "comments": [note]}));
    let seen = world.send("bob", "GET ~/pulls/1/reviews", json!({}));
    assert_eq!(
        (column(&seen.json(), "/state"), seen.header("x-total-count")),
        (json!(["REQUEST_REVIEW"]), Some("2"))
    );

    let review = world.alice("POST ~/pulls/1/reviews", json!({"event": "REQUEST_CHANGES", "body": "No"}));
    assert_eq!(review["id"], draft["id"]);
    let thread = format!("~/pulls/1/reviews/{}/comments", review["id"]);
    world.send("bob", &format!("POST {thread}"), note).json();
    assert_eq!(column(&world.get(&thread), "/original_position"), json!([1, 1]));
    world.write("topic", "poem", POEM);
    let approval = world.alice("POST ~/pulls/1/reviews", json!({"event": "APPROVED"}));
    let reviews = world.get("~/pulls/1/reviews");
    assert_eq!(
        [column(&reviews, "/stale"), column(&reviews, "/dismissed")],
        [json!([true, false]), json!([true, false])]
    );
    let dismissal = format!("POST ~/pulls/1/reviews/{}/dismissals", approval["id"]);
    assert_eq!(world.alice(&dismissal, json!({"message": "Hasty"}))["dismissed"], true);
}

#[test]
fn a_fork_can_propose_and_loses_its_pull_with_its_branch() {
    for (version, matches) in [(Version::V15, json!([1])), (Version::V16, json!([]))] {
        let world = World::new(version);
        let carol = |line, body| world.send("carol", line, body).json();
        carol("POST ~/forks", json!({}));
        carol("POST /repos/carol/rocket/contents/idea", json!({"new_branch": "idea", "content": "eA=="}));
        let pull = json!({"head": "carol:idea", "base": "main", "title": "Idea"});
        assert_eq!(carol("POST ~/pulls", pull.clone())["head"]["repo"]["full_name"], "carol/rocket");
        world.send("carol", "POST ~/pulls", pull).refuses(409, "already exists");
        world
            .send("carol", "POST ~/pulls/1/merge", json!({"Do": "merge"}))
            .refuses(405, "not allowed to merge");
        assert_eq!(column(&world.get("~/pulls?head=other"), "/number"), matches);
        carol("DELETE /repos/carol/rocket/branches/idea", json!({}));
        assert_eq!(world.get("~/pulls/1")["state"], "closed");
    }
}
