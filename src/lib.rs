//! An MCP server for Forgejo. `docs/architecture.md` is the map.

pub mod adapters;
pub mod app;
pub mod domain;
pub mod ports;
