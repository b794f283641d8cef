//! MCP on standard input and output.

pub mod lines;
mod streams;

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;
use std::{io, iter};

use async_trait::async_trait;
use futures_util::StreamExt;
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::yield_now;
use tokio_util::codec::FramedRead;
use tokio_util::sync::CancellationToken;

use self::lines::{Line, Lines};
use self::streams::{Input, Output, Streams};
use super::drain::Drain;
use super::handler::Handler;
use crate::adapters::signals;
use crate::ports::transport::{ToolService, Transport};

/// Hosts kill a server about five seconds after they close its input.
const GRACE: Duration = Duration::from_secs(3);

const BATCH_BYTES: usize = 32 * 1024;

pub struct Stdio;

#[async_trait]
impl Transport for Stdio {
    async fn serve(self: Box<Self>, service: Arc<dyn ToolService>) -> io::Result<u8> {
        let stop = signals::stop_requests()?;
        let Streams { input, output, modes: _restored_on_return } = Streams::open()?;
        let (outbox, queued) = unbounded_channel();
        let drain = Drain::default();
        let writer = tokio::spawn(write_all(queued, output, drain.clone(), stop.clone()));
        let wire = Wire { lines: FramedRead::new(input, Lines::default()), outbox, stop: stop.clone() };
        // No handshake is demanded: each request is answered in the revision that it shows.
        let session = rmcp::service::serve_directly(Handler::new(service, drain.clone()), wire, None);

        stop.cancelled().await;
        let delivered = async {
            let _ = session.waiting().await;
            let _ = writer.await;
        };
        drain.finish(GRACE, delivered).await;
        Ok(0)
    }
}

/// The only writer, so that no message is ever cut short or mixed with another.
async fn write_all(
    mut queued: UnboundedReceiver<ServerJsonRpcMessage>,
    mut output: Output,
    drain: Drain,
    stop: CancellationToken,
) -> io::Result<()> {
    let _stop_when_nobody_listens = stop.drop_guard();
    let mut lines = Vec::new();
    while let Some(message) = queued.recv().await {
        // Replies that are waiting, or about to be, share one system call.
        if !drain.is_idle() {
            yield_now().await;
        }
        lines.clear();
        for message in iter::once(message).chain(iter::from_fn(|| queued.try_recv().ok())) {
            // It escapes a long text several times faster than serde_json.
            sonic_rs::to_writer(&mut lines, &message).map_err(io::Error::other)?;
            lines.push(b'\n');
            if lines.len() > BATCH_BYTES {
                break;
            }
        }
        output.write_all(&lines).await?;
        output.flush().await?;
    }
    Ok(())
}

struct Wire {
    lines: FramedRead<Input, Lines>,
    outbox: UnboundedSender<ServerJsonRpcMessage>,
    stop: CancellationToken,
}

impl rmcp::transport::Transport<RoleServer> for Wire {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        ready(self.outbox.send(message).map_err(|_| io::ErrorKind::BrokenPipe.into()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(Some(Ok(line))) = self.stop.run_until_cancelled(self.lines.next()).await {
            match line {
                Line::Message(message) => return Some(*message),
                Line::Refused(error, id) => drop(self.outbox.send(ServerJsonRpcMessage::error(error, id))),
                Line::Blank => {}
            }
        }
        self.stop.cancel();
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
