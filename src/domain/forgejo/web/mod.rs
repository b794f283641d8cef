//! Forgejo's web interface, for what has no REST route.

mod replies;

pub use replies::{explain, is_accepted_form, is_refused_form, password_needed, unrecognised};
