use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;
use vbcdx_forgejo::adapters::forgejo::throttle::Throttled;
use vbcdx_forgejo::adapters::forgejo::web_session::WebSessions;
use vbcdx_forgejo::ports::forgejo::{ForgejoApi, Request};

use crate::support::server::{Server, answer};
use crate::support::*;

scenarios!(
    a_wrong_password_is_tried_once,
    a_two_factor_account_is_named,
    a_token_alone_reads_only_public_boards,
    a_session_that_expires_at_any_request_is_renewed,
);
scenarios!([v11, v17, real]: one_sign_in_serves_calls_side_by_side, a_public_board_is_not_read_as_a_visitor_after_expiry);
scenarios!(fake: a_restart_is_survived, a_captcha_is_named);
scenarios!([stdio, real]: the_command_line_signs_out, doctor_checks_the_sign_in, two_users_at_once_each_have_their_own_session);

fn sign_ins(w: &World) -> usize {
    w.tap.since(0).iter().filter(|sent| sent.target == "/user/login").count()
}

async fn a_wrong_password_is_tried_once(w: World) {
    w.ok("get_board_status", json!({})).await.has(json!({"authenticated": true, "cause": null}));
    let (earlier, wrong) = (sign_ins(&w), w.by(&w.writer.with_token("").with_password("not-the-password")));
    let status = wrong.ok("get_board_status", json!({})).await;
    status
        .has(json!({"authenticated": false, "flavor": if w.forgejo.is_some() { "forgejo" } else { "gitea" }}))
        .says("password is wrong");
    let read = wrong.failed("list_projects", json!({}), "credential_rejected").await;
    wrong.failed("create_project", json!({"title": "A"}), "credential_rejected").await.wrote_nothing();
    let board = wrong.failed("get_project", json!({"project_id": 1}), "credential_rejected").await;
    let cards =
        wrong.failed("add_cards", json!({"project_id": 1, "indexes": [1]}), "credential_rejected").await;
    assert_eq!(sign_ins(&w), earlier + 1);
    assert!(
        [&status, &read, &board, &cards]
            .iter()
            .flat_map(|answer| &answer.requests)
            .all(|sent| sent.authorization.is_empty()),
        "{status}"
    );

    let token_as_password = w.by(&w.writer.with_password(&w.writer.token));
    token_as_password.failed("list_projects", json!({}), "credential_rejected").await;
}

async fn a_two_factor_account_is_named(w: World) {
    w.enrol_two_factor(&w.writer).await;
    w.ok("get_board_status", json!({})).await.has(json!({"authenticated": false})).says("two-factor");
    w.failed("create_project", json!({"title": "A"}), "credential_rejected")
        .await
        .says("two-factor")
        .wrote_nothing();
}

async fn a_captcha_is_named(w: World) {
    w.fake().require_captcha();
    w.failed("list_projects", json!({}), "credential_rejected").await.says("captcha");
}

async fn a_token_alone_reads_only_public_boards(w: World) {
    w.issue("Open to all").await;
    let vault = w.private_with(0).await;
    let (public, private, token) = (w.board(&[1]).await, vault.board(&[]).await, w.writer.with_password(""));
    let seen = w.by(&token).ok("get_project", public.with(json!({}))).await;
    seen.has(json!({"state": "open"})).says("Open to all");
    assert!(
        seen.requests.iter().all(|sent| sent.target.starts_with("/api/") != sent.authorization.is_empty()),
        "{seen}"
    );

    vault
        .by(&token)
        .failed("get_project", private.with(json!({})), "not_found")
        .await
        .says("VBCDX_AGENTS_PASSWORD");
    w.by(&token)
        .refused("create_project", json!({"title": "A"}), "credential_missing")
        .await
        .says("ignore tokens");
    w.by(&token)
        .ok("get_board_status", json!({}))
        .await
        .has(json!({"authenticated": false}))
        .says("password");
}

/// From the web request with this number until the next sign-in, the server does not know the session.
fn expire_at(w: &World, request: usize) {
    let (mut numbers, mut renewed) = (0.., false);
    w.tap.inject(move |sent| {
        renewed |= sent.target == "/user/login";
        (sent.is_web() && numbers.next()? >= request && !renewed).then_some(Fault::WithoutCookies)
    });
}

async fn a_session_that_expires_at_any_request_is_renewed(w: World) {
    let w = w.private_with(1).await;
    let board = w.board(&[1]).await;
    for request in 0..3 {
        let earlier = sign_ins(&w);
        expire_at(&w, request);
        let moved = w.ok("move_cards", board.with(json!({"moves": [board.to(request + 1, 1)]}))).await;
        moved.has(json!({"cards": [{"column_id": board.columns[request + 1]}]}));
        expire_at(&w, request);
        w.ok("create_column", board.with(json!({"title": "Once"})))
            .await
            .has(json!({"position": 4 + request}));
        assert_eq!(sign_ins(&w), earlier + 2);
    }
    // A board that is only out of sight has not been deleted.
    let (mut numbers, mut renewed) = (0.., false);
    w.tap.inject(move |sent| {
        renewed |= sent.target == "/user/login";
        match numbers.next()? {
            0 => None,
            1 => Some(Fault::Lost),
            _ => (!renewed).then_some(Fault::WithoutCookies),
        }
    });
    let confirm = format!("delete project {}#{}", w.slug(), board.id);
    w.call("delete_project", board.with(json!({"confirm": confirm})))
        .await
        .is(json!({"outcome": "indeterminate"}));
}

async fn a_public_board_is_not_read_as_a_visitor_after_expiry(w: World) {
    w.issue("/user/logout gives a 500").await;
    let board = w.board(&[1]).await;
    expire_at(&w, 0);
    w.ok("get_project", board.with(json!({}))).await.has(json!({"description": "Our **plan**"}));
    expire_at(&w, 1);
    w.ok("create_column", board.with(json!({"title": "Once"}))).await.has(json!({"position": 4}));
}

async fn a_restart_is_survived(w: World) {
    let w = w.private_with(1).await;
    let board = w.board(&[]).await;
    w.fake().end_sessions();
    w.ok("add_cards", board.with(json!({"indexes": [1]}))).await;
    assert_eq!(sign_ins(&w), 2);
}

#[tokio::test]
#[cfg_attr(not(real_forge), ignore = "needs FORGE_BIN")]
async fn a_real_restart_is_survived() {
    let server = Arc::new(OwnServer::start());
    let mut w = World::on_fake().await.by(&site_admin());
    w.tap = Arc::new(tap::Tap::new(server.clone(), None));
    w.by(&site_admin()).post("/user/repos", json!({"name": "vault", "private": true})).await;
    let board = w.board_at(json!({"owner": site_admin().login, "repo": "vault"})).await;
    server.restart();
    w.ok("create_column", board.with(json!({"title": "After"}))).await.has(json!({"position": 4}));
    assert_eq!(sign_ins(&w), 2);
}

async fn one_sign_in_serves_calls_side_by_side(w: World) {
    let w = w.private_with(0).await;
    w.tap.interleave();
    let five = || join_all((0..5).map(|_| w.ok("list_projects", json!({}))));
    five().await;
    assert_eq!(sign_ins(&w), 1);
    expire_at(&w, 0);
    five().await;
    assert_eq!(sign_ins(&w), 2);
}

async fn two_users_at_once_each_have_their_own_session(w: World) {
    let w = w.private_with(0).await;
    let board = w.board(&[]).await;
    let (earlier, url) = (sign_ins(&w), loopback::mount(w.tap.clone()).await);
    let server = Server::start(w.with("URL", url).command(&["serve"])).await;
    let impostor = w.writer.with_password(&w.reader.password);
    let callers =
        [(&w.writer, None), (&w.reader, Some("permission_denied")), (&impostor, Some("credential_rejected"))];
    let calls = callers.iter().cycle().take(15).map(async |(user, reason)| {
        let column = board.with(json!({"owner": w.org, "repo": w.repo, "title": user.login}));
        let call = server.call("create_column", column).basic_auth(&user.login, Some(&user.password));
        answer(call).await.is(json!({"reason": reason}));
    });
    join_all(calls).await;
    assert_eq!(sign_ins(&w), earlier + 3);
    assert_eq!(w.layout(&board).await.as_array().unwrap().len(), 4 + 5);
    assert!(!server.process.log().contains(&w.writer.password));
}

async fn doctor_checks_the_sign_in(w: World) {
    w.enrol_two_factor(&w.reader).await;
    for (user, status, verdict, words) in [
        (w.writer.clone(), 0, "ok", "signs in"),
        (w.writer.with_password(""), 0, "warn", "public boards"),
        (w.writer.with_password("not-the-password"), 1, "FAIL", "password is wrong"),
        (w.reader.clone(), 1, "FAIL", "two-factor"),
    ] {
        let output = w.by(&user).with("TOOLSETS", "boards").command(&["doctor"]).output().await.unwrap();
        let report = String::from_utf8(output.stdout).unwrap();
        let line = report.lines().find(|line| line.starts_with(&format!("{verdict:4}  boards")));
        assert!(
            line.is_some_and(|line| line.contains(words)) && output.status.code() == Some(status),
            "{report}"
        );
    }
}

async fn the_command_line_signs_out(w: World) {
    let url = loopback::mount(w.tap.clone()).await;
    let output = w.with("URL", url).command(&["call", "get_board_status"]).output().await.unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("authenticated: true"), "{output:?}");
    let last = w.tap.since(0).pop().unwrap();
    assert!(last.target == "/user/logout" && last.reply.as_ref().unwrap().0.is_success(), "{last}");
}

#[tokio::test(start_paused = true)]
async fn a_busy_page_is_read_again_twice_within_the_deadline() {
    let w = World::on_fake().await;
    let board = w.board(&[]).await;
    let busy = |status, seconds: Option<&str>, times: usize| {
        let headers: Vec<_> = seconds.iter().map(|seconds| ("retry-after", seconds.to_string())).collect();
        let mut faults = std::iter::repeat_n(Fault::Answer(status, headers, "".into()), times);
        w.tap.inject(move |sent| if sent.path().ends_with("/projects/1") { faults.next() } else { None });
    };
    for (status, seconds, times, reason, waited) in [
        (429, Some("5"), 2, None, 10),
        (503, None, 1, None, 2),
        (503, None, 3, Some("upstream_error"), 4),
        (429, Some("3600"), 1, Some("rate_limited"), 0),
    ] {
        let start = Instant::now();
        busy(status, seconds, times);
        w.call("get_project", board.with(json!({}))).await.is(json!({"reason": reason}));
        assert_eq!(start.elapsed().as_secs(), waited);
    }
    w.tap.on("POST", "/close", Fault::status(429));
    let closed = w.failed("update_project", board.with(json!({"state": "closed"})), "rate_limited").await;
    assert_eq!(closed.writes().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_session_lasts_half_an_hour() {
    let w = World::on_fake().await;
    for (minutes, expected) in [(0, 1), (20, 1), (11, 2)] {
        tokio::time::advance(Duration::from_secs(minutes * 60)).await;
        w.ok("list_projects", json!({})).await;
        assert_eq!(sign_ins(&w), expected);
    }
}

#[tokio::test]
async fn a_refused_form_is_a_failure_and_a_stale_csrf_token_is_renewed() {
    let w = World::new(Backend::Fake(Version::V11), Via::Library).await;
    let page = r#"<html><div class="ui negative message flash-error"></div><form></form></html>"#;
    w.tap.on("POST", "/new", Fault::Answer(200, vec![("content-type", "text/html".into())], page.into()));
    w.failed("create_project", json!({"title": "A"}), "validation_failed").await;

    let mut stale = Some(Fault::Answer(400, Vec::new(), "Invalid CSRF token.\n".into()));
    w.tap.inject(move |sent| stale.take_if(|_| sent.method == "POST"));
    w.ok("create_project", json!({"title": "A"})).await;
    w.ok("list_projects", json!({})).await.has(json!({"total": 1}));
}

#[tokio::test]
async fn each_obstacle_to_signing_in_is_named() {
    let w = World::on_fake().await;
    let to = |path: &str| Fault::Answer(303, vec![("location", format!("/git/user/{path}"))], "".into());
    for (method, path, fault, reason, words) in [
        ("POST", "/login", to("webauthn"), "credential_rejected", "two-factor"),
        (
            "POST",
            "/login",
            Fault::status(403),
            "credential_rejected",
            "does not allow signing in with a password",
        ),
        ("POST", "/login", Fault::Html, "unexpected_response", "not what Forgejo sends"),
        ("GET", "/settings", to("settings/change_password"), "credential_rejected", "change its password"),
        ("GET", "/settings", to("login"), "unexpected_response", "did not keep the session"),
    ] {
        w.tap.on(method, path, fault);
        w.restarted()
            .failed("create_project", json!({"title": "A"}), reason)
            .await
            .says(words)
            .wrote_nothing();
    }
}

#[tokio::test(start_paused = true)]
async fn one_connection_is_enough_to_renew_a_session() {
    let w = World::on_fake().await.private_with(0).await;
    let server = Throttled::new(w.fake().clone(), NonZeroUsize::MIN, None);
    let board = w.board(&[]).await;
    let (sessions, auth) = (WebSessions::new(Arc::new(server)), w.writer.basic());
    for _ in 0..2 {
        let request = Request::new(http::Method::GET, format!("/{}/projects/{}", w.slug(), board.id));
        let sent = tokio::time::timeout(Duration::from_secs(1), sessions.send(request, &auth)).await;
        assert_eq!(sent.unwrap().unwrap().status, 200);
        w.fake().end_sessions();
    }
}
