//! What we know of Forgejo: its routes, the shapes of its replies, its dialects and its refusals.

pub mod actions;
mod ascii_json;
pub mod contents;
pub mod diff;
mod listing;
pub mod model;
mod refusal;
mod route;
mod routes;
mod server;
pub mod web;

pub use ascii_json::ascii_json;
pub use listing::{Listing, or_default};
pub use refusal::{explain, explain_status};
pub use route::{Access, GIT, Route};
pub use server::{Flavor, Server};
