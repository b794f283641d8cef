//! One run of the git program: an environment built from nothing, bounded output, and no process left behind.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{env, io, thread};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{AccessFlags, Pid, access};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};

use crate::ports::git::{GitError, GitFault, GitResult};

const DEFAULT_PATH: &str = "/bin:/usr/bin";
const MAX_STDOUT_BYTES: u64 = 64 * 1024 * 1024;
const MAX_STDERR_BYTES: u64 = 256 * 1024;
/// How long a stopped git gets to remove its lock files. It usually needs one step.
const GRACE_STEPS: u32 = 250;
const GRACE_STEP: Duration = Duration::from_millis(2);

const FIXED_ENVIRONMENT: [(&str, &str); 6] = [
    // Failures are told apart by their English words.
    ("LC_ALL", "C"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ALLOW_PROTOCOL", ""),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    // A replacement would show the search for secrets other objects than those that are pushed.
    ("GIT_NO_REPLACE_OBJECTS", "1"),
];

pub struct Run {
    command: Command,
    input: Vec<u8>,
    settings: usize,
}

pub struct Ended<T = Vec<u8>> {
    pub stdout: T,
    pub stderr: String,
    /// `None` after a signal.
    pub code: Option<i32>,
}

impl Run {
    pub fn new(folder: &Path) -> Self {
        // A relative folder on the PATH would be looked for in the working copy.
        let path = env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into());
        let folders: Vec<_> = env::split_paths(&path).filter(|folder| folder.is_absolute()).collect();
        // Named in full, it is also started without a copy of this process.
        let program = folders.iter().map(|folder| folder.join("git")).find(|file| is_program(file));
        let mut command = Command::new(program.unwrap_or_default());
        command.current_dir(folder).env_clear().envs(FIXED_ENVIRONMENT).process_group(0);
        command.env("PATH", env::join_paths(folders).unwrap_or_default());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, input: Vec::new(), settings: 0 }.inherit(&["TZ"])
    }

    pub fn inherit(mut self, names: &[&str]) -> Self {
        self.command.envs(names.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Sets a configuration key through the environment, which only the same user can read.
    pub fn set(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        let position = self.settings;
        self.settings += 1;
        self.env(&format!("GIT_CONFIG_KEY_{position}"), key)
            .env(&format!("GIT_CONFIG_VALUE_{position}"), value)
            .env("GIT_CONFIG_COUNT", (position + 1).to_string())
    }

    /// Adds fixed arguments, separated by spaces.
    pub fn words(self, words: &'static str) -> Self {
        self.args(words.split(' '))
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Runs to the end. If `read` stops early, git ends by a broken pipe.
    pub async fn stream<T, F>(mut self, read: impl FnOnce(BufReader<ChildStdout>) -> F) -> GitResult<Ended<T>>
    where
        F: Future<Output = io::Result<T>>,
    {
        let mut group = Group(self.command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => GitFault::NoProgram.into(),
            _ => local(error),
        })?);
        let Group(child) = &mut group;
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(local(io::ErrorKind::BrokenPipe.into()));
        };
        // A git that fails stops reading, and its own words say more than the broken pipe.
        let feed = async move { stdin.write_all(&self.input).await.ok() };
        let (_, stdout, stderr) = tokio::join!(feed, read(BufReader::new(stdout)), start_of(stderr));
        let status = child.wait().await;
        let ended = || Ok(Ended { stdout: stdout?, stderr: stderr?, code: status?.code() });
        ended().map_err(|error| GitError { may_have_applied: true, ..local(error) })
    }

    pub async fn ended(self) -> GitResult<Ended> {
        self.stream(async |stdout| {
            let (mut stdout, mut bytes) = (stdout.take(MAX_STDOUT_BYTES), Vec::new());
            stdout.read_to_end(&mut bytes).await?;
            if stdout.limit() == 0 { Err(io::Error::other("its output is over 64 MiB")) } else { Ok(bytes) }
        })
        .await
    }

    /// The output of local work that must succeed.
    pub async fn bytes(self) -> GitResult<Vec<u8>> {
        self.ended().await?.success()
    }

    pub async fn line(self) -> GitResult<String> {
        Ok(line(&self.bytes().await?))
    }

    /// The output of a question to which status 1 means "there is none".
    pub async fn answer(self) -> GitResult<Option<String>> {
        match self.ended().await? {
            Ended { code: Some(1), .. } => Ok(None),
            ended => Ok(Some(line(&ended.success()?))),
        }
    }
}

impl<T> Ended<T> {
    pub fn success(self) -> GitResult<T> {
        if self.code == Some(0) { Ok(self.stdout) } else { Err(super::faults::of_local_work(&self.stderr)) }
    }
}

fn is_program(file: &Path) -> bool {
    file.is_file() && access(file, AccessFlags::X_OK).is_ok()
}

pub fn local(error: io::Error) -> GitError {
    GitFault::Local(error.to_string()).into()
}

/// The records of `-z` output.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|byte| *byte == 0).filter_map(|record| record.strip_suffix(b"\0"))
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn line(output: &[u8]) -> String {
    text(output.strip_suffix(b"\n").unwrap_or(output))
}

async fn start_of(mut stream: impl AsyncRead + Unpin) -> io::Result<String> {
    let mut bytes = Vec::new();
    (&mut stream).take(MAX_STDERR_BYTES).read_to_end(&mut bytes).await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    Ok(text(&bytes))
}

/// Git and the helpers that it starts.
struct Group(Child);

impl Drop for Group {
    /// Blocks, so that a read-back never runs beside the write that was given up, and an exit never overtakes it.
    fn drop(&mut self) {
        let Some(leader) = self.0.id().map(|id| Pid::from_raw(id.cast_signed())) else { return };
        let _ = killpg(leader, Signal::SIGTERM);
        for _ in 0..GRACE_STEPS {
            thread::sleep(GRACE_STEP);
            if !matches!(self.0.try_wait(), Ok(None)) {
                break;
            }
        }
        let _ = killpg(leader, Signal::SIGKILL);
    }
}
