//! One client's connection, with a bound on every wait.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::routes::Sender;

/// Caps a request's headers, and each connection's buffers.
const MAX_BUFFER_BYTES: usize = 64 * 1024;
const LINGER: Duration = Duration::from_secs(2);
const TOO_SLOW: &[u8] = b"HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

pub struct Connections {
    pub router: Router,
    pub tls: Option<TlsAcceptor>,
    pub read_timeout: Duration,
    pub idle_timeout: Duration,
}

impl Connections {
    pub async fn serve(self: Arc<Self>, stream: TcpStream, client: SocketAddr, stop: CancellationToken) {
        // Without it, each event of a streamed reply waits for the client's delayed acknowledgement.
        let _ = stream.set_nodelay(true);
        // A client that takes no more of its reply is as good as idle.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(self.idle_timeout));
        let Some(tls) = &self.tls else { return self.converse(stream, client, stop).await };
        let secured = async {
            match stop.run_until_cancelled(timeout(self.read_timeout, tls.accept(stream))).await {
                Some(Ok(Ok(stream))) => self.converse(stream, client, stop).await,
                _ => tracing::debug!(%client, "no TLS handshake was completed"),
            }
        };
        // Boxed, so that a plain connection does not carry the room for TLS.
        Box::pin(secured).await;
    }

    async fn converse<Stream>(&self, mut stream: Stream, client: SocketAddr, stop: CancellationToken)
    where
        Stream: AsyncRead + AsyncWrite + Unpin,
    {
        if self.exchange(&mut stream, client, &stop).await.is_err() {
            tracing::debug!(%client, "a request's headers did not arrive in time");
            let _ = timeout(LINGER, stream.write_all(TOO_SLOW)).await;
        }
        // Closing over unread input resets the connection, and the client would never see a refusal.
        let linger = async {
            stream.shutdown().await?;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        };
        stop.run_until_cancelled(timeout(LINGER, linger)).await;
    }

    /// Answers requests until the connection ends. hyper's one timer runs from the end of a reply to
    /// the end of the next headers, so it bounds idle time; a new connection gets the shorter read time.
    async fn exchange<Stream>(
        &self,
        stream: &mut Stream,
        client: SocketAddr,
        stop: &CancellationToken,
    ) -> Result<(), TooSlow>
    where
        Stream: AsyncRead + AsyncWrite + Unpin,
    {
        let has_spoken = AtomicBool::new(false);
        let router = TowerToHyperService::new(self.router.clone());
        let service = service_fn(|mut request| {
            has_spoken.store(true, Ordering::Relaxed);
            Sender::attach(&mut request, client);
            router.call(request)
        });
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(self.idle_timeout)
            .max_buf_size(MAX_BUFFER_BYTES);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        let silence = async {
            sleep(self.read_timeout).await;
            if has_spoken.load(Ordering::Relaxed) {
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            _ = &mut connection => return Ok(()),
            () = silence => return Err(TooSlow),
            () = stop.cancelled() => {}
        }
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
        Ok(())
    }
}

struct TooSlow;
