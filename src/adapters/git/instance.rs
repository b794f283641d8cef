//! How git reaches the instance: the address, roots and proxy of the REST client, and the call's credential.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Method;
use rustls::pki_types::CertificateDer;
use secrecy::ExposeSecret;
use tempfile::NamedTempFile;
use url::Url;

use super::process::{Run, local, text};
use super::{advertisement, faults};
use crate::adapters::tls;
use crate::ports::credentials::Auth;
use crate::ports::forgejo::{ForgejoApi, Request, SendError};
use crate::ports::git::{GitFault, GitResult, Remote};

const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];
const PEM_LINE: usize = 64;

pub struct Instance {
    pub root: Url,
    extra_roots: Vec<CertificateDer<'static>>,
    bundle: OnceLock<String>,
    http: Arc<dyn ForgejoApi>,
}

impl Instance {
    pub fn new(root: Url, extra_roots: Vec<CertificateDer<'static>>, http: Arc<dyn ForgejoApi>) -> Self {
        Self { root, extra_roots, bundle: OnceLock::new(), http }
    }

    pub fn url(&self, remote: Remote<'_>) -> String {
        format!("{}/{}.git", self.root.as_str().trim_end_matches('/'), remote.repository)
    }

    /// Makes git's own first request, without the three programs and the new connection that git would need for it.
    pub async fn tip(&self, branch: &str, remote: Remote<'_>) -> GitResult<Option<String>> {
        let target = format!("/{}.git/info/refs?service=git-upload-pack", remote.repository);
        let sent = self.http.send(Request::new(Method::GET, target), &as_basic(remote.auth)).await;
        let response = sent.map_err(|error| match error {
            SendError::NotSent(fault) | SendError::MaybeSent(fault) => GitFault::Network(fault),
            SendError::NotSignedIn(_) => GitFault::Garbled,
        })?;
        if !response.status.is_success() {
            return Err(GitFault::Status(response.status).into());
        }
        Ok(advertisement::commit_of(&format!("refs/heads/{branch}"), response.body).await?)
    }

    /// Runs a clone or a fetch.
    pub async fn read(&self, run: Run, remote: Remote<'_>, scratch: &Path) -> GitResult<()> {
        // Git takes any page, such as a proxy's sign-in form, for an old kind of server with no branches.
        // Only a real one sends packets.
        let packets = NamedTempFile::new_in(scratch).map_err(local)?;
        let ended =
            self.connect(run, remote, scratch)?.env("GIT_TRACE_PACKET", packets.path()).ended().await?;
        let spoke_git = packets.as_file().metadata().map_err(local)?.len() > 0;
        match (ended.code != Some(0)).then(|| faults::of_exchange(&ended.stderr).fault) {
            None | Some(GitFault::NoSuchRef) if !spoke_git => Err(GitFault::Garbled.into()),
            None => Ok(()),
            Some(fault) => Err(fault.into()),
        }
    }

    /// Lets a run speak to the instance. `scratch` must outlive it.
    pub fn connect(&self, run: Run, remote: Remote<'_>, scratch: &Path) -> GitResult<Run> {
        let mut run = run
            .env("GIT_ALLOW_PROTOCOL", self.root.scheme())
            .set("http.followRedirects", "false")
            // Ends a git that has outlived a killed server.
            .set("http.lowSpeedLimit", "1")
            .set("http.lowSpeedTime", "120");
        if let Some(header) = as_basic(remote.auth).header_value() {
            run = run.set("http.extraHeader", format!("Authorization: {}", header.expose_secret()));
        }
        // The REST client prefers the upper case, and curl reads only the lower case of some.
        for name in PROXY_VARIABLES {
            if let Some(value) = env::var_os(name.to_uppercase()).or_else(|| env::var_os(name)) {
                run = run.env(name, value);
            }
        }
        if self.root.scheme() == "https" {
            let file = scratch.join("roots.pem");
            fs::write(&file, self.bundle.get_or_init(|| self.roots_as_pem())).map_err(local)?;
            run = run.env("GIT_SSL_CAINFO", file);
        }
        Ok(run)
    }

    fn roots_as_pem(&self) -> String {
        let block = |root: &CertificateDer<'_>| {
            let lines: Vec<_> = STANDARD.encode(root).as_bytes().chunks(PEM_LINE).map(text).collect();
            format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
        };
        tls::system_roots().iter().chain(&self.extra_roots).map(block).collect()
    }
}

/// Forgejo checks a token's scopes on git routes only when it comes as a Basic password.
fn as_basic(auth: &Auth) -> Auth {
    match auth {
        Auth::Token(token) => Auth::Basic { user: "oauth2".to_owned(), password: token.clone() },
        other => other.clone(),
    }
}
