//! Which request an envelope reports, and what it tells of a write that went wrong.

use super::break_writes;
use crate::support::*;

fn request(method: &str, path: &str, status: Option<u16>) -> Value {
    let path = format!("/api/v1/repos/acme/rocket/{path}");
    json!({"request": {"method": method, "path": path, "attempted": true}, "http_status": status})
}

#[tokio::test]
async fn a_read_reports_its_route_or_the_one_that_stood_in_for_it() {
    for (version, path) in [(Version::V17, "actions/runs"), (Version::V11, "actions/tasks")] {
        let w = World::new(Backend::Fake(version), Via::Library).await;
        w.ok("list_workflow_runs", json!({})).await.is(request("GET", path, Some(200)));
    }
}

#[tokio::test]
async fn a_read_back_never_stands_in_for_the_write() {
    let w = World::on_fake().await;
    let index = w.issue("Old").await;
    break_writes(&w, Fault::Reset, None);
    w.ok("update_issue", json!({"index": index, "title": "New"}))
        .await
        .is(request("PATCH", "issues/1", None));
}

#[tokio::test]
async fn several_writes_report_the_first_or_the_one_that_went_wrong() {
    let w = World::on_fake().await;
    let index = w.issue("Old").await;
    let edit = |title: &str| json!({"index": index, "title": title, "comment": "Renamed"});
    let first = request("PATCH", "issues/1", Some(201));
    w.ok("update_issue", edit("New")).await.is(first.clone());

    let evidence = json!({"number": index, "done": ["title"], "not_applied": ["comment"]});
    for (fault, reported) in
        [(Fault::status(403), request("POST", "issues/1/comments", Some(403))), (Fault::NotSent, first)]
    {
        let title = format!("{fault:?}");
        w.tap.on("POST", "/comments", fault);
        let answer = w.call("update_issue", edit(&title)).await;
        answer.is(reported).is(json!({"outcome": "unverified", "evidence": evidence})).says("Only part");
    }
}

#[tokio::test]
async fn a_half_applied_edit_says_so_and_names_its_item() {
    let w = World::on_fake().await;
    let issue = w.post("issues", json!({"title": "Old"})).await;
    let edit = |title: &str| json!({"index": 1, "title": title, "state": "closed"});
    break_writes(&w, Fault::RejectAfter("title"), None);
    let seen = w.call("update_issue", edit("New")).await;
    seen.is(json!({"evidence": {"html_url": issue["html_url"]}})).says("wrote part of the change");

    break_writes(&w, Fault::RejectAfter("title"), Some(Fault::NotSent));
    let unseen = w.call("update_issue", edit("Newer")).await;
    unseen.is(json!({"outcome": "indeterminate", "evidence": {"number": 1}})).says("may have kept part");
}

#[tokio::test]
async fn a_commit_that_cannot_be_read_back_is_named() {
    let w = World::on_fake().await;
    w.commit("main", &[("a.txt", "a")]).await;
    w.tap.inject(|sent| sent.path().contains("/git/commits/").then_some(Fault::NotSent));
    let commit = json!({"branch": "main", "message": "Add b", "files": [{"path": "b.txt", "content": "b"}]});
    let answer = w.call("commit_files", commit).await;
    let made = w.get("branches/main").await["commit"]["id"].take();
    answer.is(json!({"outcome": "unverified", "evidence": {"commit_sha": made}}));
}
