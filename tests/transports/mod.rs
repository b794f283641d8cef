//! The built binary, as hosts and shells use it.

mod cli;
mod credential_file;
mod settings;
mod stdio;
