//! What a push reports when the network fails it, and that git obeys the network settings.

use std::sync::atomic::Ordering;

use super::sockets::{router_behind_tls, tunnel_to};
use crate::support::git_host::{GitFault, is_push};
use crate::support::host::Host;
use crate::support::workbench::Workbench;
use crate::support::*;

fn here() -> Value {
    json!({"dir": "rocket"})
}

/// A bench with one commit to push, and that commit.
async fn ready_to_push() -> (Workbench, String) {
    let b = Workbench::cloned(World::on_fake().await).await;
    let sha = b.commits("a.txt", "a\n").await;
    (b, sha)
}

async fn until_hanging(b: &Workbench, clients: usize) {
    eventually("git", async || (b.host().hanging.load(Ordering::SeqCst) == clients).then_some(())).await;
}

#[tokio::test]
async fn a_push_whose_reply_is_lost_is_looked_for() {
    let b = Workbench::cloned(World::on_fake().await).await;
    for fault in [GitFault::ThenReset, GitFault::Then502, GitFault::ThenHtml, GitFault::Twice] {
        let sha = b.commits("a.txt", &format!("{fault:?}")).await;
        b.host().on_push(fault);
        b.ok("git_push", here()).await.has(json!({"sha": sha})).notes("reads back");
        b.ok("git_status", here()).await.has(json!({"ahead": 0}));
    }
}

#[tokio::test]
async fn a_push_that_did_not_arrive_is_never_ok() {
    let (b, sha) = ready_to_push().await;
    let in_doubt = json!({"outcome": "indeterminate", "evidence": {"branch": "main", "sha": sha}});
    for (fault, expected) in [
        (GitFault::Drop, in_doubt.clone()),
        (GitFault::Status(502), in_doubt),
        (GitFault::Status(413), json!({"outcome": "failed", "reason": "validation_failed"})),
        (GitFault::Pretend, json!({"outcome": "unverified", "evidence": {"not_applied": ["push"]}})),
    ] {
        b.host().on_push(fault);
        b.call("git_push", here()).await.is(expected);
    }
    b.host().inject(|request| request.ends_with("service=git-receive-pack").then_some(GitFault::Status(503)));
    b.failed("git_push", here(), "upstream_error").await;
}

#[tokio::test]
async fn a_push_that_cannot_be_read_back_is_unverified() {
    let (b, _) = ready_to_push().await;
    let mut pushed = false;
    b.host().inject(move |request| {
        let fault = pushed.then_some(GitFault::Status(503));
        pushed |= is_push(request);
        fault
    });
    b.call("git_push", here()).await.is(json!({"outcome": "unverified", "verification": "unavailable"}));
}

#[tokio::test]
async fn a_push_that_someone_has_built_on_has_arrived() {
    let (b, sha) = ready_to_push().await;
    let (bare, mut pushed) = (b.host().root.join(format!("{}.git", b.slug())), false);
    let build_on = "git update-ref refs/heads/main $(git -c user.name=A -c user.email=a@example.com \
                    commit-tree -p main -m More main^{tree})";
    b.host().inject(move |request| {
        if std::mem::replace(&mut pushed, is_push(request)) {
            std::process::Command::new("sh").args(["-c", build_on]).current_dir(&bare).status().unwrap();
        }
        None
    });
    b.ok("git_push", here()).await.has(json!({"sha": sha})).notes("on top");
    b.ok("git_status", here()).await.has(json!({"ahead": 0, "behind": 1}));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (b, _) = ready_to_push().await;
    b.host().inject(|_| Some(GitFault::Redirect));
    b.failed("git_push", here(), "unexpected_response").await.says("redirect");
    assert_eq!(b.host().requests.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn a_sign_in_page_is_not_an_empty_repository() {
    let (b, _) = ready_to_push().await;
    b.host().inject(|_| Some(GitFault::ThenHtml));
    b.failed("git_clone", json!({"dir": "second"}), "unexpected_response").await.says("sign-in page");
    b.failed("git_pull", here(), "unexpected_response").await;
    b.failed("git_push", here(), "unexpected_response").await;
    b.ok("git_status", here()).await.has(json!({"ahead": 1}));
}

#[tokio::test]
async fn a_push_that_hangs_is_ended_with_time_left_to_look() {
    let (b, sha) = ready_to_push().await;
    b.host().on_push(GitFault::ThenHang);
    b.with("TIMEOUT_MS", 12_000).ok("git_push", here()).await.has(json!({"sha": sha})).notes("reads back");
    until_hanging(&b, 0).await;
}

#[tokio::test]
async fn a_shutdown_ends_git_and_tells_what_is_known() {
    let (b, _) = ready_to_push().await;
    let clone = json!({"owner": "acme", "repo": "rocket", "dir": "second"});
    for (tool, arguments, outcome) in [("git_push", here(), "indeterminate"), ("git_clone", clone, "failed")]
    {
        b.host()
            .inject(move |request| (tool == "git_clone" || is_push(request)).then_some(GitFault::ThenHang));
        let mut host = Host::ready(b.command(&["mcp"])).await;
        let id = host.begin("tools/call", json!({"name": tool, "arguments": arguments})).await;
        until_hanging(&b, 1).await;
        host.close_input();
        Answer::from_mcp(tool, &host.reply_to(id).await["result"]).is(json!({"outcome": outcome}));
        host.exit().await;
        until_hanging(&b, 0).await;
    }
    assert_eq!(b.workspace.read_dir().unwrap().count(), 1, "the clone left something behind");
}

#[tokio::test]
async fn git_uses_the_ca_file_and_the_proxy() {
    let (b, _) = ready_to_push().await;
    let (untrusting, certificate) = router_behind_tls(&b, b.host().router(&b), "127.0.0.1").await;
    untrusting.failed("git_clone", json!({"dir": "second"}), "network_error").await.says("CA_FILE");

    let w = untrusting.with("CA_FILE", certificate);
    let (proxy, tunnels) = tunnel_to(w.setting("URL").replace("https://", "")).await;
    for (bypassed, tunnelled) in [("127.0.0.1", false), ("other.example", true)] {
        let mut command = w.command(&["mcp"]);
        command.env("HTTPS_PROXY", &proxy).env("NO_PROXY", bypassed);
        let clone = json!({"owner": "acme", "repo": "rocket", "dir": bypassed});
        let mut host = Host::ready(command).await;
        // A push of nothing new only asks for the branch, which git itself is not started for.
        for (tool, arguments) in [("git_clone", clone), ("git_push", json!({"dir": bypassed}))] {
            host.call(tool, arguments).await.is(json!({"outcome": "ok"}));
            assert_eq!(tunnels.swap(0, Ordering::SeqCst) > 0, tunnelled);
        }
    }
}

#[tokio::test]
async fn a_missing_git_is_named() {
    let b = Workbench::empty(World::on_fake().await).await;
    let mut command = b.command(&["mcp"]);
    command.env("PATH", &b.workspace);
    let answer = Host::ready(command).await.call("git_status", here()).await;
    answer.is(json!({"outcome": "refused", "reason": "server_not_configured"})).says("git 2.32");
}
