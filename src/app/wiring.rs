//! Which adapter stands behind each port.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::audit::Audited;
use super::settings::{Mode, Settings};
use super::watching;
use crate::adapters::clock::TokioClock;
use crate::adapters::credentials::{AuthorizationHeader, CredentialFile, Fixed};
use crate::adapters::fake::Fake;
use crate::adapters::forgejo::http::HttpForgejo;
use crate::adapters::forgejo::throttle::Throttled;
use crate::adapters::forgejo::web_session::WebSessions;
use crate::adapters::git::GitProgram;
use crate::domain::catalog::Toolsets;
use crate::domain::config::Config;
use crate::domain::engine::Engine;
use crate::ports::credentials::{Auth, CredentialSource};
use crate::ports::forgejo::{ForgejoApi, NetworkFault, Request, Response, SendError};
use crate::ports::git::Git;
use crate::ports::transport::{ToolInfo, ToolService};

const MAX_CONNECT_TIME: Duration = Duration::from_secs(10);

pub fn service(
    settings: &Settings,
    api: Arc<dyn ForgejoApi>,
    credentials: Arc<dyn CredentialSource>,
) -> Arc<dyn ToolService> {
    assemble(settings, api, http_api(settings), credentials).service
}

/// The service, and the parts of it that a process looks after.
pub struct Assembly {
    pub service: Arc<dyn ToolService>,
    pub engine: Arc<Engine>,
    /// To sign out of at the end.
    pub sessions: Arc<WebSessions>,
}

/// `git_api` is for the list of refs, which is no route of the API.
pub fn assemble(
    settings: &Settings,
    api: Arc<dyn ForgejoApi>,
    git_api: Arc<dyn ForgejoApi>,
    credentials: Arc<dyn CredentialSource>,
) -> Assembly {
    let sessions = Arc::new(WebSessions::new(api));
    let engine = Engine::new(settings.engine.clone(), sessions.clone(), credentials, Arc::new(TokioClock));
    let engine =
        Arc::new(engine.with_git(git(settings, git_api)).with_watch_store(watching::store(settings)));
    Assembly { service: Arc::new(Audited(Arc::clone(&engine))), engine, sessions }
}

fn git(settings: &Settings, api: Arc<dyn ForgejoApi>) -> Option<Arc<dyn Git>> {
    let (workspace, url) = settings.workspace.clone().zip(settings.url.clone())?;
    Some(Arc::new(GitProgram::new(workspace, url, settings.extra_roots.clone(), api)))
}

/// The instance and the source of credentials that the settings ask for.
pub fn backend(settings: &Settings) -> (Arc<dyn ForgejoApi>, Arc<dyn CredentialSource>) {
    if settings.demo {
        let (fake, credential) = Fake::demo();
        return (Arc::new(fake), Arc::new(Fixed(credential)));
    }
    let credentials: Arc<dyn CredentialSource> = match (settings.mode, &settings.credential_file) {
        (Mode::Serve, _) => Arc::new(AuthorizationHeader),
        (_, Some(path)) => Arc::new(CredentialFile::pinned(path)),
        (_, None) => Arc::new(CredentialFile::per_call()),
    };
    (http_api(settings), credentials)
}

pub fn http_api(settings: &Settings) -> Arc<dyn ForgejoApi> {
    let Some(url) = &settings.url else { return Arc::new(Nowhere) };
    // Well inside the deadline, so that a write which never connected is known not to have left.
    let connect_timeout = (settings.engine.timeout / 2).min(MAX_CONNECT_TIME);
    let client = HttpForgejo::new(url, settings.extra_roots.clone(), connect_timeout);
    Arc::new(Throttled::new(client, settings.max_concurrency, settings.request_gap))
}

/// The tools as `mcp` lists them by default, whatever the other settings say.
pub fn catalogue(toolsets: Toolsets) -> Vec<ToolInfo> {
    let config = Config { toolsets, ..Config::default() };
    Engine::new(config, Arc::new(Nowhere), Arc::new(CredentialFile::per_call()), Arc::new(TokioClock)).tools()
}

/// Stands in for the instance where tools are only listed, or calls are refused for want of a URL.
struct Nowhere;

#[async_trait]
impl ForgejoApi for Nowhere {
    async fn send(&self, _request: Request, _auth: &Auth) -> Result<Response, SendError> {
        Err(SendError::NotSent(NetworkFault::Unreachable))
    }
}
