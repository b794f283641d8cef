//! What the `ci` toolset costs an `mcp` process with default settings: `benches/run ci`.
//! The server is a stand-in on loopback with fixed answers. Reads `/proc`, so it needs Linux.

#[path = "../tests/support/program.rs"]
mod program;
mod usage;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use axum::response::IntoResponse;
use bytes::Bytes;
use http::Uri;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::TcpListener;
use tokio::process::{Child, ChildStdout, Command};
use usage::{Result, peak_bytes, processor_ticks};

const WATCHES: usize = 1000;
const MEASURED: Duration = Duration::from_secs(120);
const STAMP: &str = "2027-01-31T09:00:00.0000000Z";
const ERROR: &str = "cannot find value `tank` in this scope";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    println!("| Log | Text | JSON | Time | CPU | Peak memory |\n|---|---|---|---|---|---|");
    println!("| 100 KB | {} |", explain(log(100_000, 0)).await?);
    println!("| 50 MB, with one line of 11 MB | {} |", explain(log(39_000_000, 11_000_000)).await?);

    println!(
        "\n| {WATCHES} open watches | Requests a second | CPU, of one core | Peak memory |\n|---|---|---|---|"
    );
    let (apart, together) = tokio::try_join!(watch(WATCHES), watch(1))?;
    println!("| Each on its own commit | {apart} |\n| All on one commit | {together} |");
    Ok(())
}

/// Coloured build output, with the error in the middle or 2,000 lines from the end.
fn log(bytes: usize, long_line: usize) -> Bytes {
    let line = format!("{STAMP} \x1b[1m\x1b[32m   Compiling\x1b[0m a-dependency-of-rocket v0.14.2\n");
    let lines = bytes / line.len();
    let after = (lines / 2).min(2000);
    let long = format!("{STAMP} {}\n", "x".repeat(long_line));
    let error = format!("{STAMP} \x1b[31merror[E0425]\x1b[0m: {ERROR}\n{STAMP}  --> src/fuel.rs:4:5\n");
    [long, line.repeat(lines - after), error, line.repeat(after)].concat().into()
}

async fn explain(log: Bytes) -> Result<String> {
    let mut client = Client::start(log).await?;
    let began = Instant::now();
    let result = client.call("get_ci_failures", json!({"run_id": 1})).await?;
    let text = result.pointer("/content/0/text").and_then(Value::as_str).filter(|text| text.contains(ERROR));
    Ok(format!(
        "{} bytes | {} bytes | {:.2} s | {:.2} s | {:.1} MB",
        text.ok_or_else(|| format!("the error is not in {result}"))?.len(),
        result.get("structuredContent").ok_or("no envelope")?.to_string().len(),
        began.elapsed().as_secs_f64(),
        processor_ticks(client.process)? / 100.0,
        peak_bytes(client.process)? / 1e6,
    ))
}

async fn watch(commits: usize) -> Result<String> {
    let mut client = Client::start(Bytes::new()).await?;
    for number in 0..WATCHES {
        client.call("watch_start", json!({"ref": format!("{:040x}", number % commits)})).await?;
    }
    let (requests, ticks) = (client.requests.load(Ordering::Relaxed), processor_ticks(client.process)?);
    tokio::time::sleep(MEASURED).await;
    Ok(format!(
        "{:.1} | {:.2}% | {:.1} MB",
        (client.requests.load(Ordering::Relaxed) - requests) as f64 / MEASURED.as_secs_f64(),
        (processor_ticks(client.process)? - ticks) / MEASURED.as_secs_f64(),
        peak_bytes(client.process)? / 1e6,
    ))
}

/// Run 1 has one failed job with this log, and every commit has three checks that never end.
fn answer(uri: &Uri, log: &Bytes) -> axum::response::Response {
    let pending = |id| json!({"id": id, "context": format!("ci / job {id} (push)"), "status": "pending"});
    let body = match uri.path().rsplit('/').next().unwrap_or_default() {
        "logs" => return log.clone().into_response(),
        "version" => json!({"version": "16.0.0+gitea-1.22.0"}),
        "user" => json!({"id": 1, "login": "alice"}),
        "1" => json!({"id": 1, "index_in_repo": 1, "status": "failure", "commit_sha": "a".repeat(40)}),
        "jobs" => json!([{"id": 1, "name": "test", "status": "failure"}]),
        "status" => json!({"statuses": [pending(1), pending(2), pending(3)], "total_count": 3}),
        sha => json!({"sha": sha}),
    };
    body.to_string().into_response()
}

struct Client {
    child: Child,
    process: u32,
    replies: Lines<BufReader<ChildStdout>>,
    requests: Arc<AtomicUsize>,
    _folder: TempDir,
}

impl Client {
    async fn start(log: Bytes) -> Result<Self> {
        let (listener, requests) = (TcpListener::bind("127.0.0.1:0").await?, Arc::new(AtomicUsize::new(0)));
        let (url, counter) = (format!("http://{}", listener.local_addr()?), Arc::clone(&requests));
        let counted = move |uri: Uri| async move {
            counter.fetch_add(1, Ordering::Relaxed);
            answer(&uri, &log)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(counted)).into_future());

        let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?;
        let credential = folder.path().join("alice");
        fs::write(&credential, "VBCDX_AGENTS_USER=alice\nVBCDX_AGENTS_TOKEN=not-a-real-token\n")?;
        fs::set_permissions(&credential, Permissions::from_mode(0o600))?;
        let settings =
            [("URL", url.as_str()), ("TOOLSETS", "ci"), ("TIMEOUT_MS", "120000"), ("LOG_LEVEL", "error")];
        let mut child = Command::new(program::program())
            .env_clear()
            .envs(settings.map(|(name, value)| (format!("VBCDX_FORGEJO_{name}"), value)))
            .envs([("VBCDX_FORGEJO_CREDENTIAL_FILE", credential.as_path()), ("HOME", folder.path())])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let replies = BufReader::new(child.stdout.take().ok_or("no output")?).lines();
        let process = child.id().ok_or("the server ended")?;
        let mut client = Self { child, process, replies, requests, _folder: folder };
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
        client.request("initialize", hello).await?;
        Ok(client)
    }

    async fn call(&mut self, tool: &str, mut arguments: Value) -> Result<Value> {
        let repo = [("owner".into(), json!("acme")), ("repo".into(), json!("rocket"))];
        arguments.as_object_mut().ok_or("no arguments")?.extend(repo);
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments})).await?;
        result.pointer("/structuredContent/data").ok_or_else(|| format!("{tool} gave {result}"))?;
        Ok(result)
    }

    async fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        let line = format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.child.stdin.as_mut().ok_or("no input")?.write_all(line.as_bytes()).await?;
        let reply: Value = serde_json::from_str(&self.replies.next_line().await?.ok_or("the server ended")?)?;
        Ok(reply.get("result").ok_or_else(|| reply.to_string())?.clone())
    }
}
