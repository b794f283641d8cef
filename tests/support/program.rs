//! The program under test or measurement.

/// `VBCDX_FORGEJO_BIN`, such as a release build, or else the one that was built with this code.
pub fn program() -> String {
    std::env::var("VBCDX_FORGEJO_BIN").unwrap_or_else(|_| env!("CARGO_BIN_EXE_vbcdx-forgejo").to_owned())
}
