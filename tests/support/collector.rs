//! Plays an OpenTelemetry collector that takes OTLP as JSON.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use tokio::process::Command;

use super::{Value, loopback, string};

pub struct Collector {
    url: String,
    exports: Arc<Mutex<Vec<String>>>,
}

impl Collector {
    pub async fn start() -> Self {
        let exports = Arc::new(Mutex::new(Vec::new()));
        let kept = exports.clone();
        let router = Router::new().fallback(async move |export: String| kept.lock().unwrap().push(export));
        Self { url: loopback::serve(router.layer(DefaultBodyLimit::disable())).await, exports }
    }

    pub fn receives_from(&self, mut command: Command) -> Command {
        command
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &self.url)
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
            .env("OTEL_BSP_SCHEDULE_DELAY", "600000");
        command
    }

    /// How often these words stand in all that was exported.
    pub fn count(&self, words: &str) -> usize {
        self.exports.lock().unwrap().iter().map(|export| export.matches(words).count()).sum()
    }

    /// Every span, with its attributes as fields beside its own.
    pub fn spans(&self) -> Vec<Value> {
        self.all(&["resourceSpans", "scopeSpans", "spans"]).into_iter().map(flatten).collect()
    }

    /// The attributes of the service that the first spans came from.
    pub fn service(&self) -> Value {
        flatten(self.all(&["resourceSpans"])[0]["resource"].take())
    }

    /// The data points of a histogram, flattened in the same way.
    pub fn points(&self, name: &str) -> Vec<Value> {
        let metrics = self.all(&["resourceMetrics", "scopeMetrics", "metrics"]);
        let metric =
            metrics.iter().rfind(|metric| metric["name"] == name).unwrap_or_else(|| panic!("no {name}"));
        assert_eq!(metric["unit"], "s");
        metric["histogram"]["dataPoints"].as_array().unwrap().iter().cloned().map(flatten).collect()
    }

    fn all(&self, lists: &[&str]) -> Vec<Value> {
        let exports =
            self.exports.lock().unwrap().iter().map(|text| serde_json::from_str(text).unwrap()).collect();
        lists.iter().fold(exports, |outer: Vec<Value>, list| {
            outer.iter().filter_map(|value| value[list].as_array()).flatten().cloned().collect()
        })
    }
}

fn flatten(mut record: Value) -> Value {
    for attribute in record["attributes"].take().as_array().unwrap() {
        record[string(&attribute["key"])] =
            attribute["value"].as_object().unwrap().values().next().unwrap().clone();
    }
    record
}
