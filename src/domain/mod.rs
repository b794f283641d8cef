//! The tools, the write policy and the classification of outcomes. Pure: all I/O is behind a port.

pub mod arguments;
pub mod catalog;
pub mod checks;
pub mod config;
pub mod engine;
pub mod envelope;
pub mod failure;
pub mod forgejo;
pub mod git;
pub mod logs;
pub mod page;
pub mod policy;
pub mod prompts;
pub mod protection;
pub mod resources;
pub mod schema;
pub mod text;
pub mod tool;
pub mod tools;
pub mod watches;
