use crate::support::*;

scenarios!(
    whoami_names_the_caller_and_the_server,
    a_password_alone_goes_first,
    a_missing_scope_is_named_and_does_not_fall_back,
    a_write_that_holds_the_callers_token_is_refused,
    the_token_is_masked_where_upstream_holds_it,
);
// A header holds one credential, so `serve` has nothing to fall back to.
scenarios!(
    [v11, v15, v16, v17, stdio, real]:
    a_rejected_credential_is_tried_once,
    a_rejected_token_falls_back_to_the_password_for_one_call,
);
scenarios!([v15, v16, v17, stdio, http]: a_token_limited_to_one_repository_works_there);

const REVOKED: &str = "0123456789abcdef0123456789abcdef01234567";

fn schemes(answer: &Answer) -> Vec<&str> {
    answer.requests.iter().map(|sent| sent.authorization.split(' ').next().unwrap()).collect()
}

async fn whoami_names_the_caller_and_the_server(w: World) {
    let flavor = if w.forgejo.is_some() { "forgejo" } else { "gitea" };
    let me = w.ok("whoami", json!({})).await;
    me.has(json!({"login": w.writer.login, "server": {"flavor": flavor}, "writes": "full", "email": null}));
    me.is(json!({
        "effect": "read",
        "request": {"method": "GET", "path": "/api/v1/user", "attempted": true},
        "http_status": 200,
        "verification": "not_applicable",
    }));
    assert!(string(&w.get("/version").await["version"]).starts_with(&string(&me["server"]["version"])));
    w.with("TOOLSETS", "").ok("whoami", json!({})).await.has(json!({"toolsets": ["core"]}));
}

async fn a_rejected_token_falls_back_to_the_password_for_one_call(w: World) {
    let stale = w.by(&w.writer.with_token(REVOKED));
    for _ in 0..2 {
        let read = stale.ok("get_repository", json!({})).await;
        assert_eq!(schemes(&read), ["token", "Basic"]);
    }
    stale.ok("create_issue", json!({"title": "Once"})).await;
    w.holds("issues", json!([{"title": "Once", "user": {"login": w.writer.login}}])).await;
}

async fn a_password_alone_goes_first(w: World) {
    let read = w.by(&w.writer.with_token("")).ok("get_repository", json!({})).await;
    assert_eq!(schemes(&read), ["Basic"]);
}

async fn a_rejected_credential_is_tried_once(w: World) {
    let revoked = w.writer.with_token(REVOKED);
    for (password, tried) in [("", &["token"][..]), ("not-the-password", &["token", "Basic"])] {
        let read = w
            .by(&revoked.with_password(password))
            .failed("get_repository", json!({}), "credential_rejected")
            .await;
        read.is(json!({"http_status": 401}));
        assert_eq!(schemes(&read), tried);
    }
}

async fn a_missing_scope_is_named_and_does_not_fall_back(w: World) {
    let narrow = w.by(&w.scoped(&w.writer, &["read:repository", "read:issue"]).await);
    let write = narrow.failed("create_issue", json!({"title": "No"}), "permission_denied").await;
    write.says("write:issue").is(json!({"http_status": 403}));
    assert!(!schemes(&write).contains(&"Basic"), "{write}");
    narrow.failed("whoami", json!({}), "permission_denied").await.says("read:user");
}

async fn a_write_that_holds_the_callers_token_is_refused(w: World) {
    let body = format!("Run it with TOKEN={}", w.writer.token);
    w.refused("create_issue", json!({"title": "Help", "body": body}), "validation_failed").await;
    let nested = json!({"workflow": "ci.yml", "ref": "main", "inputs": {"key": w.writer.token}});
    w.refused("dispatch_workflow", nested, "validation_failed").await;
}

async fn the_token_is_masked_where_upstream_holds_it(w: World) {
    let pasted = format!("before {} after", w.writer.token);
    let index = w.issue_with(json!({"title": pasted, "body": pasted})).await;
    // Every call is searched for the credential.
    w.ok("get_issue", json!({"index": index})).await.says("before").says("after");
    w.ok("list_issues", json!({})).await.says("before");
}

async fn a_token_limited_to_one_repository_works_there(w: World) {
    let token = w.fake().add_repo_token(&w.writer.login, &["write:issue", "write:repository"], &[&w.slug()]);
    let (bug, pull) = (w.label("bug").await, w.pull("topic").await);
    let limited = w.by(&w.writer.with_token(token).with_password(""));

    let issue = json!({"title": "Mine", "add_labels": ["bug"], "assignees": [w.writer.login]});
    limited.ok("create_issue", issue).await.has(json!({"labels": [{"id": bug}]}));
    limited.ok("list_labels", json!({})).await.lists("name", json!(["bug"]));
    let review =
        json!({"index": pull.number, "expected_head_sha": pull.sha, "event": "APPROVED", "body": "Yes"});
    limited.ok("create_review", review).await;
    limited.failed("whoami", json!({}), "permission_denied").await;
}
