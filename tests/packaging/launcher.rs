//! The npm package, installed from its file into an empty folder.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};

use nix::sys::signal::Signal;
use tokio::process::Command;

use super::{finish, pack, succeed};
use crate::support::host::{Host, private_folder};
use crate::support::*;

/// Gives the installed command and the folder of its native programs.
async fn install(home: &Path) -> (PathBuf, PathBuf) {
    let package = pack(home).await;
    let mut npm = Command::new("npm");
    succeed(
        npm.args(["install", "--global", "--offline", "--prefix"]).arg(home).arg(package).env("HOME", home),
    )
    .await;
    (home.join("bin/vbcdx-forgejo"), home.join("lib/node_modules/@vbcdx/forgejo-plugin/native"))
}

#[tokio::test]
#[ignore = "run by .ci/run hosts"]
async fn serves_mcp_and_passes_signals_and_statuses_through() {
    let home = private_folder();
    let (launcher, native) = install(home.path()).await;

    let mut command = Command::new(&launcher);
    command.args(["mcp", "--demo"]).kill_on_drop(true);
    let mut host = Host::ready(command).await;
    let close = json!({"owner": "acme", "repo": "rocket", "index": 1, "state": "closed"});
    host.call("update_issue", close).await.is(json!({"outcome": "ok", "verification": "confirmed"}));
    host.signal(Signal::SIGTERM);
    assert_eq!(host.exit().await.code(), Some(0));

    assert_eq!(finish(Command::new(&launcher).arg("--nonsense")).await.status.code(), Some(2));
    let program = native.read_dir().unwrap().next().unwrap().unwrap().path().join("vbcdx-forgejo");
    fs::write(program, "#!/bin/sh\nkill -TERM $$\n").unwrap();
    assert_eq!(finish(&mut Command::new(&launcher)).await.status.signal(), Some(Signal::SIGTERM as i32));
}

#[tokio::test]
#[ignore = "run by .ci/run hosts"]
async fn says_so_when_it_has_no_program_for_the_platform() {
    let home = private_folder();
    let (launcher, native) = install(home.path()).await;
    fs::rename(native.read_dir().unwrap().next().unwrap().unwrap().path(), native.join("aix-ppc64")).unwrap();

    let output = finish(&mut Command::new(launcher)).await;
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("has no program for") && said.contains("(it has: aix-ppc64)"), "{said}");
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
}
