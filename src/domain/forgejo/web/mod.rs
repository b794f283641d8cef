//! Forgejo's web interface, for what has no REST route.

pub mod markup;
mod replies;
mod routes;

pub use replies::{explain, is_accepted_form, is_refused_form, password_needed, unrecognised};
pub use routes::Board;
