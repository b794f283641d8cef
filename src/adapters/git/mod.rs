//! `Git` over the git program.

mod advertisement;
mod commits;
mod confinement;
mod copy;
mod faults;
mod instance;
mod process;
mod refs;
mod sandbox;
mod search;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use async_trait::async_trait;
use rustls::pki_types::CertificateDer;
use tokio::sync::OnceCell;
use url::Url;

use self::copy::LocalCopy;
use self::instance::Instance;
use self::process::{Run, local};
use self::refs::commit_named;
use self::sandbox::{Sandbox, isolated, private_folder};
use self::workspace::{Workspace, existing_part};
use crate::ports::forgejo::{Departure, ForgejoApi};
use crate::ports::git::{Git, GitError, GitFault, GitResult, Remote, Start, WorkingCopy};

/// The first that can be told to read no user configuration.
const OLDEST_VERSION: [u32; 2] = [2, 32];

pub struct GitProgram {
    workspace: PathBuf,
    instance: Arc<Instance>,
    recent_enough: OnceCell<()>,
}

impl GitProgram {
    /// `http` must send its requests to `instance` as they are, with no web session.
    pub fn new(
        workspace: PathBuf,
        instance: Url,
        extra_roots: Vec<CertificateDer<'static>>,
        http: Arc<dyn ForgejoApi>,
    ) -> Self {
        Self {
            workspace,
            instance: Arc::new(Instance::new(instance, extra_roots, http)),
            recent_enough: OnceCell::new(),
        }
    }

    async fn ready(&self) -> GitResult<Workspace> {
        let check = async || {
            let said = Run::new(Path::new("/")).words("version").line().await?;
            let version: Vec<u32> = said.split([' ', '.']).filter_map(|part| part.parse().ok()).collect();
            if version.as_slice() >= &OLDEST_VERSION {
                Ok(())
            } else {
                Err(GitError::from(GitFault::NoProgram))
            }
        };
        self.recent_enough.get_or_try_init(check).await?;
        Workspace::at(&self.workspace)
    }

    async fn download(&self, folder: &Path, start: Option<Start<'_>>, remote: Remote<'_>) -> GitResult<()> {
        let scratch = private_folder()?;
        let run =
            isolated(scratch.path()).set("init.defaultBranch", "main").words("clone --quiet --template=");
        let run = match start {
            None => run,
            Some(Start::BranchOrTag(name) | Start::Branch(name)) => run.args([format!("--branch={name}")]),
            Some(Start::Detached(_)) => run.words("--no-checkout"),
        };
        let run = run.args(["--", &self.instance.url(remote)]).args([folder]);
        self.instance.read(run, remote, scratch.path()).await?;
        match start {
            // `--branch` takes a tag too.
            Some(Start::Branch(_)) => {
                isolated(folder)
                    .words("symbolic-ref --quiet HEAD")
                    .answer()
                    .await?
                    .ok_or(GitFault::NoSuchRef)?;
            }
            Some(Start::Detached(revision)) => {
                let commit = commit_named(isolated(folder), revision).await?.ok_or(GitFault::NoSuchRef)?;
                isolated(folder).words("checkout --quiet --detach").args([commit]).bytes().await?;
            }
            Some(Start::BranchOrTag(_)) | None => {}
        }
        Ok(())
    }
}

#[async_trait]
impl Git for GitProgram {
    fn instance(&self) -> &Url {
        &self.instance.root
    }

    async fn open(&self, dir: &str) -> GitResult<Box<dyn WorkingCopy>> {
        let sandbox = Sandbox::open(&self.ready().await?, dir).await?;
        Ok(Box::new(LocalCopy::new(sandbox, self.instance.clone())))
    }

    fn locate(&self, dir: &str) -> GitResult<String> {
        Ok(Workspace::at(&self.workspace)?.locate(dir)?.display().to_string())
    }

    fn vacancy(&self, dir: &str) -> GitResult<()> {
        Workspace::at(&self.workspace)?.vacancy(dir).map(drop)
    }

    async fn clone_into(
        &self,
        dir: &str,
        start: Option<Start<'_>>,
        remote: Remote<'_>,
        departure: &Departure,
    ) -> GitResult<()> {
        let place = self.ready().await?.vacancy(dir)?;
        // On the same file system, and removed however the download ends.
        let beside = existing_part(&place).unwrap_or(&place);
        let staging = tempfile::Builder::new().prefix(".clone-").tempdir_in(beside).map_err(local)?;
        self.download(staging.path(), start, remote).await.map_err(|error| GitError::from(error.fault))?;
        let mut there = place.read_dir().into_iter().flatten().flatten();
        if there.any(|entry| entry.path() != staging.path()) {
            return Err(GitFault::Occupied.into());
        }
        departure.mark();
        move_contents(staging.path(), &place)
            .map_err(|error| GitError { may_have_applied: true, ..local(error) })
    }
}

/// Keeps the folder itself, which may be the workspace or someone's current directory.
fn move_contents(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    let entries = from.read_dir()?.collect::<io::Result<Vec<_>>>()?;
    entries.iter().try_for_each(|entry| fs::rename(entry.path(), to.join(entry.file_name())))
}
