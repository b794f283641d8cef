//! Lets git work on a repository without ever reading its configuration or its hooks.
//!
//! Git takes both from its "common directory". It is given a private one, which links to the repository's
//! objects and refs and has a configuration of our own. Only the keys in `CARRIED` are copied over, so a key
//! that some later git learns to run is harmless too.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::confinement::confine;
use super::process::{Run, local, records, text};
use super::workspace::Workspace;
use crate::ports::git::{Author, Facts, GitFault, GitResult};

/// Keys that say how files are stored, and name no program and no address.
const CARRIED: &[&str] = &[
    "core.attributesfile",
    "core.autocrlf",
    "core.eol",
    "core.excludesfile",
    "core.filemode",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.sharedrepository",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "core.symlinks",
    "index.sparse",
];
/// Git reads these from the file alone.
const FORMATS: &[&str] = &["objectformat", "refstorage"];
const LINKED: &[&str] =
    &["HEAD", "info", "logs", "objects", "packed-refs", "refs", "reftable", "shallow", "worktrees"];
const UNFINISHED: &[(&str, &str)] = &[
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];
/// Where the user's own configuration and list of ignored files are.
const HOME: &[&str] = &["HOME", "XDG_CONFIG_HOME"];

pub struct Sandbox {
    top: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    private: TempDir,
    settings: Vec<Setting>,
}

struct Setting {
    key: String,
    value: String,
    is_local: bool,
}

/// A run that reads no system or user configuration, and starts no background work.
pub fn isolated(folder: &Path) -> Run {
    Run::new(folder)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .set("core.hooksPath", "/dev/null")
        .set("gc.auto", "0")
        .set("maintenance.auto", "false")
}

pub fn private_folder() -> GitResult<TempDir> {
    tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).tempdir().map_err(local)
}

impl Sandbox {
    pub async fn open(workspace: &Workspace, dir: &str) -> GitResult<Self> {
        let top = Some(workspace.locate(dir)?).filter(|top| top.is_dir()).ok_or(GitFault::NoWorkingCopy)?;
        // These two do read the configuration, but only to print it.
        let ceiling = workspace.root().parent().unwrap_or(workspace.root());
        let ask = |words| Run::new(&top).inherit(HOME).env("GIT_CEILING_DIRECTORIES", ceiling).words(words);
        let (places, settings) = tokio::try_join!(
            ask("rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir").ended(),
            ask("config --list --show-scope -z").bytes(),
        )?;
        if ["not a git repository", "must be run in a work tree"]
            .iter()
            .any(|words| places.stderr.contains(words))
        {
            return Err(GitFault::NoWorkingCopy.into());
        }
        let places = places.success()?;
        let mut places =
            places.split(|byte| *byte == b'\n').map(|place| workspace.locate(OsStr::from_bytes(place)));
        let mut next = || places.next().unwrap_or(Err(GitFault::NoWorkingCopy.into()));
        let (found_top, git_dir, common_dir) = (next()?, next()?, next()?);
        if found_top != top {
            return Err(GitFault::NotTheTop(found_top.display().to_string()).into());
        }
        confine(workspace, &git_dir, &common_dir)?;
        let sandbox =
            Self { top, git_dir, common_dir, private: private_folder()?, settings: parse(&settings) };
        sandbox.furnish().map_err(local)?;
        Ok(sandbox)
    }

    fn furnish(&self) -> io::Result<()> {
        for name in LINKED {
            symlink(self.common_dir.join(name), self.scratch().join(name))?;
        }
        let mut config = "[core]\nrepositoryformatversion = 1\nbare = false\n[extensions]\n".to_owned();
        for name in FORMATS {
            let format = self.own(&format!("extensions.{name}")).last();
            let format = format.filter(|format| format.chars().all(char::is_alphanumeric));
            config.extend(format.map(|format| format!("{name} = {format}\n")));
        }
        fs::write(self.scratch().join("config"), config)
    }

    /// A run for an exchange with the instance. It has no home, so curl finds no `.netrc`.
    pub fn homeless(&self) -> Run {
        isolated(&self.top)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_COMMON_DIR", self.scratch())
            .env("GIT_WORK_TREE", &self.top)
    }

    pub fn git(&self, words: &'static str) -> Run {
        let carried = self.settings.iter().filter(|setting| CARRIED.contains(&setting.key.as_str()));
        carried
            .fold(self.homeless(), |run, setting| run.set(&setting.key, &setting.value))
            .inherit(HOME)
            .words(words)
    }

    /// Makes the branch follow its namesake on `origin` for the user's own git, unless it follows something.
    pub async fn follow_origin(&self, branch: &str) {
        if self.own(&format!("branch.{branch}.remote")).next().is_some() {
            return;
        }
        for (key, value) in [("remote", "origin".to_owned()), ("merge", format!("refs/heads/{branch}"))] {
            let run = self.git("config --file").args([self.common_dir.join("config")]);
            // A convenience that no tool depends on, so its failure must not fail the write.
            let _ = run.args([format!("branch.{branch}.{key}"), value]).ended().await;
        }
    }

    /// Private, and removed when the call ends.
    pub fn scratch(&self) -> &Path {
        self.private.path()
    }

    pub fn lfs_store(&self) -> PathBuf {
        self.common_dir.join("lfs/objects")
    }

    pub fn index(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    pub fn facts(&self) -> Facts {
        let last = |key| self.own(key).last().filter(|value| !value.trim().is_empty()).map(str::to_owned);
        Facts {
            dir: self.top.display().to_string(),
            origin: self.own("remote.origin.url").next().map(str::to_owned),
            push_urls: self.own("remote.origin.pushurl").map(str::to_owned).collect(),
            author: last("user.name").zip(last("user.email")).map(|(name, email)| Author { name, email }),
            unfinished: UNFINISHED
                .iter()
                .find(|(file, _)| self.git_dir.join(file).exists())
                .map(|(_, what)| *what),
        }
    }

    /// The values that the repository itself gives a key.
    fn own(&self, key: &str) -> impl Iterator<Item = &str> {
        let matching = self.settings.iter().filter(move |setting| setting.is_local && setting.key == key);
        matching.map(|setting| setting.value.as_str())
    }
}

/// Reads `config --list --show-scope -z`.
fn parse(listing: &[u8]) -> Vec<Setting> {
    let mut records = records(listing).map(text);
    let next = || {
        let (scope, entry) = (records.next()?, records.next()?);
        let (key, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
        Some(Setting {
            key: key.into(),
            value: value.into(),
            is_local: scope == "local" || scope == "worktree",
        })
    };
    std::iter::from_fn(next).collect()
}
