//! Everything that touches the outside world, each behind a port.

pub mod assignments;
pub mod cli;
pub mod clock;
pub mod credentials;
pub mod fake;
pub mod forgejo;
pub mod git;
pub mod mcp;
pub mod secret_file;
pub mod signals;
pub mod store;
pub mod tls;
pub mod webhook;
