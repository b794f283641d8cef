use std::process::ExitCode;

use mimalloc::{MiMalloc, option_set, sys};

/// The system's takes a sixth of a small call, and far more once two threads free each other's memory.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

fn main() -> ExitCode {
    // By default it would keep the memory of a burst of calls, though the server is mostly idle.
    option_set(sys::mi_option_purge_delay, 10);
    option_set(sys::mi_option_arena_purge_mult, 1);
    vbcdx_forgejo::app::run(std::env::args_os()).into()
}
