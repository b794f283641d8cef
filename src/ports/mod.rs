//! The traits that the domain talks through, and their plain data. Ports import nothing else of ours.

pub mod clock;
pub mod credentials;
pub mod forgejo;
pub mod git;
pub mod transport;
pub mod watch_store;
