use super::*;

#[test]
fn a_bad_credential_is_refused_even_on_public_data() {
    let world = World::new(Version::V16);
    assert_eq!(world.with(&Auth::Anonymous, "GET ~", json!({})).json()["full_name"], "acme/rocket");
    world.with(&Auth::Anonymous, "GET /user", json!({})).refuses(401, "token is required");
    world.with(&Auth::Token("0".repeat(40).into()), "GET ~", json!({})).refuses(401, "");
    world.send("mallory", "GET /version", json!({})).refuses(401, "user does not exist");
}

#[test]
fn a_token_reaches_only_its_scopes_and_repositories() {
    let world = World::new(Version::V16);
    world.alice("POST /orgs/acme/repos", json!({"name": "vault", "private": true}));
    let token = Auth::Token(
        world.0.add_repo_token("alice", &["write:issue", "read:repository"], &["acme/rocket"]).into(),
    );
    world.with(&token, "POST ~/issues", json!({"title": "Hello"})).json();
    world.with(&token, "POST ~/branches", json!({})).refuses(403, "required scope(s): [write:repository]");
    world.with(&token, "GET /user", json!({})).refuses(403, "[read:user]");
    world.with(&token, "GET /repos/acme/vault", json!({})).refuses(404, "couldn't be found");
    assert_eq!(
        column(&world.send("bob", "GET /orgs/acme/repos", json!({})).json(), "/name"),
        json!(["rocket"])
    );
}

#[test]
fn a_renamed_repository_redirects() {
    for (version, status) in [(Version::V11, 307), (Version::V15, 301)] {
        let world = World::new(version);
        world.alice("PATCH ~", json!({"name": "missile"}));
        let answer = world.send("alice", "POST ~/issues?a=b", json!({"title": "Hello"}));
        assert_eq!(
            (answer.status(), answer.header("location")),
            (status, Some("/api/v1/repos/acme/missile/issues?a=b"))
        );
    }
}

#[test]
fn an_archive_takes_no_new_issue() {
    let world = World::new(Version::V16);
    world.alice("PATCH ~", json!({"archived": true}));
    world.send("alice", "POST ~/issues", json!({"title": "Hello"})).refuses(423, "is archived");
}

#[test]
fn pages_are_clamped_and_each_list_has_its_own_headers() {
    let world = World::new(Version::V16);
    world.0.set_max_page_size(2);
    for name in ["a", "b", "c"] {
        world.alice("POST ~/issues", json!({"title": name}));
        world.alice("POST ~/labels", json!({"name": name, "color": "#ABC"}));
    }
    let issues = world.fetch("~/issues?limit=25&page=1");
    assert_eq!(
        (column(&issues.json(), "/number"), issues.header("x-total-count")),
        (json!([3, 2]), Some("3"))
    );
    assert!(issues.header("link").unwrap().contains("/rocket/issues?limit=25&page=2>; rel=\"next\""));
    assert_eq!(column(&world.get("~/labels?limit=1"), "/color"), json!(["aabbcc", "aabbcc", "aabbcc"]));
    let labels = world.fetch("~/labels?page=2");
    assert_eq!((column(&labels.json(), "/name"), labels.header("link")), (json!(["c"]), None));
}

#[test]
fn push_flags_depend_on_one_another() {
    let world = World::new(Version::V16);
    let flags = |change| {
        let rule = world.alice("PATCH ~/branch_protections/rel%2F%2A", change);
        ["enable_push", "enable_push_whitelist", "push_whitelist_deploy_keys"].map(|flag| rule[flag] == true)
    };
    let rule = json!({"rule_name": "rel/*", "push_whitelist_usernames": ["alice", "carol"], "required_approvals": 2});
    let made = world.alice("POST ~/branch_protections", rule.clone());
    assert_eq!((&made["branch_name"], &made["push_whitelist_usernames"]), (&json!(""), &json!(["alice"])));
    world.send("alice", "POST ~/branch_protections", rule).refuses(403, "already exist");
    world.send("bob", "GET ~/branch_protections", json!({})).refuses(403, "admin");
    world.fetch("~/branch_protections/rel/*").refuses(404, "page not found");

    assert_eq!(flags(json!({"enable_push_whitelist": true})), [false; 3]);
    assert_eq!(
        flags(
            json!({"enable_push": true, "enable_push_whitelist": true, "push_whitelist_deploy_keys": true})
        ),
        [true; 3]
    );
    assert_eq!(flags(json!({"enable_push": null, "required_approvals": -1})), [true; 3]);
    let to_release = json!({"new_branch": "rel/1", "content": ""});
    world.send("bob", "POST ~/contents/new", to_release.clone()).refuses(500, "");
    world.alice("POST ~/contents/new", to_release);
    assert_eq!(world.get("~/branches/rel/1")["required_approvals"], 2);
    assert_eq!(flags(json!({"enable_push": false})), [false; 3]);
    assert_eq!(flags(json!({"enable_push": true})), [true, false, false]);
}
