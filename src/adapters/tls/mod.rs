//! TLS for every adapter: rustls on ring, with no way to turn a check off.

mod identity;
mod pin;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::{self, PemObject};
use rustls::{ClientConfig, RootCertStore};

pub use self::identity::Identity;

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but is small and quick to build and start"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn system_roots() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}

/// A client for `url` that trusts the system's roots and `extra_roots`. The system's take milliseconds
/// to load, so plain http goes without; and a system may have none, since a private root may be all it needs.
pub fn http_client(url: &str, extra_roots: &[CertificateDer<'static>]) -> Option<reqwest::ClientBuilder> {
    client_config(url.starts_with("https:"), extra_roots).map(sending_once)
}

pub fn client_config(with_system: bool, extra_roots: &[CertificateDer<'static>]) -> Option<ClientConfig> {
    let mut roots = RootCertStore::empty();
    if with_system {
        roots.add_parsable_certificates(system_roots());
    }
    roots.add_parsable_certificates(extra_roots.iter().cloned());
    let config =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().ok()?;
    Some(config.with_root_certificates(roots).with_no_client_auth())
}

/// No redirect is followed and no request is repeated.
pub fn sending_once(mut config: ClientConfig) -> reqwest::ClientBuilder {
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    reqwest::Client::builder()
        .tls_backend_preconfigured(config)
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
}

/// The authorities in a PEM file. A damaged one would otherwise show up later, as a server that is not trusted.
pub fn authorities(path: impl AsRef<Path>) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = certificates(path)?;
    match all.iter().position(|root| RootCertStore::empty().add(root.clone()).is_err()) {
        Some(at) => Err(format!("certificate {} of the file is damaged; copy it again", at + 1)),
        None => Ok(all),
    }
}

/// The certificates of a PEM file. The error names neither the path nor any content.
fn certificates(path: impl AsRef<Path>) -> Result<Vec<CertificateDer<'static>>, String> {
    pem_text(path)
        .and_then(|text| CertificateDer::pem_slice_iter(text.as_bytes()).collect())
        .and_then(|all: Vec<_>| if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) })
        .map_err(|error| pem_fault("certificate", &error))
}

/// The parser silently passes over a section that does not start its line: after a byte order mark, indented, or in
/// files that were joined with no line break between them.
fn pem_text(path: impl AsRef<Path>) -> Result<String, pem::Error> {
    let bytes = fs::read(path).map_err(pem::Error::Io)?;
    let text =
        String::from_utf8_lossy(&bytes).replace("-----BEGIN ", "\n-----BEGIN ").replace('\u{feff}', "");
    Ok(text.lines().flat_map(|line| [line.trim(), "\n"]).collect())
}

fn pem_fault(wanted: &str, error: &pem::Error) -> String {
    match error {
        pem::Error::Io(error) => format!("the {wanted} file cannot be read ({})", error.kind()),
        _ => format!("the file holds no PEM {wanted}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_certificate_of_a_bundle_is_read_however_it_was_saved() {
        let [a, b] = ["AQID", "BAUG"]
            .map(|der| format!("-----BEGIN CERTIFICATE-----\r\n{der}\r\n-----END CERTIFICATE-----"));
        let indented = format!("\n{a}\n{b}").replace('\n', "\n    ");
        for bundle in [
            format!("\u{feff}{a}\r\n\u{feff}{b}\r\n"),
            format!("{a}{b}"),
            format!("{a}\u{feff}{b}"),
            indented,
        ] {
            let file = tempfile::NamedTempFile::new().unwrap();
            fs::write(&file, &bundle).unwrap();
            assert_eq!(
                certificates(&file).unwrap(),
                [vec![1, 2, 3].into(), vec![4, 5, 6].into()],
                "{bundle}"
            );
        }
    }

    #[test]
    fn an_authority_that_lost_a_line_is_named() {
        let whole = rcgen::generate_simple_self_signed(["ca".to_owned()]).unwrap().cert.pem();
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, &whole).unwrap();
        assert_eq!(authorities(&file).unwrap().len(), 1);
        fs::write(&file, whole.clone() + &whole.replace(whole.lines().nth(2).unwrap(), "")).unwrap();
        assert!(authorities(&file).unwrap_err().starts_with("certificate 2 of the file is damaged"));
    }
}
