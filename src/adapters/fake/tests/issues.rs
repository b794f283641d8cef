use super::*;

#[test]
fn what_cannot_be_applied_is_dropped_silently() {
    let world = World::new(Version::V16);
    for name in ["size/s", "size/l"] {
        world.alice("POST ~/labels", json!({"name": name, "color": "112233", "exclusive": true}));
    }
    let issue = json!({"title": " Hello ", "labels": [1, 2, 99], "assignees": ["CAROL"], "milestone": 99});
    let by_reader = world.send("carol", "POST ~/issues", issue.clone()).json();
    assert_eq!(
        [&by_reader["title"], &by_reader["labels"], &by_reader["assignees"]],
        [&json!("Hello"), &json!([]), &Value::Null]
    );
    let by_owner = world.alice("POST ~/issues", issue);
    assert_eq!(column(&by_owner["labels"], "/name"), json!(["size/l"]));
    assert_eq!((&by_owner["assignee"]["login"], &by_owner["milestone"]), (&json!("carol"), &Value::Null));
    assert_eq!(
        column(&world.alice("POST ~/issues/2/labels", json!({"labels": [1]})), "/name"),
        json!(["size/s"])
    );
    assert_eq!(
        column(&world.get("~/issues/2/timeline"), "/type"),
        json!(["label", "assignees", "label", "label"])
    );
}

#[test]
fn a_failed_patch_keeps_its_earlier_fields() {
    let world = World::new(Version::V16);
    world.alice("POST ~/issues", json!({"title": "Old"}));
    let change = json!({"title": "é".repeat(200), "assignees": ["nobody"], "state": "closed"});
    world.send("alice", "PATCH ~/issues/1", change).refuses(500, r#""message":"""#);
    let issue = world.get("~/issues/1");
    assert_eq!((&issue["title"], &issue["state"]), (&json!("é".repeat(126) + "…"), &json!("open")));
}

#[test]
fn filters_differ_by_version() {
    for (version, labelled, searched) in
        [(Version::V11, json!([2, 1]), json!([2, 1])), (Version::V17, json!([1]), json!([1]))]
    {
        let world = World::new(version);
        world.alice("POST /orgs/acme/labels", json!({"name": "shared", "color": "112233"}));
        world.alice("POST ~/issues", json!({"title": "Red rocket", "labels": [1]}));
        world.alice("POST ~/issues", json!({"title": "Blue rocket"}));
        let numbers = |query| column(&world.get(&format!("~/issues?{query}")), "/number");
        assert_eq!(numbers("labels=typo"), json!([2, 1]));
        assert_eq!((numbers("labels=shared"), numbers("q=red+rocket")), (labelled, searched));
    }
}

#[test]
fn an_event_is_not_a_comment() {
    let world = World::new(Version::V16);
    world.alice("POST ~/issues", json!({"title": "Hello", "closed": true}));
    let event = format!("~/issues/comments/{}", world.get("~/issues/1/timeline")[0]["id"]);
    assert_eq!(world.send("alice", &format!("DELETE {event}"), json!({})).status(), 204);
    assert_eq!((world.fetch(&event).status(), world.get("~/issues/1/comments")), (204, json!([])));
}

#[test]
fn an_open_dependency_keeps_an_issue_open() {
    let world = World::new(Version::V16);
    for title in ["Launch", "Fuel"] {
        world.alice("POST ~/issues", json!({"title": title}));
    }
    let link = |index| json!({"owner": "acme", "repo": "rocket", "index": index});
    world.alice("POST ~/issues/1/dependencies", link(2));
    assert_eq!(column(&world.get("~/issues/2/blocks"), "/number"), json!([1]));
    world.send("alice", "POST ~/issues/2/dependencies", link(1)).refuses(500, "");
    world.send("alice", "PATCH ~/issues/1", json!({"state": "closed"})).refuses(412, "open dependencies");
    world.alice("DELETE ~/issues/1/dependencies", link(2));
    assert_eq!(world.alice("PATCH ~/issues/1", json!({"state": "closed"}))["state"], "closed");
}

#[test]
fn a_mention_reaches_the_inbox_and_the_search() {
    let world = World::new(Version::V16);
    world.alice("POST ~/issues", json!({"title": "Hello", "body": "Ask @Carol."}));
    world.alice("POST ~/issues", json!({"title": "Other", "body": "Ask @caroline"}));
    let carol = |line: &str| world.send("carol", line, json!({})).json();
    assert_eq!(column(&carol("GET /repos/issues/search?mentioned=true"), "/number"), json!([1]));
    let inbox = carol("GET /notifications");
    assert_eq!(column(&inbox, "/subject/title"), json!(["Hello"]));
    carol(&format!("PATCH /notifications/threads/{}", inbox[0]["id"]));
    assert_eq!(carol("GET ~/notifications"), json!([]));
    assert_eq!(column(&carol("GET /notifications?all=true"), "/unread"), json!([false]));
}

#[test]
fn deleting_a_label_or_a_milestone_takes_it_off_issues() {
    let world = World::new(Version::V16);
    world.alice("POST ~/labels", json!({"name": "bug", "color": "112233"}));
    world.alice("POST ~/milestones", json!({"title": "v1"}));
    world.alice("POST ~/issues", json!({"title": "Hello", "labels": [1], "milestone": 1}));
    assert_eq!(world.alice("PATCH ~/labels/1", json!({"name": "defect"}))["color"], "112233");
    assert_eq!(world.alice("PATCH ~/milestones/1", json!({"state": "closed"}))["open_issues"], 1);
    assert_eq!(world.get("~/milestones"), json!([]));
    world.alice("DELETE ~/labels/1", json!({}));
    world.alice("DELETE ~/milestones/1", json!({}));
    let issue = world.get("~/issues/1");
    assert_eq!((&issue["labels"], &issue["milestone"]), (&json!([]), &Value::Null));
}
