use crate::support::*;

scenarios!(sets_and_lists_statuses, an_unknown_commit_gets_no_status);

async fn sets_and_lists_statuses(w: World) {
    let sha = w.commit("main", &[("README.md", "hello")]).await;
    w.ok("list_commit_statuses", json!({"sha": sha})).await.has(json!({"items": []}));

    for state in ["pending", "success", "error", "failure", "warning"] {
        let url = format!("https://ci.example/{state}?a=1&b=2");
        let status =
            json!({"state": state, "context": "ci / build", "description": "Step 1", "target_url": url});
        let mut arguments = status.clone();
        arguments["sha"] = json!(sha.to_uppercase());
        w.ok("set_commit_status", arguments).await.has(status);
    }
    let newest_first = w.ok("list_commit_statuses", json!({"sha": sha})).await.column("state");
    assert_eq!(newest_first, json!(["warning", "failure", "error", "success", "pending"]));

    let by_reader = json!({"sha": sha, "state": "success", "context": "mine"});
    w.by(&w.reader).failed("set_commit_status", by_reader, "permission_denied").await;
}

async fn an_unknown_commit_gets_no_status(w: World) {
    w.commit("main", &[("README.md", "hello")]).await;
    let sha = "a".repeat(40);
    w.failed("set_commit_status", json!({"sha": sha, "state": "success", "context": "ci"}), "not_found")
        .await;
    w.failed("list_commit_statuses", json!({"sha": sha}), "not_found").await;
}
