//! A world with a workspace and a repository that git can reach. Seeding and looking use plain git.

use std::fs::{self, Permissions};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use secrecy::ExposeSecret;
use serde_json::json;
use tokio::process::Command;

use super::git_host::GitHost;
use super::host::Host;
use super::{World, eventually, loopback, string};

const SEPARATOR: char = '\u{1f}';
const PROTECT_MAIN: &str = "grep -q ' refs/heads/main$' || exit 0\n\
                            echo 'Forgejo: Not allowed to push to protected branch main' >&2; exit 1";

/// Dereferences to its world. The tools' working copy is `rocket`; a colleague has another outside the workspace.
pub struct Workbench {
    world: World,
    host: Option<Arc<GitHost>>,
    pub workspace: PathBuf,
    pub copy: PathBuf,
    pub colleague: PathBuf,
}

impl Deref for Workbench {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Workbench {
    /// The repository has no commit, and nothing is cloned.
    pub async fn empty(w: World) -> Self {
        let (workspace, colleague) = (w.scratch().join("work space"), w.scratch().join("colleague"));
        let mut world = w.with("WORKSPACE", workspace.display());
        let host = w.fake.as_ref().map(|_| GitHost::new(&w));
        if let Some(host) = &host {
            world = world.with("URL", loopback::serve(host.router(&w)).await);
            git(
                w.scratch(),
                &["init", "--bare", "--template=", "-b", "main", &format!("hosted/{}.git", w.slug())],
            )
            .await;
        }
        fs::create_dir(&workspace).unwrap();
        git(w.scratch(), &["init", "--template=", "-b", "main", "colleague"]).await;
        Self { world, host, copy: workspace.join("rocket"), workspace, colleague }
    }

    /// `main` has a README, and is cloned.
    pub async fn cloned(w: World) -> Self {
        let bench = Self::empty(w).await;
        bench.colleague_pushes("main", "README.md", "# Rocket\n").await;
        bench.ok("git_clone", json!({"dir": "rocket"})).await;
        bench
    }

    pub fn host(&self) -> &Arc<GitHost> {
        self.host.as_ref().expect("this scenario needs the fake")
    }

    pub fn remote_url(&self) -> String {
        format!("{}/{}.git", self.setting("URL"), self.slug())
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        write(&self.copy.join(path), content);
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.copy.join(path)).unwrap()
    }

    /// Plain git in the working copy. The arguments are separated by spaces.
    pub async fn git(&self, arguments: &str) -> String {
        git(&self.copy, &arguments.split(' ').collect::<Vec<_>>()).await
    }

    /// Commits one file with the tool, and gives the commit.
    pub async fn commits(&self, path: &str, content: &str) -> String {
        self.write(path, content);
        string(
            &self.ok("git_commit", json!({"dir": "rocket", "message": format!("Change {path}")})).await["sha"],
        )
    }

    /// Adds a commit to the colleague's history and pushes that as `branch`. Gives the commit.
    pub async fn colleague_pushes(&self, branch: &str, path: &str, content: &str) -> String {
        write(&self.colleague.join(path), content);
        git(&self.colleague, &["add", "--force", "--all"]).await;
        git(&self.colleague, &["commit", "--message", "Help out"]).await;
        self.colleague_asks("push", &format!("HEAD:refs/heads/{branch}")).await;
        git(&self.colleague, &["rev-parse", "HEAD"]).await
    }

    /// The commit that a branch has on the server, or nothing.
    pub async fn remote(&self, branch: &str) -> String {
        let listed = self.colleague_asks("ls-remote", &format!("refs/heads/{branch}")).await;
        listed.split('\t').next().unwrap().to_owned()
    }

    /// On the fake this goes straight to the files, past any fault.
    pub async fn colleague_asks(&self, command: &str, reference: &str) -> String {
        let header = format!(
            "http.extraHeader=Authorization: {}",
            self.admin.basic().header_value().unwrap().expose_secret()
        );
        let place = self.host.as_ref().map_or(self.remote_url(), |_| self.bare().display().to_string());
        git(&self.colleague, &["-c", &header, command, &place, reference]).await
    }

    pub async fn protect_main(&self) {
        if self.host.is_some() {
            return script(&self.bare().join("hooks/pre-receive"), PROTECT_MAIN);
        }
        eventually("the branch", async || (!self.look("branches/main").await.is_null()).then_some(())).await;
        self.post("branch_protections", json!({"rule_name": "main"})).await;
    }

    /// `mcp`, with a `git` first on its PATH that records how it is called.
    pub async fn spied_on(&self) -> (Host, Spy) {
        let (folder, path) = (self.scratch().join("spy"), std::env::var("PATH").unwrap());
        let log = folder.join("calls");
        let record = format!("IFS='{SEPARATOR}'; printf '%s\\0' \"$*\" >> '{}'", log.display());
        script(&folder.join("git"), &format!("{record}\nPATH='{path}' exec git \"$@\""));
        let mut command = self.command(&["mcp"]);
        command.env("PATH", &folder);
        (Host::ready(command).await, Spy(log))
    }

    fn bare(&self) -> PathBuf {
        self.host().root.join(format!("{}.git", self.slug()))
    }
}

pub struct Spy(PathBuf);

impl Spy {
    /// The arguments of each git that was started since the last time.
    pub fn take(&self) -> Vec<Vec<String>> {
        let calls = fs::read_to_string(&self.0).unwrap_or_default();
        fs::write(&self.0, "").unwrap();
        calls.split_terminator('\0').map(|call| call.split(SEPARATOR).map(str::to_owned).collect()).collect()
    }
}

/// Git with none of this machine's configuration.
pub fn plain_git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("GIT_CONFIG_NOSYSTEM", "1").args([
        "-c",
        "user.name=Alice",
        "-c",
        "user.email=alice@example.com",
    ]);
    command
}

pub async fn git(folder: &Path, arguments: &[&str]) -> String {
    let output = plain_git(folder).args(arguments).output().await.unwrap();
    assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn script(path: &Path, body: &str) {
    write(path, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
}
