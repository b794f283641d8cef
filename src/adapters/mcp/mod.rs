//! The Model Context Protocol. Only this adapter knows the SDK.

mod caller;
mod drain;
mod handler;
pub mod http;
mod outline;
mod prompts;
mod resources;
mod stdio;

pub use stdio::Stdio;
