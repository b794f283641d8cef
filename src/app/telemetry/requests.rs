//! A child span and a duration for each request to Forgejo. Its path and query are made of the
//! call's arguments, so they are not recorded.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue, StringValue};
use opentelemetry_http::HeaderInjector;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use url::Url;

use super::Instruments;
use crate::ports::credentials::Auth;
use crate::ports::forgejo::{ForgejoApi, Request, Response, SendError};

pub struct TracedApi {
    inner: Arc<dyn ForgejoApi>,
    instruments: Instruments,
    server: Vec<KeyValue>,
}

/// Ends its span when dropped, so that a request which the deadline cut off is recorded too.
struct Exchange<'a> {
    instruments: &'a Instruments,
    context: Context,
    started: Instant,
    attributes: Vec<KeyValue>,
    error: Option<StringValue>,
}

impl TracedApi {
    pub(super) fn new(inner: Arc<dyn ForgejoApi>, instruments: Instruments, instance: Option<&Url>) -> Self {
        let host = instance
            .and_then(Url::host_str)
            .map(|host| KeyValue::new("server.address", Arc::<str>::from(host)));
        let port = instance
            .and_then(Url::port_or_known_default)
            .map(|port| KeyValue::new("server.port", i64::from(port)));
        Self { inner, instruments, server: host.into_iter().chain(port).collect() }
    }

    fn begin(&self, request: &mut Request) -> Exchange<'_> {
        let (tracer, method) = (&self.instruments.tracer, request.method.to_string());
        let span = tracer.span_builder(method.clone()).with_kind(SpanKind::Client).start(tracer);
        let context = Context::current_with_span(span);
        TraceContextPropagator::new().inject_context(&context, &mut HeaderInjector(&mut request.headers));
        let own = [
            KeyValue::new("http.request.method", method),
            KeyValue::new("forgejo.phase", <&str>::from(request.phase)),
        ];
        Exchange {
            instruments: &self.instruments,
            context,
            started: Instant::now(),
            attributes: self.server.iter().cloned().chain(own).collect(),
            error: Some("interrupted".into()),
        }
    }
}

#[async_trait]
impl ForgejoApi for TracedApi {
    async fn send(&self, mut request: Request, auth: &Auth) -> Result<Response, SendError> {
        let mut exchange = self.begin(&mut request);
        let result = self.inner.send(request, auth).await;
        exchange.error = match &result {
            Ok(response) => {
                let status = response.status.as_u16();
                exchange.attributes.push(KeyValue::new("http.response.status_code", i64::from(status)));
                (status >= 400).then(|| status.to_string().into())
            }
            Err(SendError::NotSent(_) | SendError::NotSignedIn(_)) => Some("not_sent".into()),
            Err(SendError::MaybeSent(_)) => Some("maybe_sent".into()),
        };
        result
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        let span = self.context.span();
        if let Some(error) = self.error.take() {
            self.attributes.push(KeyValue::new("error.type", error));
            span.set_status(Status::error(""));
        }
        self.instruments.measure(self.started.elapsed(), &self.attributes);
        span.set_attributes(self.attributes.drain(..));
        span.end();
    }
}
