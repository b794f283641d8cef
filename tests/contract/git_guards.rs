//! What the git tools will not do, whatever a working copy or a caller says.

use std::fs;
use std::os::unix::fs::symlink;

use secrecy::ExposeSecret;
use vbcdx_forgejo::app::settings::{Mode, Settings};

use crate::support::git_host::GitHost;
use crate::support::host::Host;
use crate::support::workbench::{Workbench, git, script, write};
use crate::support::*;

scenarios!(
    [v17]:
    the_gates_hold,
    stays_inside_the_workspace,
    a_remote_elsewhere_is_refused,
    no_program_that_a_repository_names_runs,
    a_repository_cannot_redirect_git,
    the_callers_secrets_are_never_committed_or_pushed,
    filtered_files_and_nested_repositories_are_not_committed,
    lfs_pointers_are_not_pushed_without_their_content,
    no_secret_is_in_an_argument_or_a_file,
    the_users_ignore_list_holds,
    a_relative_path_never_finds_a_git_in_the_working_copy,
);

fn here() -> Value {
    json!({"dir": "rocket"})
}

fn commit_all() -> Value {
    json!({"dir": "rocket", "message": "Change"})
}

fn writes_in(dir: &str) -> [(&'static str, Value); 4] {
    [
        ("git_branch", json!({"dir": dir, "name": "topic", "create": true})),
        ("git_commit", json!({"dir": dir, "message": "Change"})),
        ("git_push", json!({"dir": dir})),
        ("git_pull", json!({"dir": dir})),
    ]
}

#[test]
fn serve_never_has_the_git_tools() {
    let read = |mode, toolsets: &str| {
        let given = [("URL", "https://forge.example"), ("WORKSPACE", "/srv"), ("TOOLSETS", toolsets)];
        Settings::read_for(mode, |variable| {
            Some(given.iter().find(|(name, _)| variable.ends_with(name))?.1.into())
        })
    };
    let has_git = |settings: &Settings| settings.engine.toolsets.names().contains(&"git");
    assert!(has_git(&read(Mode::Mcp, "all")));
    let all = read(Mode::Serve, "all");
    assert!(!has_git(&all) && all.workspace.is_none() && all.engine.problem.is_none());
    let named = read(Mode::Serve, "core, Git");
    assert!(!has_git(&named) && named.engine.problem.unwrap().contains("`git` in `serve`"));
}

async fn the_gates_hold(w: World) {
    w.refused("git_status", here(), "server_not_configured").await.says("WORKSPACE");
    w.ok("whoami", json!({})).await;
    let b = Workbench::cloned(w).await;
    b.with("WORKSPACE", b.workspace.join("missing").display())
        .refused("git_status", here(), "server_not_configured")
        .await;
    b.write("a.txt", "a\n");
    for closed in [b.with("WRITES", "off"), b.with("WRITE_REPOS", "acme/other")] {
        for (tool, arguments) in writes_in("rocket").into_iter().chain([("git_clone", json!({"dir": "new"}))])
        {
            closed.refused(tool, arguments, "write_gate_disabled").await;
        }
        closed.ok("git_status", here()).await.has(json!({"branch": "main", "changes": {"total": 1}}));
    }
    let open = b.with("WRITES", "write").with("WRITE_REPOS", "ACME/rock*");
    for (tool, arguments) in writes_in("rocket") {
        open.ok(tool, arguments).await;
    }
}

async fn stays_inside_the_workspace(w: World) {
    let b = Workbench::cloned(w).await;
    let outside = b.colleague.display().to_string();
    symlink(&b.colleague, b.workspace.join("link")).unwrap();
    symlink(b.scratch().join("unmade"), b.workspace.join("dangling")).unwrap();
    write(&b.workspace.join("pointer/.git"), format!("gitdir: {outside}/.git\n"));
    git(&b.workspace, &["clone", "--shared", &outside, "borrower"]).await;
    git(&b.workspace, &["clone", "rocket", "displaced"]).await;
    git(&b.workspace.join("displaced"), &["config", "core.worktree", &outside]).await;
    for dir in ["logged", "quoted", "chained"] {
        git(&b.workspace, &["clone", "rocket", dir]).await;
    }
    fs::remove_file(b.workspace.join("logged/.git/logs/HEAD")).unwrap();
    symlink(b.colleague.join("README.md"), b.workspace.join("logged/.git/logs/HEAD")).unwrap();
    write(&b.workspace.join("quoted/.git/objects/info/alternates"), format!("\"{outside}/.git/objects\"\n"));
    write(&b.workspace.join("chained/.git/objects/info/alternates"), "../../../borrower/.git/objects\n");
    let indirect = ["link", "pointer", "borrower", "displaced", "logged", "quoted", "chained"];
    for dir in [&outside, "../colleague"].into_iter().chain(indirect) {
        for (tool, arguments) in
            [("git_diff", json!({"dir": dir})), ("git_commit", json!({"dir": dir, "message": "M"}))]
        {
            b.refused(tool, arguments, "validation_failed").await.says("WORKSPACE");
        }
    }
    for dir in
        ["../new", "link/new", "dangling", "new/../../new", "../work space 2", "rocket/.git/hooks", "~/new"]
    {
        b.refused("git_clone", json!({"dir": dir}), "validation_failed").await;
    }
    b.write("src/a.rs", "");
    b.refused("git_status", json!({"dir": "rocket/src"}), "validation_failed").await.says("top folder");
    let inner = b.with("WORKSPACE", b.copy.join("src").display());
    inner.refused("git_status", json!({"dir": "."}), "validation_failed").await;
}

/// A second server that would take the credential, and its address.
async fn elsewhere(b: &Workbench) -> (std::sync::Arc<GitHost>, String) {
    let other = GitHost::new(b);
    let url = loopback::serve(other.router(b)).await;
    (other, url)
}

async fn a_remote_elsewhere_is_refused(w: World) {
    let b = Workbench::cloned(w).await;
    let (other, url) = elsewhere(&b).await;
    b.write("a.txt", "a\n");
    for key in ["pushurl", "url"] {
        b.git(&format!("config remote.origin.{key} {url}/acme/rocket.git")).await;
        for (tool, arguments) in writes_in("rocket") {
            b.refused(tool, arguments, "validation_failed").await.says("`origin`");
        }
    }
    assert!(other.requests.lock().unwrap().is_empty());
}

async fn no_program_that_a_repository_names_runs(w: World) {
    let b = Workbench::cloned(w).await;
    b.commits("data.txt", "one\n").await;
    git(&b.copy, &["clone", &b.colleague.display().to_string(), "sub"]).await;
    b.git("add sub").await;
    b.git("commit -m Submodule").await;
    let (marker, program) = (b.scratch().join("ran"), b.scratch().join("program"));
    let leave_marker = format!("echo \"$0 $*\" >> '{}'", marker.display());
    script(&program, &leave_marker);
    let hooks =
        "pre-commit post-commit post-checkout post-merge pre-push reference-transaction post-index-change";
    let keys = "core.fsmonitor core.askPass core.alternateRefsCommand credential.helper diff.external gpg.program \
                diff.x.textconv filter.x.clean filter.x.smudge";
    for folder in [b.copy.clone(), b.copy.join("sub")] {
        hooks.split(' ').for_each(|hook| script(&folder.join(".git/hooks").join(hook), &leave_marker));
        write(&folder.join(".git/info/attributes"), "README.md filter=x\n* diff=x\n");
        write(&folder.join("README.md"), "# Rockit\n");
        git(&folder, &["config", "include.path", "included"]).await;
        git(&folder, &["config", "commit.gpgSign", "true"]).await;
        for key in keys.split(' ') {
            git(&folder, &["config", "--file=.git/included", key, &program.display().to_string()]).await;
        }
    }

    b.write("data.txt", "two\n");
    b.ok("git_status", here()).await;
    b.ok("git_diff", here()).await.says("+two");
    b.ok("git_branch", json!({"dir": "rocket", "name": "topic", "create": true})).await;
    b.ok("git_commit", json!({"dir": "rocket", "message": "Two", "paths": ["data.txt"]})).await;
    b.ok("git_push", here()).await;
    let revoked = b.writer.with_token("0".repeat(40)).with_password("");
    b.by(&revoked).failed("git_pull", here(), "credential_rejected").await;
    b.colleague_asks("pull", "topic").await;
    b.colleague_pushes("topic", "data.txt", "three\n").await;
    b.ok("git_pull", here()).await;
    b.ok("git_branch", json!({"dir": "rocket", "name": "main"})).await;
    assert_eq!(fs::read_to_string(&marker).ok(), None);

    b.git("status").await;
    assert!(marker.exists(), "plain git would have run them");
}

async fn a_repository_cannot_redirect_git(w: World) {
    let b = Workbench::cloned(w).await;
    let ((other, url), ours, remote) = (elsewhere(&b).await, b.setting("URL"), b.remote_url());
    for setting in [
        format!("url.{url}.insteadOf {ours}"),
        format!("url.{url}.pushInsteadOf {ours}"),
        format!("http.{remote}.proxy {url}"),
        format!("remote.{remote}.url {url}/acme/rocket.git"),
        "remote.origin.push +refs/heads/*:refs/heads/other/*".to_owned(),
        "push.followTags true".to_owned(),
    ] {
        b.git(&format!("config {setting}")).await;
    }
    let sha = b.commits("a.txt", "a\n").await;
    b.git("tag -m Private private").await;
    b.ok("git_push", here()).await;
    assert_eq!(b.colleague_asks("ls-remote", "refs/*").await, format!("{sha}\trefs/heads/main"));
    assert!(other.requests.lock().unwrap().is_empty());
}

async fn the_callers_secrets_are_never_committed_or_pushed(w: World) {
    let b = Workbench::cloned(w).await;
    let (first, token) = (b.remote("main").await, &b.writer.token);
    // The second lies across two of the pieces in which a file is searched.
    for content in [format!("TOKEN={token}\n"), format!("{}{token}\0", "\0".repeat(256 * 1024 - 20))] {
        b.write("config/app.bin", content);
        b.failed("git_commit", commit_all(), "validation_failed")
            .await
            .says("config/app.bin")
            .wrote_nothing();
        b.failed("cicd_start", commit_all(), "validation_failed").await.says("config/app.bin");
    }
    let password_only = b.writer.with_token("");
    b.write("config/app.bin", password_only.credential_file());
    b.by(&password_only).failed("git_commit", commit_all(), "validation_failed").await.says("config/app.bin");
    b.refused("git_commit", json!({"dir": "rocket", "message": token}), "validation_failed").await;
    assert_eq!(
        (b.git("rev-parse HEAD").await, b.git("status --short").await),
        (first.clone(), "?? config/".into())
    );

    b.write("config/app.bin", token);
    b.git("add --all").await;
    b.git("commit -m Leak").await;
    b.commits("config/app.bin", "taken out again").await;
    b.failed("git_push", here(), "validation_failed").await.says("config/app.bin").wrote_nothing();
    let head = b.git("rev-parse HEAD").await;
    b.write("a.txt", "a\n");
    b.failed("cicd_start", commit_all(), "validation_failed").await.says("config/app.bin");
    assert_eq!((b.remote("main").await, b.git("rev-parse HEAD").await), (first, head));
}

async fn filtered_files_and_nested_repositories_are_not_committed(w: World) {
    let b = Workbench::cloned(w).await;
    let first = b.commits(".gitattributes", "*.key filter=git-crypt\nopen.key -filter\n").await;
    b.write("secret.key", "plain text");
    b.failed("git_commit", commit_all(), "validation_failed").await.says("secret.key");
    b.write(".gitattributes", "");
    b.failed("git_commit", commit_all(), "validation_failed").await.says("secret.key");
    assert_eq!(b.git("rev-parse HEAD").await, first);

    fs::rename(b.copy.join("secret.key"), b.copy.join("open.key")).unwrap();
    b.ok("git_commit", commit_all()).await;
    b.ok("git_clone", json!({"dir": "rocket/nested"})).await;
    b.failed("git_commit", commit_all(), "validation_failed").await.says("repository of its own");
}

async fn lfs_pointers_are_not_pushed_without_their_content(w: World) {
    let b = Workbench::cloned(w).await;
    let id = "abcd".repeat(16);
    b.commits("film.mp4", &format!("version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize 4\n"))
        .await;
    b.write(format!(".git/lfs/objects/ab/cd/{id}"), "film");
    b.failed("git_push", here(), "validation_failed").await.says("film.mp4").wrote_nothing();
    fs::remove_dir_all(b.copy.join(".git/lfs")).unwrap();
    b.ok("git_push", here()).await;
}

async fn no_secret_is_in_an_argument_or_a_file(w: World) {
    let b = Workbench::empty(w).await;
    b.colleague_pushes("main", "README.md", "# Rocket\n").await;
    let (mut host, spy) = b.spied_on().await;
    host.call("git_clone", json!({"owner": "acme", "repo": "rocket", "dir": "rocket"})).await;
    b.write("a.txt", "a\n");
    for (tool, arguments) in writes_in("rocket") {
        host.call(tool, arguments).await.is(json!({"outcome": "ok"}));
    }

    let arguments = spy.take().concat().join(" ");
    assert!(arguments.contains("clone") && arguments.contains("push"), "{arguments}");
    assert!(
        host.log().lines().any(|line| line.contains("git_push") && line.contains("acme/rocket")),
        "{}",
        host.log()
    );
    let mut as_sent = b.writer.with_password(&b.writer.token);
    as_sent.login = "oauth2".into();
    let header = as_sent.basic().header_value().unwrap();
    for text in [arguments, host.log(), b.read(".git/config"), b.read(".git/logs/refs/remotes/origin/topic")]
    {
        for secret in
            [&b.writer.token, &b.writer.password, header.expose_secret().trim_start_matches("Basic ")]
        {
            assert!(!text.contains(secret), "{text}");
        }
    }
}

async fn the_users_ignore_list_holds(w: World) {
    let b = Workbench::cloned(w).await;
    let home = b.scratch().join("home");
    write(
        &home.join(".gitconfig"),
        "[core]\nexcludesFile = ~/ignored\n[user]\nname = Owner\nemail = owner@example.com\n",
    );
    write(&home.join("ignored"), ".env\n");
    b.write(".env", "KEY=1\n");
    b.write("a.txt", "a\n");
    let mut command = b.command(&["mcp"]);
    command.env("HOME", home);
    Host::ready(command).await.call("git_commit", commit_all()).await.has(json!({"files": ["a.txt"]}));
    assert_eq!(b.git("log -1 --format=%an").await, b.writer.login);
}

async fn a_relative_path_never_finds_a_git_in_the_working_copy(w: World) {
    let b = Workbench::cloned(w).await;
    script(&b.copy.join("git"), ": > ran");
    for (path, outcome) in [(format!(".::{}", std::env::var("PATH").unwrap()), "ok"), (".".into(), "refused")]
    {
        let mut command = b.command(&["mcp"]);
        command.env("PATH", path);
        Host::ready(command).await.call("git_status", here()).await.is(json!({"outcome": outcome}));
    }
    assert!(!b.copy.join("ran").exists());
}
