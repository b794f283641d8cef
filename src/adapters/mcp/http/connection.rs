//! One client's connection, with a bound on every wait.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use futures_util::TryFutureExt;
use http_body_util::BodyExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;

use super::head_timer::HeadTimer;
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

    /// Answers requests until the connection ends.
    async fn exchange<Stream>(
        &self,
        stream: &mut Stream,
        client: SocketAddr,
        stop: &CancellationToken,
    ) -> Result<(), TooSlow>
    where
        Stream: AsyncRead + AsyncWrite + Unpin,
    {
        let head = HeadTimer::start(self.read_timeout);
        let router = TowerToHyperService::new(self.router.clone());
        let service = service_fn(|mut request| {
            let answering = head.head_arrived();
            Sender::attach(&mut request, client);
            // A streamed reply goes on after the router has returned, so its body holds the guard.
            let holding = move |error| {
                let _until_the_body_ends = &answering;
                error
            };
            router.call(request).map_ok(|response| response.map(|body| body.map_err(holding)))
        });
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(self.idle_timeout)
            .max_buf_size(MAX_BUFFER_BYTES);
        let stream = InspectReader::new(stream, |bytes| head.heard(bytes));
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            biased;
            _ = &mut connection => return Ok(()),
            () = head.overdue() => return Err(TooSlow),
            () = stop.cancelled() => {}
        }
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
        Ok(())
    }
}

struct TooSlow;
