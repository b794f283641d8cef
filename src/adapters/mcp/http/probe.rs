//! `healthcheck`, for an image that has no curl.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use super::ListenerSettings;
use crate::adapters::forgejo::http::classify;
use crate::adapters::tls;
use crate::ports::forgejo::SendError;

const PATIENCE: Duration = Duration::from_secs(3);

/// Asks the `serve` that these settings describe whether it is healthy.
pub async fn probe(settings: &ListenerSettings) -> io::Result<()> {
    let mut address = settings.address();
    match address.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    let url = settings.url(address, "/healthz");
    let unhealthy =
        |cause: &dyn std::fmt::Display| io::Error::other(format!("{url} is not healthy: {cause}"));
    let client = match &settings.identity {
        Some(identity) => identity.pinned_client().ok(),
        None => tls::http_client(&url, &[]),
    };
    let client = client.and_then(|client| client.no_proxy().timeout(PATIENCE).build().ok());
    match client.ok_or_else(|| unhealthy(&"no HTTP client could be made"))?.get(&url).send().await {
        Ok(reply) if reply.status().is_success() => Ok(()),
        Ok(reply) => Err(unhealthy(&reply.status())),
        Err(error) if error.is_timeout() => Err(unhealthy(&"it did not answer in time")),
        Err(error) => {
            let fault = match classify(&error) {
                SendError::NotSent(fault) | SendError::MaybeSent(fault) => fault.to_string(),
                other => other.to_string(),
            };
            Err(unhealthy(&fault))
        }
    }
}
