//! Never sent against maybe sent, through the built binary's HTTP client and real sockets on loopback.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::serve::Listener;
use futures_util::future::join_all;
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use vbcdx_forgejo::adapters::credentials::Fixed;
use vbcdx_forgejo::app::wiring;
use vbcdx_forgejo::ports::transport::Call;

use crate::support::host::{Host, write_private};
use crate::support::loopback::{listen, serve};
use crate::support::*;

fn new_issue() -> Value {
    json!({"owner": "acme", "repo": "rocket", "title": "New"})
}

fn never_sent(reason: &str) -> Value {
    json!({"outcome": "failed", "reason": reason, "http_status": null})
}

async fn create_issue(w: &World) -> Answer {
    w.host().await.call("create_issue", new_issue()).await
}

/// A port that is ours, so no other test can take it, but where nothing listens.
fn closed_port() -> (TcpSocket, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

/// Reads each connection's first bytes and does `then` with it. Gives the URL and the count of writes seen.
async fn raw_server<F>(then: fn(TcpStream) -> F) -> (String, Arc<AtomicUsize>)
where
    F: Future<Output = ()> + Send + 'static,
{
    let ((listener, address), writes) = (listen().await, Arc::new(AtomicUsize::new(0)));
    let seen = writes.clone();
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let mut start = [0; 4];
            if socket.read_exact(&mut start).await.is_ok() && &start == b"POST" {
                seen.fetch_add(1, Ordering::SeqCst);
            }
            tokio::spawn(then(socket));
        }
    });
    (format!("http://{address}"), writes)
}

async fn hang(_kept_open: TcpStream) {
    std::future::pending().await
}

struct TlsListener(TcpListener, TlsAcceptor);

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            let (socket, peer) = self.0.accept().await.unwrap();
            if let Ok(secured) = self.1.accept(socket).await {
                return (secured, peer);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

/// Serves the fake with a new certificate for this name. Gives a world aimed at it, and the certificate's file.
pub async fn behind_tls(w: &World, name: &str) -> (World, String) {
    router_behind_tls(w, w.fake().router(), name).await
}

pub(super) async fn router_behind_tls(w: &World, router: Router, name: &str) -> (World, String) {
    let issued = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    let key = PrivateKeyDer::try_from(issued.signing_key.serialize_der()).unwrap();
    #[allow(deprecated, reason = "ring is the provider that the product ships with")]
    let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![issued.cert.der().clone()], key);
    let (listener, address) = listen().await;
    let listener = TlsListener(listener, Arc::new(config.unwrap()).into());
    tokio::spawn(axum::serve(listener, router).into_future());
    (w.with("URL", format!("https://{address}")), write_private(w.scratch(), issued.cert.pem()))
}

/// A proxy that tunnels to one address and no other. Gives its URL and the count of tunnels.
pub(super) async fn tunnel_to(target: String) -> (String, Arc<AtomicUsize>) {
    let ((listener, address), tunnels) = (listen().await, Arc::new(AtomicUsize::new(0)));
    let opened = tunnels.clone();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                head.push(client.read_u8().await.unwrap().into());
            }
            assert!(head.starts_with(&format!("CONNECT {target} ")) && !head.contains("token"), "{head}");
            opened.fetch_add(1, Ordering::SeqCst);
            let mut server = TcpStream::connect(&target).await.unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    (format!("http://{address}"), tunnels)
}

#[tokio::test]
async fn a_refused_connection_was_never_sent() {
    let (_reserved, address) = closed_port();
    let w = World::on_fake().await.with("URL", format!("http://{address}"));
    create_issue(&w).await.is(never_sent("network_error"));
}

#[tokio::test]
async fn a_reset_after_the_request_may_have_applied() {
    let (url, writes) = raw_server(|socket| async { drop(socket) }).await;
    let w = World::on_fake().await.with("URL", url);
    create_issue(&w).await.is(json!({"outcome": "indeterminate", "request": {"attempted": true}}));
    assert_eq!(writes.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn silence_after_the_request_may_have_applied() {
    let (url, writes) = raw_server(hang).await;
    let w = World::on_fake().await.with("URL", url).with("TIMEOUT_MS", 3000);
    create_issue(&w).await.is(json!({"outcome": "indeterminate"}));
    assert_eq!(writes.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_handshake_that_fails_or_never_ends_was_never_sent() {
    let w = World::on_fake().await.with("TIMEOUT_MS", 3000);
    let plain = serve(w.fake().router()).await.replace("http:", "https:");
    create_issue(&w.with("URL", plain)).await.is(json!({"outcome": "failed"}));
    let silent = raw_server(hang).await.0.replace("http:", "https:");
    create_issue(&w.with("URL", silent)).await.is(json!({"outcome": "failed"}));
}

#[tokio::test]
async fn a_certificate_must_be_trusted_and_name_the_host() {
    let w = World::on_fake().await;
    let (secured, certificate) = behind_tls(&w, "127.0.0.1").await;
    create_issue(&secured).await.is(never_sent("network_error")).says("CA_FILE");
    let (misnamed, its_certificate) = behind_tls(&w, "other.example").await;
    create_issue(&misnamed.with("CA_FILE", its_certificate)).await.is(never_sent("network_error"));
    w.holds("issues", json!([])).await;

    create_issue(&secured.with("CA_FILE", certificate)).await.is(json!({"outcome": "ok"}));
    w.holds("issues", json!([{"title": "New"}])).await;
}

#[tokio::test]
async fn an_instance_may_live_under_a_subpath() {
    let w = World::on_fake().await;
    let origin = serve(Router::new().nest_service("/git", w.fake().router())).await;
    for path in ["/git", "/git/", "/git/api/v1", "/git/api/v1/"] {
        create_issue(&w.with("URL", format!("{origin}{path}"))).await.is(json!({"outcome": "ok"}));
    }
}

#[tokio::test]
async fn the_proxy_variables_are_honoured() {
    let (w, certificate) = behind_tls(&World::on_fake().await, "127.0.0.1").await;
    let w = w.with("CA_FILE", certificate);
    let (proxy, tunnels) = tunnel_to(w.setting("URL").replace("https://", "")).await;
    let (_reserved, nobody) = closed_port();

    for (proxy, bypassed, outcome, tunnels_so_far) in [
        (proxy.clone(), "127.0.0.1", "ok", 0),
        (proxy, "other.example", "ok", 1),
        (format!("http://{nobody}"), "", "failed", 1),
    ] {
        let mut command = w.command(&["mcp"]);
        command.env("HTTPS_PROXY", proxy).env("NO_PROXY", bypassed);
        Host::ready(command).await.call("create_issue", new_issue()).await.is(json!({"outcome": outcome}));
        assert_eq!(tunnels.load(Ordering::SeqCst).min(1), tunnels_so_far);
    }
}

/// Starts these writes together, and gives their outcomes in order of name.
async fn outcomes_of_writes(w: &World, count: usize) -> Vec<String> {
    let settings = w.read_settings();
    let service =
        wiring::service(&settings, wiring::http_api(&settings), Arc::new(Fixed(w.writer.credential())));
    let write = async |_| {
        let call = Call::unattended("create_issue", new_issue().as_object().unwrap().clone());
        string(&service.call(call).await.unwrap().structured.unwrap()["outcome"])
    };
    let mut outcomes = join_all((0..count).map(write)).await;
    outcomes.sort();
    outcomes
}

#[tokio::test]
async fn a_write_that_timed_out_in_a_queue_was_never_sent() {
    for (cap, value) in [("MAX_CONCURRENCY", 1), ("RPS", 1)] {
        let (url, writes) = raw_server(hang).await;
        let w = World::on_fake().await.with("URL", url).with("TIMEOUT_MS", 2000).with(cap, value);
        let outcomes = outcomes_of_writes(&w, 6).await;
        let doubted = outcomes.iter().filter(|outcome| *outcome == "indeterminate").count();
        let failed = outcomes.iter().filter(|outcome| *outcome == "failed").count();
        assert!(doubted >= writes.load(Ordering::SeqCst) && doubted > 0, "{cap}: {outcomes:?}");
        assert!(failed >= 3 && failed + doubted == 6, "{cap}: {outcomes:?}");
    }
}
