//! What is shipped. The tests that need Node and the real hosts are run by `.ci/run hosts`.

mod declarations;
mod hosts;
mod launcher;

use std::process::Output;

use tokio::process::Command;

use crate::support::sources::project_path;

/// Packs the plugin around the binary under test, in the folder, and gives the package's path.
async fn pack(folder: &std::path::Path) -> String {
    let platform = succeed(Command::new("node").args(["-p", "process.platform + '-' + process.arch"])).await;
    let program = format!("{}={}", platform.trim(), crate::support::program());
    let mut build = Command::new(project_path("packaging/build-plugin"));
    succeed(build.arg(program).env("CARGO_TARGET_DIR", folder).env("HOME", folder)).await.trim().to_owned()
}

async fn finish(command: &mut Command) -> Output {
    let output = command.stdin(std::process::Stdio::null()).kill_on_drop(true).output();
    tokio::time::timeout(std::time::Duration::from_secs(300), output)
        .await
        .expect("the command hangs")
        .unwrap()
}

/// Runs a command that must succeed, and gives its standard output.
async fn succeed(command: &mut Command) -> String {
    let output = finish(command).await;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{:?} failed:\n{stdout}\n{stderr}", command.as_std().get_program());
    stdout.into_owned()
}
