//! Plays an MCP host: starts the built binary and talks JSON-RPC to it, a line at a time.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::answer::Answer;

/// Only ends a test that would otherwise hang.
const PATIENCE: Duration = Duration::from_secs(90);

/// The built binary, with these settings (named without their prefix) and none from outside.
pub fn binary(
    arguments: &[&str],
    settings: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Command {
    let mut command = Command::new(super::program());
    command.args(arguments).env_clear().env("PATH", std::env::var_os("PATH").unwrap()).kill_on_drop(true);
    for (name, value) in settings {
        command.env(format!("VBCDX_FORGEJO_{}", name.as_ref()), value.as_ref());
    }
    command
}

/// A 0700 folder reached through no symlink, as a credential file needs.
pub fn private_folder() -> TempDir {
    let parent = std::env::temp_dir().canonicalize().unwrap();
    tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(parent).unwrap()
}

/// Writes a new 0600 file in the folder, and gives its path.
pub fn write_private(folder: &Path, content: impl AsRef<[u8]>) -> String {
    let (mut file, path) = NamedTempFile::new_in(folder).unwrap().keep().unwrap();
    file.write_all(content.as_ref()).unwrap();
    path.display().to_string()
}

pub struct Host {
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: Lines<BufReader<ChildStdout>>,
    stderr: NamedTempFile,
    last_id: u64,
}

impl Host {
    pub fn start(mut command: Command) -> Self {
        let stderr = NamedTempFile::new().unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.reopen().unwrap());
        let mut child = command.spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { stdin: child.stdin.take(), stdout, stderr, child, last_id: 0 }
    }

    /// Started, and past the handshake.
    pub async fn ready(command: Command) -> Self {
        let mut host = Self::start(command);
        host.initialize("2025-11-25").await;
        host
    }

    /// The handshake of the revisions before 2026-07-28. Gives the server's `result`.
    pub async fn initialize(&mut self, revision: &str) -> Value {
        let client = json!({"name": "suite", "version": "1"});
        let hello = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client});
        let mut reply = self.request("initialize", hello).await;
        self.notify("notifications/initialized", json!({})).await;
        reply["result"].take()
    }

    pub async fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let reply = self.request("tools/call", json!({"name": tool, "arguments": arguments})).await;
        Answer::from_mcp(tool, reply.get("result").unwrap_or_else(|| panic!("{tool} gave {reply}")))
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params).await;
        self.reply_to(id).await
    }

    /// Sends a request without waiting, and gives its id.
    pub async fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.send_line(&request.to_string()).await;
        self.last_id
    }

    /// Skips other messages until this request's reply comes.
    pub async fn reply_to(&mut self, id: u64) -> Value {
        while let Some(message) = self.next().await {
            if message["id"] == id {
                return message;
            }
        }
        panic!("the server ended without a reply; its log:\n{}", self.log());
    }

    pub async fn notify(&mut self, method: &str, params: Value) {
        self.send_line(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string()).await;
    }

    pub async fn send_line(&mut self, line: &str) {
        self.send(format!("{line}\n").as_bytes()).await;
    }

    pub async fn send(&mut self, bytes: &[u8]) {
        self.stdin.as_mut().unwrap().write_all(bytes).await.unwrap();
    }

    /// The next message, or `None` once stdout has closed. Anything else on stdout fails the test.
    pub async fn next(&mut self) -> Option<Value> {
        let line =
            timeout(PATIENCE, self.stdout.next_line()).await.expect("the server is silent").unwrap()?;
        let message: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        assert_eq!(message["jsonrpc"], "2.0", "not JSON-RPC: {line}");
        Some(message)
    }

    pub fn close_input(&mut self) {
        self.stdin = None;
    }

    pub fn id(&self) -> u32 {
        self.child.id().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id().cast_signed()), signal).unwrap();
    }

    pub async fn exit(&mut self) -> ExitStatus {
        timeout(PATIENCE, self.child.wait()).await.expect("the server did not exit").unwrap()
    }

    /// The most bytes that the process has had resident. Needs Linux.
    pub fn peak_memory(&self) -> u64 {
        self.memory("VmHWM:")
    }

    /// A line of `/proc/PID/status`, in bytes.
    pub fn memory(&self, line: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let kibibytes = status.split_once(line).unwrap().1.split_whitespace().next().unwrap();
        kibibytes.parse::<u64>().unwrap() * 1024
    }

    /// What the server has written to stderr.
    pub fn log(&self) -> String {
        fs::read_to_string(self.stderr.path()).unwrap()
    }
}
