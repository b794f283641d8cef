//! Which web pages and which names may reach the server. Both checks stop a page in somebody's
//! browser from calling a server that only their machine or network can see.

use std::net::IpAddr;
use std::time::Duration;

use http::header::{HOST, ORIGIN, RETRY_AFTER};
use http::uri::Authority;
use http::{HeaderMap, Method};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::ListenerSettings;

const PREFLIGHT_CACHE: Duration = Duration::from_secs(600);

pub struct Access {
    origins: Vec<String>,
    hosts: Vec<Authority>,
    is_loopback: bool,
}

impl Access {
    pub fn new(settings: &ListenerSettings) -> Self {
        let is_loopback = settings.address().ip().to_canonical().is_loopback();
        Self { origins: settings.origins.clone(), hosts: settings.hosts.clone(), is_loopback }
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), &'static str> {
        if !headers.get_all(ORIGIN).iter().all(|origin| self.origins.iter().any(|allowed| allowed == origin))
        {
            return Err(
                "This Origin is not allowed. The operator can add it to VBCDX_FORGEJO_HTTP_ALLOWED_ORIGINS.",
            );
        }
        let takes_any_host = !self.is_loopback && self.hosts.is_empty();
        let mut hosts = headers.get_all(HOST).iter().map(|host| Authority::try_from(host.as_bytes()));
        if takes_any_host
            || matches!((hosts.next(), hosts.next()), (Some(Ok(host)), None) if self.takes(&host))
        {
            return Ok(());
        }
        Err("This Host is not allowed. The operator can add it to VBCDX_FORGEJO_HTTP_ALLOWED_HOSTS.")
    }

    /// `None` when no page may call, which spares every request the layer.
    pub fn cors(&self) -> Option<CorsLayer> {
        let origins = AllowOrigin::list(self.origins.iter().filter_map(|origin| origin.parse().ok()));
        let layer = CorsLayer::new()
            .allow_origin(origins)
            .allow_methods([Method::POST])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([RETRY_AFTER])
            .max_age(PREFLIGHT_CACHE);
        (!self.origins.is_empty()).then_some(layer)
    }

    fn takes(&self, host: &Authority) -> bool {
        let name = host.host();
        let names_loopback = name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let is_listed = self.hosts.iter().any(|allowed| {
            allowed.host().eq_ignore_ascii_case(name)
                && allowed.port_u16().is_none_or(|port| host.port_u16() == Some(port))
        });
        is_listed || (self.is_loopback && names_loopback)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn takes(bind: &str, allowed: &[&'static str], host: &str) -> bool {
        let hosts = allowed.iter().copied().map(Authority::from_static).collect();
        let access = Access::new(&ListenerSettings { host: bind.parse().ok(), hosts, ..Default::default() });
        access.check(&[(HOST, host.parse().unwrap())].into_iter().collect()).is_ok()
    }

    #[test]
    fn a_loopback_bind_takes_loopback_names_and_those_listed() {
        for host in ["localhost:8080", "LOCALHOST", "127.0.0.1:1", "[::1]:8080", "mcp.example:9"] {
            assert!(takes("127.0.0.1", &["mcp.example"], host), "{host}");
        }
        for host in ["other.example", "localhost.other.example", "127.0.0.1.other.example", ""] {
            assert!(!takes("127.0.0.1", &["mcp.example"], host), "{host}");
        }
    }

    #[test]
    fn another_bind_takes_any_host_until_some_are_listed() {
        assert!(takes("0.0.0.0", &[], "other.example"));
        assert!(takes("0.0.0.0", &["mcp.example:8443"], "MCP.example:8443"));
        assert!(!takes("0.0.0.0", &["mcp.example:8443"], "mcp.example:9"));
        assert!(!takes("0.0.0.0", &["mcp.example:8443"], "other.example:8443"));
    }
}
