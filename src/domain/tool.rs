//! How a tool is declared. Its argument struct gives the description, schema and validation.

use std::sync::OnceLock;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::catalog::Toolset;
use super::engine::{Context, Reader, Verified, Writer};
use super::failure::{Reason, Result};
use super::forgejo::Route;
use super::policy::Target;
use super::{arguments, schema};
use crate::ports::transport::{Effect, JsonObject};

#[derive(Clone, Copy)]
pub struct Spec {
    pub name: &'static str,
    pub toolset: Toolset,
    /// The token scopes that the tool needs.
    pub scopes: &'static [&'static str],
    /// The phrase that `confirm` must spell, with `{argument}` placeholders.
    pub confirmation: Option<&'static str>,
}

impl Spec {
    pub const fn new(name: &'static str, toolset: Toolset, scopes: &'static [&'static str]) -> Self {
        Self { name, toolset, scopes, confirmation: None }
    }

    /// Makes a write tool need the `full` gate and a `confirm` argument, which the engine adds and checks.
    pub const fn destructive(mut self, confirmation: &'static str) -> Self {
        self.confirmation = Some(confirmation);
        self
    }
}

pub trait ReadTool: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const SPEC: Spec;
    type Output: Serialize + JsonSchema;

    /// The primary request, which the envelope reports.
    fn route(&self) -> Route;

    /// Rules that span arguments. Runs before anything else.
    fn validate(&self) -> Result<()> {
        Ok(())
    }

    fn run(&self, forge: Reader<'_>) -> impl Future<Output = Result<Self::Output>> + Send;
}

pub trait WriteTool: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const SPEC: Spec;
    type Output: Serialize + JsonSchema;

    /// The primary write, which the envelope reports even when it is never sent.
    fn route(&self) -> Route;

    /// What `WRITE_REPOS` is checked against.
    fn target(&self) -> Target {
        self.route().target()
    }

    /// Rules that span arguments. Runs before anything else.
    fn validate(&self) -> Result<()> {
        Ok(())
    }

    /// Only [`Writer::apply`] makes a [`Verified`], so no tool can report a write that was not read back.
    fn run(&self, forge: Writer<'_>) -> impl Future<Output = Result<Verified<Self::Output>>> + Send;
}

/// A tool in the catalogue, with its types erased.
pub struct Entry {
    pub spec: Spec,
    pub effect: Effect,
    input: OnceLock<JsonObject>,
    describe_input: fn() -> JsonObject,
    pub describe_output: fn() -> JsonObject,
    pub parse: fn(&Value) -> Result<Box<dyn Invocation>>,
}

impl Entry {
    pub fn read<T: ReadTool>() -> Self {
        Self::new::<T, T::Output>(T::SPEC, Effect::Read, |arguments| {
            let tool: T = arguments::parse(arguments)?;
            tool.validate()?;
            Ok(Box::new(Reading(tool)))
        })
    }

    pub fn write<T: WriteTool>() -> Self {
        let effect = if T::SPEC.confirmation.is_some() { Effect::Destructive } else { Effect::Write };
        Self::new::<T, T::Output>(T::SPEC, effect, |arguments| {
            let tool: T = arguments::parse(arguments)?;
            tool.validate()?;
            Ok(Box::new(Writing(tool)))
        })
    }

    fn new<I: JsonSchema, O: JsonSchema>(
        spec: Spec,
        effect: Effect,
        parse: fn(&Value) -> Result<Box<dyn Invocation>>,
    ) -> Self {
        let (describe_input, describe_output) = (schema::of_input::<I>, schema::of_output::<O>);
        Self { spec, effect, input: OnceLock::new(), describe_input, describe_output, parse }
    }

    /// The argument struct's schema, with the keywords that only we read.
    pub fn input(&self) -> &JsonObject {
        self.input.get_or_init(self.describe_input)
    }
}

/// A tool with its arguments.
pub trait Invocation: Send + Sync {
    fn route(&self) -> Route;
    fn target(&self) -> Option<Target>;
    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Value>>;
}

struct Reading<T>(T);
struct Writing<T>(T);

impl<T: ReadTool> Invocation for Reading<T> {
    fn route(&self) -> Route {
        self.0.route()
    }

    fn target(&self) -> Option<Target> {
        None
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Value>> {
        self.0.run(Reader::new(context)).map(|output| to_data(&output?)).boxed()
    }
}

impl<T: WriteTool> Invocation for Writing<T> {
    fn route(&self) -> Route {
        self.0.route()
    }

    fn target(&self) -> Option<Target> {
        Some(self.0.target())
    }

    fn run<'a>(&'a self, context: &'a Context<'a>) -> BoxFuture<'a, Result<Value>> {
        self.0.run(Writer::new(context)).map(|output| to_data(&*output?)).boxed()
    }
}

fn to_data(output: &impl Serialize) -> Result<Value> {
    serde_json::to_value(output)
        .map_err(|_| Reason::UnexpectedResponse.because("The result is not valid JSON."))
}
