use crate::support::*;

scenarios!(
    reads_a_repository,
    lists_an_organisations_and_the_callers_repositories,
    creates_a_repository,
    lists_branches,
    a_private_repository_is_not_found_for_outsiders,
    a_misspelt_repository_is_an_error_and_not_an_empty_list,
    an_archived_repository_says_so,
    a_renamed_repository_names_its_new_name,
);

async fn reads_a_repository(w: World) {
    let dotted = w.repository(".profile", json!({"description": "About us"})).await;
    dotted.ok("get_repository", json!({})).await.has(json!({
        "full_name": dotted.slug(),
        "description": "About us",
        "private": false,
        "archived": false,
        "default_branch": "main",
        "clone_url": null,
    }));
}

async fn lists_an_organisations_and_the_callers_repositories(w: World) {
    let (rocket, probe) = (w.slug(), w.repository("probe", json!({})).await.slug());
    w.post(&format!("/orgs/{}/repos", w.org), json!({"name": "hidden", "private": true})).await;
    let list = async |arguments| w.ok("list_repositories", arguments).await;

    list(json!({"org": w.org})).await.lists("full_name", json!([rocket, probe]));
    list(json!({})).await.lists("full_name", json!([rocket, probe]));
    list(json!({"org": w.org, "q": "prob"})).await.lists("full_name", json!([probe]));
    list(json!({"q": "rock"})).await.lists("full_name", json!([rocket]));
    w.failed("list_repositories", json!({"org": format!("{}x", w.org)}), "not_found").await;
}

async fn creates_a_repository(w: World) {
    let owner = w.by(&w.admin);
    let wanted = json!({
        "org": w.org, "name": "lander", "private": true, "description": "Lands",
        "auto_init": true, "default_branch": "trunk",
    });
    let stored = json!({"private": true, "description": "Lands", "default_branch": "trunk"});
    owner.ok("create_repository", wanted.clone()).await.has(stored.clone());
    w.holds(&format!("/repos/{}/lander", w.org), stored).await;

    owner.failed("create_repository", wanted, "conflict").await;
    let empty = json!({"org": w.org, "name": "empty", "private": false, "default_branch": "trunk"});
    owner.refused("create_repository", empty, "validation_failed").await.says("auto_init");
    w.failed(
        "create_repository",
        json!({"org": w.org, "name": "mine", "private": false}),
        "permission_denied",
    )
    .await;
}

async fn lists_branches(w: World) {
    w.ok("list_branches", json!({})).await.has(json!({"items": [], "count": 0}));

    let sha = w.commit("fix/a#1+b", &[("a.txt", "a")]).await;
    w.post("branch_protections", json!({"rule_name": "main"})).await;
    let branches = w.ok("list_branches", json!({})).await;
    let row =
        |name: &str| branches["items"].as_array().unwrap().iter().find(|row| row["name"] == name).cloned();
    assert_eq!(row("fix/a#1+b"), Some(json!({"name": "fix/a#1+b", "protected": false, "commit_sha": sha})));
    assert_eq!(row("main").unwrap()["protected"], true);
}

async fn a_private_repository_is_not_found_for_outsiders(w: World) {
    w.post(&format!("/orgs/{}/repos", w.org), json!({"name": "hidden", "private": true})).await;
    w.failed("get_repository", json!({"repo": "hidden"}), "not_found").await.is(json!({"http_status": 404}));
}

async fn a_misspelt_repository_is_an_error_and_not_an_empty_list(w: World) {
    for tool in [
        "list_issues",
        "list_labels",
        "list_milestones",
        "list_branches",
        "list_pull_requests",
        "list_workflow_runs",
    ] {
        w.failed(tool, json!({"repo": "rokcet"}), "not_found").await;
    }
}

async fn an_archived_repository_says_so(w: World) {
    w.patch("", json!({"archived": true})).await;
    let write = w.call("create_issue", json!({"title": "Late"})).await;
    write.is(json!({"outcome": "failed", "http_status": 423})).says("archived");
}

async fn a_renamed_repository_names_its_new_name(w: World) {
    w.patch("", json!({"name": "shuttle"})).await;
    for (tool, arguments) in [("get_repository", json!({})), ("create_issue", json!({"title": "Lost"}))] {
        w.call(tool, arguments).await.is(json!({"outcome": "failed"})).says("shuttle");
    }
    w.holds(&format!("/repos/{}/shuttle/issues", w.org), json!([])).await;
}
