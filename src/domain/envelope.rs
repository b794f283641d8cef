//! The one shape of every result.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use serde_with::skip_serializing_none;

use super::failure::{Failure, Reason};
use super::forgejo::Route;
use super::schema;
use crate::ports::transport::{Effect, JsonObject, Outcome};

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Envelope {
    pub outcome: Outcome,
    pub effect: Effect,
    pub request: RequestReport,
    pub http_status: Option<u16>,
    pub verification: Verification,
    #[schemars(with = "Option<String>")]
    pub reason: Option<Reason>,
    pub message: Option<String>,
    pub evidence: Option<JsonObject>,
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub notes: Vec<String>,
    #[schemars(skip)]
    pub data: Option<Value>,
}

/// The primary operation. It has no method or path when the arguments could not be read.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct RequestReport {
    pub method: Option<String>,
    pub path: Option<String>,
    pub attempted: bool,
}

impl RequestReport {
    pub fn of(route: &Route) -> Self {
        Self {
            method: Some(route.method().as_str().to_owned()),
            path: Some(route.path().to_owned()),
            attempted: false,
        }
    }

    pub fn is(&self, route: &Route) -> bool {
        self.path.as_deref() == Some(route.path()) && self.method.as_deref() == Some(route.method().as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verification {
    NotApplicable,
    Confirmed,
    Pending,
    Unavailable,
    Mismatch,
}

impl Envelope {
    /// The envelope of a call that has got nowhere yet.
    pub fn new(effect: Effect) -> Self {
        Self {
            outcome: Outcome::Refused,
            effect,
            request: RequestReport::default(),
            http_status: None,
            verification: Verification::NotApplicable,
            reason: None,
            message: None,
            evidence: None,
            notes: Vec::new(),
            data: None,
        }
    }

    pub fn fail(&mut self, outcome: Outcome, failure: Failure) {
        self.outcome = outcome;
        self.reason = Some(failure.reason);
        self.message = Some(failure.message);
        self.evidence = Some(*failure.evidence).filter(|evidence| !evidence.is_empty());
        self.data = None;
    }

    pub fn into_value(mut self) -> Value {
        // Moved in afterwards, because serialising it would copy it.
        let data = self.data.take();
        let mut envelope = schema::into_object(serde_json::to_value(self).unwrap_or_default());
        envelope.extend(data.map(|data| ("data".to_owned(), data)));
        envelope.into()
    }

    /// A tool's output schema, which errors fit too.
    pub fn schema(data: JsonObject) -> JsonObject {
        static WITHOUT_DATA: LazyLock<JsonObject> = LazyLock::new(schema::of_output::<Envelope>);
        let mut schema = WITHOUT_DATA.clone();
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            properties.insert("data".into(), data.into());
        }
        schema
    }
}
