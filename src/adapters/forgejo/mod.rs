//! The way to a real Forgejo instance.

pub mod http;
mod pool;
pub mod throttle;
pub mod web_session;
