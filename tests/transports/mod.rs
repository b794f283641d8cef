//! The built binary, as hosts and shells use it.

mod cli;
mod credential_file;
mod first_run;
mod resources;
mod settings;
mod stdio;
