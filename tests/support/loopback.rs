//! Servers on 127.0.0.1 that last as long as the test's runtime.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::serve::ListenerExt;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::stream;
use tokio::net::TcpListener;
use vbcdx_forgejo::ports::credentials::Auth;
use vbcdx_forgejo::ports::forgejo::{ForgejoApi, Request};

/// A listener on a free port, and its `host:port`.
pub async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

/// Serves a router, and gives its URL.
pub async fn serve(router: Router) -> String {
    let (listener, address) = listen().await;
    let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    format!("http://{address}")
}

/// Puts any `ForgejoApi` behind a socket, and gives its URL. A send error breaks the connection.
pub async fn mount(api: Arc<dyn ForgejoApi>) -> String {
    serve(Router::new().fallback(move |incoming| relay(api.clone(), incoming))).await
}

async fn relay(api: Arc<dyn ForgejoApi>, incoming: axum::extract::Request) -> axum::response::Response {
    let (mut parts, body) = incoming.into_parts();
    let header = parts.headers.remove("authorization");
    let auth = match header.as_ref().and_then(|value| value.to_str().unwrap().split_once(' ')) {
        None => Auth::Anonymous,
        Some(("token", token)) => Auth::Token(token.into()),
        Some(("Basic", pair)) => {
            let pair = String::from_utf8(STANDARD.decode(pair).unwrap()).unwrap();
            let (user, password) = pair.split_once(':').unwrap();
            Auth::Basic { user: user.to_owned(), password: password.into() }
        }
        Some((scheme, _)) => panic!("Forgejo 11 would not take the scheme {scheme}"),
    };
    let request = Request {
        headers: parts.headers,
        body: to_bytes(body, usize::MAX).await.unwrap(),
        ..Request::new(parts.method, parts.uri.path_and_query().unwrap().as_str())
    };
    match api.send(request, &auth).await {
        Ok(reply) => {
            let mut response = http::Response::new(Body::from_stream(reply.body));
            (*response.status_mut(), *response.headers_mut()) = (reply.status, reply.headers);
            response
        }
        Err(error) => http::Response::new(Body::from_stream(stream::iter([Err::<String, _>(error)]))),
    }
}
