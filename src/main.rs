use std::process::ExitCode;

/// A call makes hundreds of small allocations, which took a sixth of its time with the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    vbcdx_forgejo::app::run(std::env::args_os()).into()
}
