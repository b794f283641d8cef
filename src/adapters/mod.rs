//! Everything that touches the outside world, each behind a port.

pub mod fake;
