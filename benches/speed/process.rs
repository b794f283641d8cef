//! A server under measurement. Figures come from `/proc`, so they need Linux.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

/// Processor time, user and system, of a process's threads and of the programs that it has run.
pub fn cpu_of(process: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap();
    let nanoseconds = threads.filter_map(|thread| {
        fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?.split(' ').next()?.parse::<u64>().ok()
    });
    // Children are counted in hundredths of a second.
    let ticks: u64 = stat(process)[13..15].iter().map(|ticks| ticks.parse::<u64>().unwrap()).sum();
    Duration::from_nanos(nanoseconds.sum()) + Duration::from_millis(ticks * 10)
}

/// The fields after the name, from the state on.
fn stat(process: u32) -> Vec<String> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    stat.rsplit_once(") ").unwrap().1.split(' ').map(str::to_owned).collect()
}

/// Runs a command to its end, and gives its output and its processor time.
pub fn run(command: &mut Command) -> (String, Duration) {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let output = std::io::read_to_string(child.stdout.take().unwrap()).unwrap();
    while stat(child.id())[0] != "Z" {
        std::thread::yield_now();
    }
    let cpu = cpu_of(child.id());
    child.wait().unwrap();
    (output, cpu)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// An MCP server on stdio, driven with as little work as possible.
pub struct StdioServer {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
    sent: u64,
}

impl StdioServer {
    pub fn start(command: &mut Command) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let output = BufReader::with_capacity(1 << 18, output);
        let mut server = Self { child, input, output, line: Vec::new(), sent: 0 };
        let client = json!({"name": "bench", "version": "1"});
        server.ask(
            "initialize",
            &json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        );
        server.input.write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n").unwrap();
        server
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn ask(&mut self, method: &str, params: &Value) -> Value {
        self.send(method, &params.to_string());
        serde_json::from_slice::<Value>(self.receive()).unwrap()["result"].take()
    }

    pub fn send(&mut self, method: &str, params: &str) {
        self.sent += 1;
        let line = format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":{},\"method\":\"{method}\",\"params\":{params}}}\n",
            self.sent
        );
        self.input.write_all(line.as_bytes()).unwrap();
    }

    pub fn receive(&mut self) -> &[u8] {
        self.line.clear();
        assert!(self.output.read_until(b'\n', &mut self.line).unwrap() > 0, "the server ended");
        &self.line
    }
}

impl Drop for StdioServer {
    /// Stops it as a host would, so that it can write its trace or profile.
    fn drop(&mut self) {
        let _ = kill(Pid::from_raw(self.id().cast_signed()), Signal::SIGTERM);
        let _ = self.child.wait();
    }
}
