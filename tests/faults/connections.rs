//! Which requests share a connection, on real sockets, with the pauses between them skipped.

use std::time::Duration;

use axum::Router;
use axum::serve::ListenerExt;
use futures_util::StreamExt;
use http::Method;
use tokio::sync::mpsc::unbounded_channel;
use tokio::time;
use vbcdx_forgejo::ports::credentials::Auth;
use vbcdx_forgejo::ports::forgejo::Request;

use crate::support::loopback::listen;
use crate::support::workbench::Workbench;
use crate::support::*;

/// Sends each request after its pause in seconds, and says whether it opened a connection.
async fn opened(keep_alive: &'static str, requests: &[(u64, Method)]) -> Vec<bool> {
    let ((listener, address), (accepted, mut connections)) = (listen().await, unbounded_channel());
    let listener = listener.tap_io(move |_| accepted.send(()).unwrap());
    let router = Router::new().fallback(async move || [("keep-alive", keep_alive)]);
    tokio::spawn(axum::serve(listener, router).into_future());

    let (api, mut opened) = (http_api(&format!("http://{address}")), Vec::new());
    for (pause, method) in requests {
        time::pause();
        time::advance(Duration::from_secs(*pause)).await;
        time::resume();
        let reply = api.send(Request::new(method.clone(), "/api/v1/user"), &Auth::Anonymous).await.unwrap();
        reply.body.count().await;
        opened.push(connections.try_recv().is_ok());
    }
    opened
}

#[tokio::test]
async fn reads_keep_a_connection_across_a_models_pauses() {
    let reads = [0, 30, 30, 50].map(|pause| (pause, Method::GET));
    assert_eq!(opened("", &reads).await, [true, false, false, true]);
}

#[tokio::test]
async fn a_write_takes_only_a_connection_that_has_just_answered() {
    let requests =
        [(0, Method::GET), (30, Method::GET), (0, Method::PATCH), (4, Method::POST), (30, Method::GET)];
    assert_eq!(opened("", &requests).await, [true, false, false, true, false]);
}

#[tokio::test]
async fn a_connection_is_left_before_the_time_that_the_server_announces() {
    let reads = [0, 5, 19].map(|pause| (pause, Method::GET));
    assert_eq!(opened("max=100, timeout=20", &reads).await, [true, false, true]);
}

#[tokio::test]
async fn a_push_asks_for_the_refs_on_the_connection_that_is_open() {
    let b = Workbench::cloned(World::on_fake().await).await;
    let ((listener, address), (accepted, connections)) = (listen().await, unbounded_channel());
    let listener = listener.tap_io(move |_| accepted.send(()).unwrap());
    tokio::spawn(axum::serve(listener, b.host().router(&b)).into_future());
    b.git(&format!("remote set-url origin http://{address}/acme/rocket.git")).await;

    let mut host = b.with("URL", format!("http://{address}")).host().await;
    host.call("whoami", json!({})).await.has(json!({"login": "bob"}));
    b.host().inject(|_| None);
    let open = connections.len();
    // There is nothing to send, so git itself opens none.
    host.call("git_push", json!({"dir": "rocket"})).await.has(json!({"branch": "main"}));
    assert_eq!((b.host().requests.lock().unwrap().len(), connections.len()), (1, open));
}
