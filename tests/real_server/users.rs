//! Several users on one process at once. The server's own record shows whose credential each request had.

use std::collections::HashMap;

use futures_util::future::join_all;
use http::Method;

use super::{behind_a_proxy, in_repository};
use crate::support::host::{Host, write_private};
use crate::support::server::{Server, answer};
use crate::support::*;

behind_a_proxy!(
    each_comment_has_its_own_author,
    so_has_each_of_a_crowd_on_stdio,
    a_private_issue_reaches_only_those_who_may_see_it,
    one_users_tokens_keep_their_own_rights,
);

const ROUNDS: usize = 6;

async fn each_comment_has_its_own_author(w: World) {
    let (index, server) = (w.issue("Busy").await, Server::start(w.command(&["serve"])).await);
    let users = [&w.admin, &w.writer, &w.reader];
    join_all((0..ROUNDS).flat_map(|round| users.map(|user| (round, user))).map(async |(round, user)| {
        let comment = json!({"index": index, "body": format!("{} {round}", user.login)});
        let call = server.call("create_comment", in_repository(&w, comment));
        let call = match round % 3 {
            0 => call.bearer_auth(&user.token),
            1 => call.header("authorization", format!("token {}", user.token)),
            _ => call.basic_auth(&user.login, Some(&user.password)),
        };
        answer(call).await.is(json!({"outcome": "ok"}));
    }))
    .await;
    holds_comments_that_name_their_authors(&w, ROUNDS * users.len()).await;
}

/// With this many in flight, some run on the other cores.
async fn so_has_each_of_a_crowd_on_stdio(w: World) {
    const CROWD: usize = 30;
    let (index, w) = (w.issue("Busy").await, w.with("TIMEOUT_MS", 90_000));
    let mut command = w.command(&["mcp"]);
    command.env_remove("VBCDX_FORGEJO_CREDENTIAL_FILE");
    let (mut host, mut sent) = (Host::ready(command).await, HashMap::new());
    for (at, user) in [&w.admin, &w.writer, &w.reader].iter().cycle().take(CROWD).enumerate() {
        let (body, file) =
            (format!("{} {at}", user.login), write_private(w.scratch(), user.credential_file()));
        let arguments = in_repository(&w, json!({"index": index, "body": body, "credential_file": file}));
        let id = host.begin("tools/call", json!({"name": "create_comment", "arguments": arguments})).await;
        sent.insert(id, body);
    }
    while !sent.is_empty() {
        let reply = host.next().await.unwrap();
        let made = Answer::from_mcp("create_comment", &reply["result"]);
        made.is(json!({"outcome": "ok"}));
        let body = sent.remove(&number(&reply["id"])).unwrap();
        w.holds(&format!("issues/comments/{}", made["id"]), json!({"body": body})).await;
    }
    holds_comments_that_name_their_authors(&w, CROWD).await;
}

async fn holds_comments_that_name_their_authors(w: &World, count: usize) {
    let stored = w.get("issues/1/comments").await;
    assert_eq!(stored.as_array().unwrap().len(), count);
    for comment in stored.as_array().unwrap() {
        assert!(string(&comment["body"]).starts_with(&string(&comment["user"]["login"])), "{comment}");
    }
}

async fn a_private_issue_reaches_only_those_who_may_see_it(w: World) {
    let w = w.private_with(1).await;
    w.rest(Method::DELETE, &format!("collaborators/{}", w.reader.login), Value::Null).await;
    let server = Server::start(w.command(&["serve"])).await;
    let callers = [
        (Some(w.writer.token.as_str()), json!({"data": {"title": "Task 1"}})),
        (Some(&w.reader.token), json!({"reason": "not_found"})),
        (Some(&"0".repeat(40)), json!({"reason": "credential_rejected"})),
        (None, json!({"reason": "credential_missing"})),
    ];
    join_all((0..ROUNDS).flat_map(|_| &callers).map(async |(token, expected)| {
        let call = server.call("get_issue", in_repository(&w, json!({"index": 1})));
        answer(token.iter().fold(call, |call, token| call.bearer_auth(token))).await.is(expected.clone());
    }))
    .await;
}

async fn one_users_tokens_keep_their_own_rights(w: World) {
    let (reading, doomed) = (w.scoped(&w.writer, &["read:issue"]).await, w.scoped(&w.writer, &["all"]).await);
    let server = Server::start(w.command(&["serve"])).await;
    let all_create = async |callers: [(&User, Option<&str>); 3]| {
        join_all((0..2).flat_map(|_| callers).map(async |(user, reason)| {
            let call = server.call("create_issue", in_repository(&w, json!({"title": "New"})));
            answer(call.bearer_auth(&user.token)).await.is(json!({"reason": reason}));
        }))
        .await
    };
    all_create([(&w.writer, None), (&reading, Some("permission_denied")), (&doomed, None)]).await;

    let (by_password, tokens) = (w.by(&w.writer.with_token("")), format!("/users/{}/tokens", w.writer.login));
    let listed = by_password.get(&tokens).await;
    let is_doomed = |token: &&Value| doomed.token.ends_with(&string(&token["token_last_eight"]));
    let id = &listed.as_array().unwrap().iter().find(is_doomed).unwrap()["id"];
    by_password.rest(Method::DELETE, &format!("{tokens}/{id}"), Value::Null).await;
    all_create([
        (&w.writer, None),
        (&reading, Some("permission_denied")),
        (&doomed, Some("credential_rejected")),
    ])
    .await;
    assert_eq!(w.get("issues").await.as_array().unwrap().len(), 6);
}
