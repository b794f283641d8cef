//! Direct TLS.

use std::fs;

use rustls::pki_types::CertificateDer;
use tempfile::TempDir;

use super::*;
use crate::support::server::{answer, client};

struct Files {
    certificate: String,
    key: String,
    _folder: TempDir,
}

impl Files {
    fn new() -> Self {
        let folder = host::private_folder();
        let path = |name: &str| folder.path().join(name).display().to_string();
        Self { certificate: path("certificate.pem"), key: path("key.pem"), _folder: folder }
    }

    /// Writes a new self-signed pair, and gives its certificate.
    fn issue(&self, name: &str) -> CertificateDer<'static> {
        let issued = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        fs::write(&self.certificate, issued.cert.pem()).unwrap();
        fs::write(&self.key, issued.signing_key.serialize_pem()).unwrap();
        issued.cert.der().clone()
    }

    fn settings(&self) -> [(&str, &str); 2] {
        [("TLS_CERT", &self.certificate), ("TLS_KEY", &self.key)]
    }

    async fn healthcheck(&self, server: &Server) -> Option<i32> {
        let settings = self.settings().into_iter().chain([("HTTP_PORT", server.port())]);
        binary(&["healthcheck"], settings).output().await.unwrap().status.code()
    }
}

#[tokio::test]
async fn calls_go_over_tls_and_a_renewed_certificate_needs_no_restart() {
    let files = Files::new();
    let first = files.issue("127.0.0.1");
    let mut server = demo(&files.settings()).await;
    assert!(server.base.starts_with("https://") && !server.process.log().contains("TLS proxy"));
    server.client = client(&[first]);
    answer(server.call("whoami", json!({}))).await.is(json!({"outcome": "ok"}));

    let renewed = [files.issue("127.0.0.1")];
    server.client = client(&renewed);
    answer(server.call("whoami", json!({}))).await.is(json!({"outcome": "ok"}));

    fs::write(&files.key, "half written").unwrap();
    server.client = client(&renewed);
    answer(server.call("whoami", json!({}))).await.is(json!({"outcome": "ok"}));
    logged(&server, "keeping the previous TLS certificate").await;
}

#[tokio::test]
async fn healthcheck_trusts_the_configured_certificate_and_no_other() {
    let (own, other) = (Files::new(), Files::new());
    own.issue("mcp.example");
    other.issue("mcp.example");
    let server = demo(&own.settings()).await;
    assert_eq!(own.healthcheck(&server).await, Some(0));
    assert_eq!(other.healthcheck(&server).await, Some(1));
}

#[tokio::test]
async fn a_key_of_another_certificate_stops_the_start() {
    let (own, other) = (Files::new(), Files::new());
    own.issue("mcp.example");
    other.issue("mcp.example");
    let settings = [("TLS_CERT", &own.certificate), ("TLS_KEY", &other.key)];
    let mut process = host::Host::start(binary(&["serve", "--demo"], settings));
    assert_eq!(process.exit().await.code(), Some(1));
    assert!(process.log().contains("the key does not go with the certificate"), "{}", process.log());
}

#[tokio::test]
async fn without_a_certificate_it_says_that_it_expects_a_proxy() {
    assert!(demo(&[]).await.process.log().contains("expects a TLS proxy"));
}
