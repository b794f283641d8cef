//! The certificate that `serve` shows.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, ServerConfig, SignatureScheme};

use super::{certificates, pem_fault, provider, sending_once};

/// A certificate and its key, read again when their files change, so a renewal needs no restart.
#[derive(Debug)]
pub struct Identity {
    files: [PathBuf; 2],
    loaded: Mutex<(Stamps, Arc<CertifiedKey>)>,
}

type Stamps = [Option<SystemTime>; 2];

impl Identity {
    pub fn load(certificate: &Path, key: &Path) -> Result<Arc<Self>, String> {
        let files = [certificate.to_owned(), key.to_owned()];
        Ok(Arc::new(Self { loaded: Mutex::new((stamps(&files), read(&files)?)), files }))
    }

    pub fn server_config(self: Arc<Self>) -> Result<ServerConfig, Error> {
        let builder =
            ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let mut config = builder.with_no_client_auth().with_cert_resolver(self);
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(config)
    }

    /// A client that trusts this very certificate, under any name: the local server is probed by
    /// an address that its certificate does not list.
    pub fn pinned_client(&self) -> Result<reqwest::ClientBuilder, Error> {
        let pin = Pin { own: self.current(), algorithms: provider().signature_verification_algorithms };
        let builder =
            ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        Ok(sending_once(
            builder.dangerous().with_custom_certificate_verifier(Arc::new(pin)).with_no_client_auth(),
        ))
    }

    fn current(&self) -> Arc<CertifiedKey> {
        let now = stamps(&self.files);
        let (seen, pair) = &mut *self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if *seen != now {
            *seen = now;
            // Halfway through a renewal the two files do not match, and the old pair must go on.
            match read(&self.files) {
                Ok(renewed) => *pair = renewed,
                Err(fault) => tracing::warn!("keeping the previous TLS certificate: {fault}"),
            }
        }
        Arc::clone(pair)
    }
}

impl ResolvesServerCert for Identity {
    fn resolve(&self, _hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current())
    }
}

fn stamps(files: &[PathBuf; 2]) -> Stamps {
    files.each_ref().map(|file| fs::metadata(file).and_then(|metadata| metadata.modified()).ok())
}

fn read([certificate, key]: &[PathBuf; 2]) -> Result<Arc<CertifiedKey>, String> {
    let chain = certificates(certificate)?;
    let key = PrivateKeyDer::from_pem_file(key).map_err(|error| pem_fault("private key", &error))?;
    let pair = CertifiedKey::from_der(chain, key, &provider());
    pair.map(Arc::new).map_err(|error| format!("the key does not go with the certificate ({error})"))
}

#[derive(Debug)]
struct Pin {
    own: Arc<CertifiedKey>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let is_own = shown == self.own.end_entity_cert()?;
        is_own.then(ServerCertVerified::assertion).ok_or(CertificateError::UnknownIssuer.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
