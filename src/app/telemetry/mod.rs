//! OpenTelemetry over OTLP/HTTP, set by the standard `OTEL_*` variables. Without them nothing is
//! started and nothing is wrapped.

mod calls;
mod export;
mod requests;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use opentelemetry::global::BoxedTracer;
use opentelemetry::metrics::{Histogram, MeterProvider};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::noop::NoopTracer;
use opentelemetry::trace::{TraceContextExt, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tokio::task::spawn_blocking;
use url::Url;

use self::calls::TracedService;
use self::export::Variables;
use self::requests::TracedApi;
use crate::ports::forgejo::ForgejoApi;
use crate::ports::transport::{Origin, ToolService};

const NAME: &str = env!("CARGO_PKG_NAME");

/// A dead collector holds the exit no longer than this.
const FLUSH_TIME: Duration = Duration::from_millis(900);

/// In seconds.
const BUCKETS: [f64; 15] =
    [0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0];

pub struct Telemetry {
    traces: Option<SdkTracerProvider>,
    metrics: Option<SdkMeterProvider>,
}

/// What one kind of operation is recorded with.
struct Instruments {
    tracer: BoxedTracer,
    duration: Option<Histogram<f64>>,
}

impl Telemetry {
    /// Must run inside the runtime, which then carries the exports.
    pub fn start(lookup: fn(&str) -> Option<String>) -> Self {
        let variables = Variables(lookup);
        let traces = export::spans(variables).map(|exporter| {
            SdkTracerProvider::builder()
                .with_resource(resource(variables))
                .with_batch_exporter(exporter)
                .build()
        });
        let metrics = export::metrics(variables).map(|exporter| {
            SdkMeterProvider::builder()
                .with_resource(resource(variables))
                .with_periodic_exporter(exporter)
                .build()
        });
        Self { traces, metrics }
    }

    pub fn trace_service(&self, service: Arc<dyn ToolService>) -> Arc<dyn ToolService> {
        match self.instruments("mcp.server.operation.duration", "The time of a tool call") {
            Some(instruments) => Arc::new(TracedService { inner: service, instruments }),
            None => service,
        }
    }

    pub fn trace_api(&self, api: Arc<dyn ForgejoApi>, instance: Option<&Url>) -> Arc<dyn ForgejoApi> {
        match self.instruments("http.client.request.duration", "The time until Forgejo's reply begins") {
            Some(instruments) => Arc::new(TracedApi::new(api, instruments, instance)),
            None => api,
        }
    }

    /// Sends what is still buffered.
    pub async fn flush(self) {
        let traces = self.traces.map(|traces| spawn_blocking(move || traces.shutdown()));
        let metrics = self.metrics.map(|metrics| spawn_blocking(move || metrics.shutdown()));
        let both = futures_util::future::join_all(traces.into_iter().chain(metrics));
        if tokio::time::timeout(FLUSH_TIME, both).await.is_err() {
            tracing::warn!("the collector did not take the last telemetry in time");
        }
    }

    fn instruments(&self, histogram: &'static str, description: &'static str) -> Option<Instruments> {
        let duration = self.metrics.as_ref().map(|metrics| {
            let meter = metrics.meter(NAME);
            let histogram = meter.f64_histogram(histogram).with_description(description);
            histogram.with_unit("s").with_boundaries(BUCKETS.to_vec()).build()
        });
        let tracer = match &self.traces {
            Some(traces) => BoxedTracer::new(Box::new(traces.tracer(NAME))),
            None if duration.is_some() => BoxedTracer::new(Box::new(NoopTracer::new())),
            None => return None,
        };
        Some(Instruments { tracer, duration })
    }
}

impl Instruments {
    fn measure(&self, time: Duration, attributes: &[KeyValue]) {
        if let Some(duration) = &self.duration {
            duration.record(time.as_secs_f64(), attributes);
        }
    }
}

fn resource(variables: Variables) -> Resource {
    let resource =
        Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    let names_it = |pair: &str| pair.split_once('=').is_some_and(|(key, _)| key.trim() == "service.name");
    let is_named = variables.get("OTEL_SERVICE_NAME").is_some()
        || variables
            .get("OTEL_RESOURCE_ATTRIBUTES")
            .is_some_and(|attributes| attributes.split(',').any(names_it));
    if is_named { resource } else { resource.with_service_name(NAME) }.build()
}

/// The trace of the running call. With tracing off, that is its caller's.
pub fn trace_id(origin: &Origin) -> Option<String> {
    let id = |context: Context| {
        let span = context.span();
        span.span_context().is_valid().then(|| span.span_context().trace_id().to_string())
    };
    id(Context::current()).or_else(|| id(remote_parent(origin)))
}

fn remote_parent(origin: &Origin) -> Context {
    let fields = [("traceparent", &origin.traceparent), ("tracestate", &origin.tracestate)];
    let carrier: HashMap<String, String> = fields
        .into_iter()
        .filter_map(|(name, value)| value.clone().map(|value| (name.to_owned(), value)))
        .collect();
    TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier)
}
