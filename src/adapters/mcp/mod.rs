//! The Model Context Protocol. Only this adapter knows the SDK.

mod caller;
mod drain;
mod handler;
pub mod http;
mod prompts;
mod resources;
mod stdio;

pub use stdio::Stdio;

/// The largest message that either transport takes.
const MAX_MESSAGE_BYTES: usize = 4 * 1024 * 1024;
