//! One real Forgejo or Gitea for the whole test process, on loopback.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;
use std::{env, thread};

use async_trait::async_trait;
use nix::unistd::{self, Uid};
use tempfile::TempDir;
use vbcdx_forgejo::ports::credentials::Auth;
use vbcdx_forgejo::ports::forgejo::{ForgejoApi, Request, Response, SendError};

use super::world::{User, http_api};

/// Runs the server until stdin closes, which it does however the test process ends.
const TIED_TO_STDIN: &str = r#""$@" & server=$!; read -r _; kill -9 $server; wait; rm -rf "$HOME""#;
const KEEPS_ITS_DATA: &str = r#""$@" & server=$!; read -r _; kill -9 $server; wait"#;
const LEFT_RUNNING: &str = r#"echo $$ > pid; exec "$@""#;

struct Server {
    address: String,
    supervisor: Option<Child>,
}

static SERVER: LazyLock<Server> = LazyLock::new(|| match env::var_os("FORGE_KEEP") {
    Some(folder) => reuse_or_start(&std::path::absolute(folder).unwrap()),
    None => start(&tempfile::Builder::new().prefix("forge").tempdir().unwrap().keep(), TIED_TO_STDIN),
});

pub fn url() -> String {
    format!("http://{}", SERVER.address)
}

pub fn site_admin() -> User {
    User { login: "root".to_owned(), password: "secret-of-root-1A".to_owned(), token: String::new() }
}

/// Keeps one scenario's names apart from all others on the same server.
pub fn unique_suffix() -> String {
    format!("-{:010x}", RandomState::new().hash_one(()) >> 24)
}

/// A server that no other test uses, so that it can be restarted.
pub struct OwnServer {
    running: Mutex<Server>,
    folder: TempDir,
}

impl OwnServer {
    pub fn start() -> Self {
        let folder = tempfile::Builder::new().prefix("forge").tempdir().unwrap();
        Self { running: Mutex::new(start(folder.path(), KEEPS_ITS_DATA)), folder }
    }

    pub fn restart(&self) {
        self.stop();
        *self.running.lock().unwrap() = start(self.folder.path(), KEEPS_ITS_DATA);
    }

    /// Waiting closes the supervisor's input.
    fn stop(&self) {
        self.running.lock().unwrap().supervisor.as_mut().unwrap().wait().unwrap();
    }
}

impl Drop for OwnServer {
    fn drop(&mut self) {
        self.stop();
    }
}

#[async_trait]
impl ForgejoApi for OwnServer {
    async fn send(&self, request: Request, auth: &Auth) -> Result<Response, SendError> {
        let url = format!("http://{}", self.running.lock().unwrap().address);
        http_api(&url).send(request, auth).await
    }
}

fn reuse_or_start(folder: &Path) -> Server {
    fs::create_dir_all(folder).unwrap();
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    let record = folder.join("address");
    if let Ok(address) = fs::read_to_string(&record)
        && TcpStream::connect(&address).is_ok()
    {
        return Server { address, supervisor: None };
    }
    let server = start(folder, LEFT_RUNNING);
    fs::write(record, &server.address).unwrap();
    server
}

fn start(folder: &Path, script: &str) -> Server {
    let program =
        PathBuf::from(env::var_os("FORGE_BIN").expect("FORGE_BIN names a Forgejo or Gitea program"));
    let program = program.canonicalize().unwrap_or(program);
    // The server refuses to run as root.
    let account = match Uid::effective() {
        uid if uid.is_root() => unistd::User::from_name("nobody"),
        uid => unistd::User::from_uid(uid),
    };
    let account = account.unwrap().expect("an ordinary user");
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let config = folder.join("app.ini");
    let filled = include_str!("real_forge.ini")
        .replace("{user}", &account.name)
        .replace("{folder}", &folder.display().to_string())
        .replace("{port}", &port.to_string());
    fs::write(&config, filled).unwrap();
    for path in [folder, &config] {
        unistd::chown(path, Some(account.uid), None).unwrap();
    }

    let log = folder.join("server.log");
    let run = |script: &str, arguments: &[&str]| {
        let output = File::options().create(true).append(true).open(&log).unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", script, "sh"]).arg(&program).arg("--config").arg(&config).args(arguments);
        shell
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .env("HOME", folder)
            .env("USER", &account.name);
        if Uid::effective().is_root() {
            shell.uid(account.uid.as_raw()).gid(account.gid.as_raw());
        }
        // In a group of its own, the supervisor outlives a signal to ours and can clean up.
        shell.current_dir(folder).process_group(0).stdin(Stdio::piped());
        shell.stdout(output.try_clone().unwrap()).stderr(output).spawn().unwrap()
    };
    let failure = || format!("{} did not start:\n{}", program.display(), fs::read_to_string(&log).unwrap());

    if !folder.join("forge.db").exists() {
        let User { login, password, .. } = site_admin();
        let create = format!(
            "admin user create --admin --username {login} --password {password} --email root@example.com \
             --must-change-password=false"
        );
        for step in ["migrate", &create] {
            let status = run(r#""$@""#, &step.split(' ').collect::<Vec<_>>()).wait().unwrap();
            assert!(status.success(), "{}", failure());
        }
    }
    let server = Server { address: format!("127.0.0.1:{port}"), supervisor: Some(run(script, &["web"])) };
    for _ in 0..1200 {
        if TcpStream::connect(&server.address).is_ok() {
            return server;
        }
        thread::sleep(Duration::from_millis(50));
    }
    panic!("{}", failure());
}
