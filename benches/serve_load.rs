//! Calls per second, latency, processor time and memory of `serve --demo` on loopback, with tracing
//! off and on: `benches/run serve`. Reads `/proc`, so it needs Linux.

#[path = "../tests/support/program.rs"]
mod program;
mod usage;

use std::process::Stdio;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::task::JoinSet;
use usage::{Result, peak_bytes, processor_ticks};

const CALL: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_issue","arguments":{"owner":"acme","repo":"rocket","index":1}}}"#;
const WARM_UP: Duration = Duration::from_secs(1);
const MEASURED: Duration = Duration::from_secs(5);
/// `/proc` counts processor time in hundredths of a second.
const MICROS_PER_TICK: f64 = 10_000.0;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let collector = start_collector().await?;
    println!("| Tracing | Connections | Calls a second | p50 | p99 | Server CPU a call | Peak memory |");
    println!("|---|---|---|---|---|---|---|");
    for (tracing, endpoint) in [("off", ""), ("on", collector.as_str())] {
        for connections in [1, 64, 512] {
            println!("| {tracing} | {connections} | {} |", measure(connections, endpoint).await?);
        }
    }
    Ok(())
}

/// Takes every export and keeps none.
async fn start_collector() -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(async |_: Bytes| ())).into_future());
    Ok(url)
}

async fn measure(connections: usize, collector: &str) -> Result<String> {
    let mut server = Command::new(program::program())
        .args(["serve", "--demo"])
        .env_clear()
        .envs([("VBCDX_FORGEJO_HTTP_PORT", "0"), ("OTEL_EXPORTER_OTLP_ENDPOINT", collector)])
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let process = server.id().ok_or("the server ended")?;
    let mut log = BufReader::new(server.stderr.take().ok_or("no log")?).lines();
    let address = loop {
        let line = log.next_line().await?.ok_or("the server did not start")?;
        if let Some((_, url)) = line.split_once("listening on http://") {
            break url.trim_end_matches("/mcp").to_owned();
        }
    };

    let from = Instant::now() + WARM_UP;
    let clients: JoinSet<_> = (0..connections).map(|_| keep_calling(address.clone(), from)).collect();
    tokio::time::sleep_until(from.into()).await;
    let ticks_before = processor_ticks(process)?;
    let mut latencies = clients.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.concat();
    let ticks = processor_ticks(process)? - ticks_before;

    latencies.sort();
    let calls = latencies.len() as f64;
    let millis =
        |percent: usize| latencies.get(latencies.len() * percent / 100).map(|time| time.as_secs_f64() * 1e3);
    Ok(format!(
        "{:.0} | {:.2} ms | {:.2} ms | {:.0} µs | {:.1} MB",
        calls / MEASURED.as_secs_f64(),
        millis(50).ok_or("no call was made")?,
        millis(99).ok_or("no call was made")?,
        ticks * MICROS_PER_TICK / calls,
        peak_bytes(process)? / 1e6,
    ))
}

/// One call at a time on one connection. Plain HTTP by hand, to leave the processors to the server.
async fn keep_calling(address: String, from: Instant) -> Result<Vec<Duration>> {
    let request = format!(
        "POST /mcp HTTP/1.1\r\nhost: {address}\r\ncontent-type: application/json\r\nmcp-protocol-version: 2025-11-25\r\n\
         accept: application/json, text/event-stream\r\ncontent-length: {}\r\n\r\n{CALL}",
        CALL.len()
    );
    let mut socket = BufReader::new(TcpStream::connect(address).await?);
    let (mut latencies, mut line, mut body) = (Vec::new(), String::new(), Vec::new());
    while Instant::now() < from + MEASURED {
        let sent = Instant::now();
        socket.write_all(request.as_bytes()).await?;
        body.clear();
        while socket.read_line(&mut line).await? > "\r\n".len() {
            if let Some(length) = line.strip_prefix("content-length: ") {
                body.resize(length.trim().parse()?, 0);
            }
            line.clear();
        }
        line.clear();
        socket.read_exact(&mut body).await?;
        if memchr::memmem::find(&body, br#""outcome":"ok""#).is_none() {
            return Err(format!("a call failed: {}", String::from_utf8_lossy(&body)).into());
        }
        if sent >= from {
            latencies.push(sent.elapsed());
        }
    }
    Ok(latencies)
}
