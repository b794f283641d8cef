//! The way to a real Forgejo instance.

pub mod http;
pub mod throttle;
pub mod web_session;
