//! The program: its commands, its settings, and the wiring of adapters to the domain.

mod audit;
mod commands;
pub mod declarations;
mod env_file;
mod logging;
mod manifest;
mod overflow;
pub mod reference;
pub mod settings;
pub mod setup;
mod telemetry;
pub mod watching;
pub mod wiring;

pub use commands::run;
