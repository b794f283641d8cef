use std::process::ExitCode;

fn main() -> ExitCode {
    vbcdx_forgejo::app::run(std::env::args_os()).into()
}
