//! A route is built from encoded segments, never by formatting a path, so no name can reach another route.

use std::fmt::Display;

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::domain::arguments::Login;
use crate::domain::failure::{Reason, Result};
use crate::domain::policy::Target;
use crate::ports::forgejo::{Phase, Request, SIGN_IN};

const API: &str = "/api/v1/";
/// Stands where a method would, when the operation is a git command.
pub const GIT: &str = "git";
const ACCOUNT_PAGE: &str = "/user/settings";
/// On the web, these first segments are Forgejo's own and never an owner.
const NOT_OWNERS: &[&str] = &["-", "api", "login", "org", "user", "v2"];
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Debug)]
pub struct Route {
    method: Method,
    path: String,
    query: String,
    access: Access,
}

/// Which part of the call's credential a route is sent with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Rest,
    /// The password, if there is one.
    Web,
    Anonymous,
}

impl Route {
    pub fn api(fixed: &'static str) -> Self {
        let mut path = String::with_capacity(96);
        path.extend([API, fixed]);
        Self { method: Method::GET, path, query: String::new(), access: Access::Rest }
    }

    /// Only names a git command in the envelope. It has no leading slash, so it can never be sent.
    pub fn git(command: &'static str) -> Self {
        Self { method: GIT.parse().unwrap_or_default(), path: command.into(), ..Self::api("") }
    }

    pub fn is_git(&self) -> bool {
        self.method == GIT
    }

    /// An owner's part of the web interface, for what has no REST route.
    pub fn web(owner: &Login) -> Self {
        Self::page(String::new()).segment(owner)
    }

    /// A page that only a signed-in user is shown.
    pub fn account_page() -> Self {
        Self::page(ACCOUNT_PAGE.into())
    }

    /// Succeeds once the call's password is known to sign in.
    pub fn session() -> Self {
        Self::page(SIGN_IN.into())
    }

    fn page(path: String) -> Self {
        Self { method: Method::GET, path, query: String::new(), access: Access::Web }
    }

    /// For what is public, when the credential is known not to work.
    pub fn anonymous(self) -> Self {
        Self { access: Access::Anonymous, ..self }
    }

    pub fn access(&self) -> Access {
        self.access
    }

    pub fn is_web(&self) -> bool {
        self.access == Access::Web || !(self.path.starts_with(API) || self.is_git())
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

    /// Appends a ref on a route where a final `.diff` or `.patch` would ask for that format of another ref.
    pub fn revision(self, name: &str) -> Self {
        match name.rsplit_once('.') {
            Some((stem, ending @ ("diff" | "patch"))) => {
                let mut route = self.segment(stem);
                route.path.extend(["%2E", ending]);
                route
            }
            _ => self.segment(name),
        }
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
        if self.is_git() {
            return Target::Deferred;
        }
        if self.is_web() {
            let mut segments = self.path.split('/').skip(1).map(str::to_owned);
            return match (segments.next(), segments.next()) {
                (Some(owner), Some(name)) if name != "-" => Target::Repo { owner, name },
                (owner, _) => owner.map_or(Target::Account, Target::Owner),
            };
        }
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
        let first = self.path.split('/').nth(1).unwrap_or_default();
        let is_taken =
            self.is_web() && ![ACCOUNT_PAGE, SIGN_IN].contains(&&*self.path) && NOT_OWNERS.contains(&first);
        Reason::ValidationFailed.unless(!is_taken, || "`owner` is a name that Forgejo reserves.")?;
        Ok(Request { phase, ..Request::new(self.method.clone(), [self.path.as_str(), &self.query].concat()) })
    }
}
