//! The Model Context Protocol. Only this adapter knows the SDK.

mod caller;
mod drain;
mod handler;
pub mod http;
pub mod outline;
mod prompts;
mod resources;
pub mod stdio;

pub use stdio::Stdio;
