//! The way to the collector. The SDK reads most `OTEL_*` variables itself; this file reads those
//! that it leaves to its user. Warnings name variables, never values, since an endpoint may hold a key.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{
    ExporterBuildError, MetricExporter, Protocol, SpanExporter, WithExportConfig, WithHttpConfig,
};
use rustls::pki_types::CertificateDer;
use tokio::runtime::Handle;

use crate::adapters::tls;

const DEFAULT_TIMEOUT_MS: u64 = 10_000;

pub fn spans(variables: Variables) -> Option<SpanExporter> {
    variables.exporter("TRACES", |protocol, collector| {
        SpanExporter::builder().with_http().with_protocol(protocol).with_http_client(collector).build()
    })
}

pub fn metrics(variables: Variables) -> Option<MetricExporter> {
    variables.exporter("METRICS", |protocol, collector| {
        MetricExporter::builder().with_http().with_protocol(protocol).with_http_client(collector).build()
    })
}

#[derive(Clone, Copy)]
pub struct Variables(pub fn(&str) -> Option<String>);

impl Variables {
    pub fn get(self, name: &str) -> Option<String> {
        self.0(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// An exporter's option: the signal's own, else the common one.
    fn option(self, signal: &str, name: &str) -> Option<String> {
        self.get(&format!("OTEL_EXPORTER_OTLP_{signal}_{name}"))
            .or_else(|| self.get(&format!("OTEL_EXPORTER_OTLP_{name}")))
    }

    fn is_on(self, signal: &str) -> bool {
        let is_asked_for = match self.get(&format!("OTEL_{signal}_EXPORTER")) {
            Some(exporters) => {
                exporters.split(',').any(|exporter| exporter.trim().eq_ignore_ascii_case("otlp"))
            }
            None => self.option(signal, "ENDPOINT").is_some(),
        };
        is_asked_for && !self.get("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// Telemetry that cannot start is reported, and the tools work without it.
    fn exporter<E>(
        self,
        signal: &'static str,
        build: impl FnOnce(Protocol, Collector) -> Result<E, ExporterBuildError>,
    ) -> Option<E> {
        let exporter = self.is_on(signal).then(|| {
            build(self.protocol(signal)?, self.collector(signal)?).map_err(|_| {
                "OTEL_EXPORTER_OTLP_ENDPOINT must be a URL, and OTEL_EXPORTER_OTLP_COMPRESSION gzip or none".to_owned()
            })
        })?;
        exporter
            .inspect_err(|fault| tracing::warn!("{} are not exported: {fault}.", signal.to_lowercase()))
            .ok()
    }

    fn protocol(self, signal: &str) -> Result<Protocol, String> {
        match self.option(signal, "PROTOCOL").map(|protocol| protocol.to_lowercase()).as_deref() {
            None | Some("http/protobuf") => Ok(Protocol::HttpBinary),
            Some("http/json") => Ok(Protocol::HttpJson),
            Some(_) => Err("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json".to_owned()),
        }
    }

    fn collector(self, signal: &'static str) -> Result<Collector, String> {
        let extra_roots = self.option(signal, "CERTIFICATE").map(tls::authorities).transpose();
        let timeout = self
            .option(signal, "TIMEOUT")
            .and_then(|millis| millis.parse().ok())
            .filter(|millis| *millis > 0);
        Ok(Collector {
            signal,
            runtime: Handle::current(),
            extra_roots: extra_roots
                .map_err(|fault| format!("OTEL_EXPORTER_OTLP_CERTIFICATE: {fault}"))?
                .unwrap_or_default(),
            timeout: Duration::from_millis(timeout.unwrap_or(DEFAULT_TIMEOUT_MS)),
            client: OnceLock::new(),
            is_failing: AtomicBool::new(false),
        })
    }
}

/// Called on the SDK's own threads, which alone wait for it.
#[derive(Debug)]
struct Collector {
    signal: &'static str,
    runtime: Handle,
    extra_roots: Vec<CertificateDer<'static>>,
    timeout: Duration,
    client: OnceLock<Option<reqwest::Client>>,
    is_failing: AtomicBool,
}

impl Collector {
    async fn post(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, HttpError> {
        let request = reqwest::Request::try_from(request)?;
        let client = self.client.get_or_init(|| {
            tls::http_client(request.url().as_str(), &self.extra_roots)?.timeout(self.timeout).build().ok()
        });
        let client = client.clone().ok_or("no HTTP client")?;
        let reply = self.runtime.spawn(async move { client.execute(request).await }).await??;
        // The status and Retry-After are all that the exporter acts on.
        Ok(http::Response::from(reply).map(|_| Bytes::new()))
    }
}

#[async_trait]
impl HttpClient for Collector {
    async fn send_bytes(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>, HttpError> {
        let result = self.post(request).await;
        let status = result.as_ref().ok().map(http::Response::status);
        let is_failing = !status.is_some_and(|status| status.is_success());
        // Said when it changes, not for every batch.
        if self.is_failing.swap(is_failing, Ordering::Relaxed) != is_failing {
            let (signal, status) = (self.signal.to_lowercase(), status.map(|status| status.as_u16()));
            match is_failing {
                true => {
                    tracing::warn!(status, "the collector is not taking {signal}; calls go on without them")
                }
                false => tracing::info!("the collector is taking {signal} again"),
            }
        }
        result
    }
}
