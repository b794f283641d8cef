//! The sweep for git's writes: each request to the server is broken in each way, and each lock is held.

use std::fs;

use crate::support::git_host::{GitFault, is_push};
use crate::support::workbench::Workbench;
use crate::support::*;

const FAULTS: [GitFault; 5] =
    [GitFault::Status(403), GitFault::Drop, GitFault::ThenReset, GitFault::Then502, GitFault::ThenHtml];
const LOCKS: [&str; 3] = ["index.lock", "HEAD.lock", "refs/heads/main.lock"];

/// A call that succeeds, and a fact that it must bring about.
struct Case {
    tool: &'static str,
    arguments: Value,
    /// A part of [`state`].
    wanted: String,
}

impl Case {
    fn new(tool: &'static str, arguments: Value, wanted: String) -> Self {
        Self { tool, arguments, wanted }
    }
}

#[derive(Clone, Copy, Debug)]
enum Breakage {
    Nothing,
    Lock(&'static str),
    Request { number: usize, fault: GitFault, then_down: bool },
}

async fn state(b: &Workbench) -> String {
    let branches = b.git("branch --format=%(HEAD)%(refname:short):%(subject):%(objectname)").await;
    let remote = b.remote("main").await;
    let clones: Vec<_> = b.workspace.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let clones = clones.iter().map(|path| (path.file_name().unwrap(), path.join("README.md").exists()));
    format!(
        "{branches}\nremote {}\n{:?}",
        branches.lines().find(|line| line.contains(&remote)).unwrap_or(&remote),
        Vec::from_iter(clones)
    )
}

/// `seed` is given a name that no earlier trial had.
async fn sweep(seed: impl AsyncFn(&Workbench, &str) -> Case) {
    let b = Workbench::cloned(World::on_fake().await).await;
    let requests = trial(&b, seed(&b, "clean").await, Breakage::Nothing).await;
    let mut breakages = LOCKS.map(Breakage::Lock).to_vec();
    for (number, request) in requests.iter().enumerate() {
        for then_down in [false, true].into_iter().filter(|then_down| !then_down || is_push(request)) {
            breakages.extend(FAULTS.map(|fault| Breakage::Request { number, fault, then_down }));
        }
    }
    for (count, breakage) in breakages.into_iter().enumerate() {
        trial(&b, seed(&b, &format!("trial-{count}")).await, breakage).await;
    }
}

/// Gives the requests that the server got.
async fn trial(b: &Workbench, case: Case, breakage: Breakage) -> Vec<String> {
    let before = state(b).await;
    assert!(!before.contains(&case.wanted), "{} holds before the call", case.wanted);
    let mut seen = 0;
    b.host().inject(move |_| {
        seen += 1;
        match breakage {
            Breakage::Request { number, fault, .. } if seen == number + 1 => Some(fault),
            Breakage::Request { number, then_down: true, .. } if seen > number => Some(GitFault::Drop),
            _ => None,
        }
    });
    let lock = if let Breakage::Lock(name) = breakage { Some(b.copy.join(".git").join(name)) } else { None };
    lock.iter().for_each(|lock| fs::write(lock, "").unwrap());
    let answer = b.call(case.tool, case.arguments).await;
    lock.iter().for_each(|lock| fs::remove_file(lock).unwrap());

    let (after, requests) = (state(b).await, b.host().requests.lock().unwrap().clone());
    let story = format!("{breakage:?}\n{answer}\n--- before\n{before}\n--- after\n{after}");
    match string(&answer.envelope["outcome"]).as_str() {
        "ok" | "accepted" => {
            assert!(after.contains(&case.wanted), "success without {}: {story}", case.wanted)
        }
        _ if matches!(breakage, Breakage::Nothing) => panic!("the case does not succeed: {story}"),
        "failed" | "refused" => assert_eq!(before, after, "changed state is a failure: {story}"),
        _ => {}
    }
    b.git("reset --hard").await;
    requests
}

#[tokio::test]
async fn clone() {
    sweep(async |_, name| Case::new("git_clone", json!({"dir": name}), format!("(\"{name}\", true)"))).await;
}

#[tokio::test]
async fn branch() {
    let arguments = |name: &str| json!({"dir": "rocket", "name": name, "create": true});
    sweep(async |_, name| Case::new("git_branch", arguments(name), format!("*{name}:"))).await;
}

#[tokio::test]
async fn commit() {
    sweep(async |b, name| {
        b.write("README.md", name);
        Case::new("git_commit", json!({"dir": "rocket", "message": name}), format!("*main:{name}:"))
    })
    .await;
}

#[tokio::test]
async fn pull() {
    sweep(async |b, name| {
        let sha = b.colleague_pushes("main", "README.md", name).await;
        Case::new("git_pull", json!({"dir": "rocket"}), format!("*main:Help out:{sha}"))
    })
    .await;
}

#[tokio::test]
async fn push() {
    sweep(async |b, name| {
        b.git(&format!("commit --allow-empty -m {name}")).await;
        Case::new("git_push", json!({"dir": "rocket"}), format!("remote *main:{name}:"))
    })
    .await;
}

#[tokio::test]
async fn start() {
    sweep(async |b, name| {
        b.write("README.md", name);
        Case::new("cicd_start", json!({"dir": "rocket", "message": name}), format!("remote *main:{name}:"))
    })
    .await;
}
