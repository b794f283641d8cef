//! Git's own `http-backend` on loopback, in front of the fake, with Forgejo's sign-in and faults to inject.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::stream;
use http::StatusCode;
use tokio::io::AsyncWriteExt;

use super::World;
use super::workbench::plain_git;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GitFault {
    /// Answers this, and does nothing.
    Status(u16),
    Drop,
    Redirect,
    /// Says that a push went through, and does nothing.
    Pretend,
    ThenReset,
    Then502,
    ThenHtml,
    ThenHang,
    /// Serves the request twice and gives the second reply, as when a client sends it again.
    Twice,
}

type Rule = Box<dyn FnMut(&str) -> Option<GitFault> + Send>;

pub struct GitHost {
    /// Holds `owner/name.git`.
    pub root: PathBuf,
    /// The method and target of each request so far.
    pub requests: Mutex<Vec<String>>,
    /// How many clients are still waiting on a request that hangs.
    pub hanging: AtomicUsize,
    /// Each token and password, and whether it may push.
    secrets: Vec<(String, bool)>,
    rule: Mutex<Rule>,
}

impl GitHost {
    pub fn new(w: &World) -> Arc<Self> {
        let users = [(&w.admin, true), (&w.writer, true), (&w.reader, false)];
        let secrets = users
            .iter()
            .flat_map(|(user, pushes)| [&user.token, &user.password].map(|secret| (secret.clone(), *pushes)));
        Arc::new(Self {
            root: w.scratch().join("hosted"),
            requests: Mutex::default(),
            hanging: AtomicUsize::new(0),
            secrets: secrets.collect(),
            rule: Mutex::new(Box::new(|_| None)),
        })
    }

    pub fn router(self: &Arc<Self>, w: &World) -> Router {
        let host = self.clone();
        let handler = any(move |request| host.clone().answer(request));
        let routes = ["info/refs", "git-upload-pack", "git-receive-pack"]
            .map(|end| format!("/{{owner}}/{{name}}/{end}"));
        routes.iter().fold(w.fake().router(), |router, route| router.route(route, handler.clone()))
    }

    /// Replaces the rule, which is given each request's method and target, and forgets the requests so far.
    pub fn inject(&self, rule: impl FnMut(&str) -> Option<GitFault> + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
        self.requests.lock().unwrap().clear();
    }

    pub fn on_push(&self, fault: GitFault) {
        self.inject(move |request| is_push(request).then_some(fault));
    }

    async fn answer(self: Arc<Self>, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap();
        let line = format!("{} {}", head.method, head.uri);
        self.requests.lock().unwrap().push(line.clone());
        match self.may_push(&head.headers) {
            None => {
                return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"x\"")])
                    .into_response();
            }
            Some(false) if line.ends_with("git-receive-pack") => {
                return (StatusCode::FORBIDDEN, "User permission denied").into_response();
            }
            Some(_) => {}
        }
        let broken = || Body::from_stream(stream::iter([Err::<String, _>("reset")])).into_response();
        let fault = self.rule.lock().unwrap()(&line);
        match fault {
            Some(GitFault::Status(status)) => return StatusCode::from_u16(status).unwrap().into_response(),
            Some(GitFault::Drop) => return broken(),
            Some(GitFault::Redirect) => {
                return (StatusCode::MOVED_PERMANENTLY, [("location", format!("/moved{}", head.uri))])
                    .into_response();
            }
            Some(GitFault::Pretend) => return pretended(),
            _ => {}
        }
        let response = self.backend(&head, &body).await;
        match fault {
            Some(GitFault::ThenReset) => broken(),
            Some(GitFault::Then502) => StatusCode::BAD_GATEWAY.into_response(),
            Some(GitFault::ThenHtml) => axum::response::Html("<html>Sign in</html>").into_response(),
            Some(GitFault::Twice) => self.backend(&head, &body).await,
            Some(GitFault::ThenHang) => {
                self.hanging.fetch_add(1, Ordering::SeqCst);
                let _until_the_client_leaves = Waiting(&self.hanging);
                std::future::pending().await
            }
            _ => response,
        }
    }

    fn may_push(&self, headers: &http::HeaderMap) -> Option<bool> {
        let pair =
            STANDARD.decode(headers.get("authorization")?.to_str().ok()?.strip_prefix("Basic ")?).ok()?;
        let pair = String::from_utf8(pair).ok()?;
        let (_, given) = pair.split_once(':')?;
        self.secrets.iter().find(|(secret, _)| secret == given).map(|(_, pushes)| *pushes)
    }

    async fn backend(&self, head: &http::request::Parts, body: &[u8]) -> Response {
        let header = |name| head.headers.get(name).map_or("", |value| value.to_str().unwrap());
        let mut command = plain_git(&self.root);
        command.arg("http-backend").env("GIT_PROJECT_ROOT", &self.root).envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "someone"),
            ("REQUEST_METHOD", head.method.as_str()),
            ("PATH_INFO", head.uri.path()),
            ("QUERY_STRING", head.uri.query().unwrap_or_default()),
            ("CONTENT_TYPE", header("content-type")),
            ("HTTP_CONTENT_ENCODING", header("content-encoding")),
            ("GIT_PROTOCOL", header("git-protocol")),
        ]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let (_, output) = tokio::join!(async move { stdin.write_all(body).await }, child.wait_with_output());
        let output = output.unwrap().stdout;
        let blank_line = memchr::memmem::find(&output, b"\r\n\r\n").unwrap();
        let mut response = http::Response::builder();
        for (name, value) in
            str::from_utf8(&output[..blank_line]).unwrap().lines().filter_map(|line| line.split_once(": "))
        {
            response = if name == "Status" {
                response.status(&value.as_bytes()[..3])
            } else {
                response.header(name, value)
            };
        }
        response.body(Body::from(output[blank_line + 4..].to_vec())).unwrap()
    }
}

/// Whether a request is the one that carries a push.
pub fn is_push(request: &str) -> bool {
    request.starts_with("POST") && request.ends_with("git-receive-pack")
}

fn pretended() -> Response {
    let packet = |data: &str| format!("{:04x}{data}", data.len() + 4);
    let report = format!("\x01{}{}0000", packet("unpack ok\n"), packet("ok refs/heads/main\n"));
    ([("content-type", "application/x-git-receive-pack-result")], packet(&report) + "0000").into_response()
}

struct Waiting<'a>(&'a AtomicUsize);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
