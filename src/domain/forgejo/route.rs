//! A route is built from encoded segments, never by formatting a path, so no name can reach another route.

use std::fmt::Display;

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::domain::failure::{Reason, Result};
use crate::domain::policy::Target;
use crate::ports::forgejo::{Phase, Request};

const API: &str = "/api/v1/";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Debug)]
pub struct Route {
    method: Method,
    path: String,
    query: String,
}

impl Route {
    pub fn api(fixed: &'static str) -> Self {
        let mut path = String::with_capacity(96);
        path.extend([API, fixed]);
        Self { method: Method::GET, path, query: String::new() }
    }

    /// Appends a fixed part, which may hold slashes.
    pub fn at(mut self, fixed: &'static str) -> Self {
        self.path.extend(["/", fixed]);
        self
    }

    /// Appends a name or a number as exactly one segment.
    pub fn segment(mut self, name: impl Display) -> Self {
        self.path.push('/');
        self.path.extend(utf8_percent_encode(&name.to_string(), RESERVED));
        self
    }

    /// Appends a file's path or a branch's name, on a route that takes the rest of the URL as one value.
    pub fn segments(self, path: &str) -> Self {
        path.split('/').fold(self, Self::segment)
    }

    pub fn query(mut self, name: &'static str, value: impl Display) -> Self {
        self.query.extend([if self.query.is_empty() { "?" } else { "&" }, name, "="]);
        self.query.extend(utf8_percent_encode(&value.to_string(), RESERVED));
        self
    }

    pub fn query_given(self, name: &'static str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.query(name, value),
            None => self,
        }
    }

    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    pub fn post(self) -> Self {
        self.with_method(Method::POST)
    }

    pub fn put(self) -> Self {
        self.with_method(Method::PUT)
    }

    pub fn patch(self) -> Self {
        self.with_method(Method::PATCH)
    }

    pub fn delete(self) -> Self {
        self.with_method(Method::DELETE)
    }

    pub fn method(&self) -> &Method {
        &self.method
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn target(&self) -> Target {
        let mut segments = self.path.strip_prefix(API).unwrap_or_default().split('/');
        match (segments.next(), segments.next(), segments.next()) {
            (Some("repos"), Some(owner), Some(name)) => {
                Target::Repo { owner: owner.into(), name: name.into() }
            }
            (Some("orgs"), Some(owner), _) => Target::Owner(owner.into()),
            _ => Target::Account,
        }
    }

    pub fn request(&self, phase: Phase) -> Result<Request> {
        // URL parsers resolve these even when they are percent-encoded.
        let escapes = self.path.split('/').skip(1).any(|segment| matches!(segment, "" | "." | ".."));
        Reason::ValidationFailed.unless(!escapes, || "A name that is empty, `.` or `..` cannot be used.")?;
        Ok(Request { phase, ..Request::new(self.method.clone(), [self.path.as_str(), &self.query].concat()) })
    }
}
