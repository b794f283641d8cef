//! The certificate that `serve` shows.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{Error, ServerConfig};

use super::{certificates, pem_fault, pem_text, provider};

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

    pub(super) fn current(&self) -> Arc<CertifiedKey> {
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
    let key = pem_text(key)
        .and_then(|text| PrivateKeyDer::from_pem_slice(text.as_bytes()))
        .map_err(|error| pem_fault("private key", &error))?;
    let pair = CertifiedKey::from_der(chain, key, &provider());
    pair.map(Arc::new).map_err(|error| format!("the key does not go with the certificate ({error})"))
}
