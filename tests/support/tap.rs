//! A `ForgejoApi` in front of another: it records, checks against the swagger, and injects faults.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{Method, StatusCode};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::time::Instant;
use vbcdx_forgejo::ports::credentials::Auth;
use vbcdx_forgejo::ports::forgejo::{ForgejoApi, Request, Response, SendError};

use super::fault::{Fault, fields};
use super::swagger::Swagger;

/// One request of the product's.
#[derive(Clone)]
pub struct Exchange {
    pub method: Method,
    pub target: String,
    /// Null unless the body is JSON or a form.
    pub body: Value,
    pub authorization: String,
    /// What the server itself answered, if the request reached it.
    pub reply: Option<(StatusCode, Bytes)>,
}

impl Exchange {
    /// Signing in to the web pages is a POST that changes nothing.
    pub fn is_write(&self) -> bool {
        self.method != Method::GET && !self.target.starts_with("/user/login")
    }

    /// A web form is taken with a 303, and refused with a 200 that shows it again.
    pub fn was_taken(&self) -> bool {
        self.reply.as_ref().is_some_and(|(status, body)| {
            *status == StatusCode::SEE_OTHER || (status.is_success() && !body.starts_with(b"<!DOCTYPE"))
        })
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.reply.as_ref().map(|(status, _)| status);
        write!(out, "{} {} {:.300} -> {status:?}", self.method, self.target, self.body.to_string())
    }
}

type Rule = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;

pub struct Tap {
    server: Arc<dyn ForgejoApi>,
    swagger: Mutex<Option<&'static Swagger>>,
    log: Mutex<Vec<Exchange>>,
    rule: Mutex<Option<Rule>>,
    violations: Mutex<Vec<String>>,
    interleaves: AtomicBool,
    /// When requests left, while round trips are being counted.
    departures: Mutex<Option<BTreeSet<Instant>>>,
}

impl Tap {
    pub fn new(server: Arc<dyn ForgejoApi>, swagger: Option<&'static Swagger>) -> Self {
        let swagger = Mutex::new(swagger);
        Self {
            server,
            swagger,
            log: Mutex::default(),
            rule: Mutex::default(),
            violations: Mutex::default(),
            interleaves: AtomicBool::new(false),
            departures: Mutex::default(),
        }
    }

    /// From now on, the rule picks each request's fault. It replaces any earlier rule.
    pub fn inject(&self, rule: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        *self.rule.lock().unwrap() = Some(Box::new(rule));
    }

    /// Breaks every request with this method whose path ends so.
    pub fn on(&self, method: &'static str, path_end: &str, fault: Fault) {
        let path_end = path_end.to_owned();
        self.inject(move |sent| {
            (sent.method == method && sent.path().ends_with(&path_end)).then(|| fault.clone())
        });
    }

    /// Lets other calls run before each request, as a network does and the fake does not.
    pub fn interleave(&self) {
        self.interleaves.store(true, Ordering::Relaxed);
    }

    /// Runs `work`, and counts the longest chain of its requests that each waited for the one before. The clock must
    /// be paused: every request then takes the same time, so those that overlap leave at the same instant.
    pub async fn round_trips<T>(&self, work: impl Future<Output = T>) -> (T, usize) {
        *self.departures.lock().unwrap() = Some(BTreeSet::new());
        let done = work.await;
        (done, self.departures.lock().unwrap().take().unwrap().len())
    }

    /// For tests whose requests are wrong on purpose.
    pub fn ignore_swagger(&self) {
        *self.swagger.lock().unwrap() = None;
    }

    pub fn count(&self) -> usize {
        self.log.lock().unwrap().len()
    }

    pub fn since(&self, count: usize) -> Vec<Exchange> {
        self.log.lock().unwrap()[count..].to_vec()
    }

    /// Violations are kept for this, since a panic inside a loopback server would reach no test.
    pub fn assert_conforms(&self) {
        let violations = self.violations.lock().unwrap().join("\n");
        assert!(violations.is_empty(), "against the swagger:\n{violations}");
    }

    /// Goes straight to the server: no fault and no record, but the reply is still checked.
    pub async fn pass(&self, request: Request, auth: &Auth) -> Result<(Response, Bytes), SendError> {
        let response = self.server.send(request.clone(), auth).await?;
        let chunks: Vec<Bytes> = response.body.try_collect().await.map_err(SendError::MaybeSent)?;
        let whole = Bytes::from(chunks.concat());
        self.check(|swagger| swagger.check_reply(&request, response.status, &whole));
        Ok((Response { body: stream::iter(chunks).map(Ok).boxed(), ..response }, whole))
    }

    fn check(&self, check: impl FnOnce(&Swagger) -> Result<(), String>) {
        let swagger = *self.swagger.lock().unwrap();
        self.violations.lock().unwrap().extend(swagger.and_then(|swagger| check(swagger).err()));
    }
}

#[async_trait]
impl ForgejoApi for Tap {
    async fn send(&self, request: Request, auth: &Auth) -> Result<Response, SendError> {
        if self.interleaves.load(Ordering::Relaxed) {
            tokio::task::yield_now().await;
        }
        let is_counted =
            self.departures.lock().unwrap().as_mut().map(|times| times.insert(Instant::now())).is_some();
        if is_counted {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        self.check(|swagger| swagger.check_request(&request));
        let position = {
            let mut log = self.log.lock().unwrap();
            log.push(Exchange {
                method: request.method.clone(),
                target: request.target.clone(),
                body: fields(&request),
                authorization: auth
                    .header_value()
                    .map(|value| value.expose_secret().into())
                    .unwrap_or_default(),
                reply: None,
            });
            log.len() - 1
        };
        let deliver = |request| async move {
            let (response, body) = self.pass(request, auth).await?;
            self.log.lock().unwrap()[position].reply = Some((response.status, body.clone()));
            Ok((response, body))
        };
        let fault = self.rule.lock().unwrap().as_mut().and_then(|rule| rule(&request));
        if matches!(fault, Some(Fault::Ignore(_))) {
            // The swagger does not say what follows from a request that lacks a required field.
            self.ignore_swagger();
        }
        match fault {
            Some(fault) => fault.apply(request, deliver).await,
            None => Ok(deliver(request).await?.0),
        }
    }
}
