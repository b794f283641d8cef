//! The git tools at their everyday work.

use std::fs;

use futures_util::future::join_all;

use crate::support::workbench::{Workbench, git, plain_git};
use crate::support::*;

scenarios!([stdio, real]: clones_branches_commits_and_pushes);
scenarios!(
    [v17, real]:
    starts_an_empty_repository,
    clones_a_branch_a_tag_or_a_commit,
    a_failed_clone_leaves_nothing,
    pulls_forward_only_and_keeps_uncommitted_work,
    a_rejected_push_loses_no_commit,
    only_a_rejected_token_brings_the_password,
    pushes_a_large_commit,
);
scenarios!([real]: a_tokens_scopes_hold_for_git);
scenarios!(
    [v17]:
    commits_only_the_named_paths,
    commits_what_git_add_would,
    switching_never_discards,
    calls_on_one_working_copy_take_turns,
    does_not_commit_in_the_middle_of_a_merge,
    a_long_diff_reads_on_with_the_token_masked,
    works_in_linked_worktrees_and_shallow_clones,
    a_branch_may_take_the_place_of_a_folder_of_branches,
    a_push_is_confirmed_whatever_became_of_the_notes_of_origin,
    each_tool_starts_few_processes_and_makes_few_requests,
);

fn here() -> Value {
    json!({"dir": "rocket"})
}

async fn clones_branches_commits_and_pushes(w: World) {
    let b = Workbench::empty(w).await;
    let first = b.colleague_pushes("main", "README.md", "# Rocket\n").await;
    b.ok("git_clone", here()).await.has(json!({"dir": b.copy, "branch": "main", "sha": first}));
    let branch = "fix/a#1+é";
    let made = b.ok("git_branch", json!({"dir": b.copy, "name": branch, "create": true})).await;
    made.has(json!({"branch": branch, "sha": first}));

    b.write("README.md", "# Rocket\nFlies.\n");
    b.write("docs/50% [a]*.md", "new\n");
    b.ok("git_status", here()).await.has(json!({"branch": branch, "ahead": null, "changes": {"items": [
        {"path": "README.md", "unstaged": "modified"},
        {"path": "docs/50% [a]*.md", "unstaged": "untracked"},
    ]}}));
    b.ok("git_diff", here()).await.says("+Flies.");
    let commit = b.ok("git_commit", json!({"dir": "rocket", "message": "--amend $(it)\n\n# Why"})).await;
    commit.has(json!({"files": ["README.md", "docs/50% [a]*.md"]})).is(json!({"verification": "confirmed"}));
    let author = format!("{} <{}>", b.writer.login, string(&b.by(&b.writer).get("/user").await["email"]));
    assert_eq!(
        git(&b.copy, &["log", "-1", "--format=%an <%ae>%n%B"]).await,
        format!("{author}\n--amend $(it)\n\n# Why")
    );

    let pushed = b.ok("git_push", here()).await;
    pushed.has(json!({"branch": branch, "sha": commit["sha"]}));
    assert!(pushed.text.starts_with("ok (confirmed) git push\n"), "{pushed}");
    assert_eq!((b.remote(branch).await, b.remote("main").await), (string(&commit["sha"]), first));
    b.ok("git_status", here()).await.has(json!({"ahead": 0, "behind": 0, "changes": {"total": 0}}));
    assert_eq!(b.git("rev-parse --abbrev-ref @{upstream}").await, format!("origin/{branch}"));
    b.ok("git_push", here()).await.has(json!({"sha": commit["sha"]})).notes("already");
    b.git("fsck --strict").await;
}

async fn starts_an_empty_repository(w: World) {
    let b = Workbench::empty(w).await;
    b.ok("git_clone", here()).await.has(json!({"branch": "main", "sha": null}));
    b.ok("git_clone", json!({"dir": "second"})).await;
    b.failed("git_push", here(), "not_found").await;
    b.ok("git_branch", json!({"dir": "rocket", "name": "first", "create": true})).await;
    let sha = b.commits("a.txt", "a\n").await;
    b.ok("git_push", here()).await;
    assert_eq!(b.remote("first").await, sha);

    let sha = b.colleague_pushes("main", "b.txt", "b\n").await;
    b.ok("git_pull", json!({"dir": "second"})).await.has(json!({"branch": "main", "sha": sha}));
    assert!(b.workspace.join("second/b.txt").exists());
}

async fn clones_a_branch_a_tag_or_a_commit(w: World) {
    let b = Workbench::empty(w).await;
    let first = b.colleague_pushes("main", "a.txt", "a\n").await;
    b.colleague_asks("push", "HEAD:refs/tags/v1").await;
    let second = b.colleague_pushes("topic", "b.txt", "b\n").await;
    b.colleague_asks("push", "HEAD~:refs/tags/topic").await;
    b.failed("git_clone", json!({"dir": "new", "ref": "refs/heads/v1"}), "not_found").await;
    for (dir, reference, expected) in [
        (".", "topic", json!({"branch": "topic", "sha": second})),
        ("deep/er/tag", "refs/tags/v1", json!({"branch": null, "sha": first})),
        ("tag", "v1", json!({"branch": null, "sha": first})),
        ("namesake", "refs/tags/topic", json!({"branch": null, "sha": first})),
        ("branch", "refs/heads/topic", json!({"branch": "topic", "sha": second})),
        ("--commit", &second, json!({"branch": null, "sha": second})),
    ] {
        b.ok("git_clone", json!({"dir": dir, "ref": reference})).await.has(expected);
        assert!(b.workspace.join(dir).join("a.txt").exists());
    }
    b.failed("git_push", json!({"dir": "--commit"}), "conflict").await.says("No branch");
}

async fn a_failed_clone_leaves_nothing(w: World) {
    let b = Workbench::empty(w).await;
    b.colleague_pushes("main", "a.txt", "a\n").await;
    b.failed("git_clone", json!({"dir": "a/b", "repo": "rokcet"}), "not_found").await;
    b.failed("git_clone", json!({"dir": "a/b", "ref": "mian"}), "not_found").await;
    b.failed("git_clone", json!({"dir": "a/b", "ref": "1".repeat(40)}), "not_found").await;
    assert_eq!(b.workspace.read_dir().unwrap().count(), 0);

    b.write("mine.txt", "mine");
    b.refused("git_clone", here(), "validation_failed").await.says("new or empty");
    b.refused("git_status", here(), "validation_failed").await.says("not a git working copy");
    assert_eq!(b.read("mine.txt"), "mine");
}

async fn pulls_forward_only_and_keeps_uncommitted_work(w: World) {
    let b = Workbench::cloned(w).await;
    let theirs = b.colleague_pushes("main", "README.md", "# Theirs\n").await;
    b.write("README.md", "# Mine\n");
    b.failed("git_pull", here(), "conflict").await.says("not committed");
    assert_eq!(b.read("README.md"), "# Mine\n");
    b.ok("git_status", here()).await.has(json!({"ahead": 0, "behind": 1}));
    b.failed("git_push", here(), "conflict").await.says("git_pull");

    b.git("restore README.md").await;
    b.write("notes.txt", "mine\n");
    b.ok("git_pull", here()).await.has(json!({"branch": "main", "sha": theirs}));
    assert_eq!(b.read("README.md") + &b.read("notes.txt"), "# Theirs\nmine\n");

    let topic = b.colleague_pushes("topic", "topic.txt", "t\n").await;
    b.ok("git_pull", json!({"dir": "rocket", "branch": "topic"})).await.has(json!({"sha": topic}));
    b.failed("git_pull", json!({"dir": "rocket", "branch": "tpoic"}), "not_found").await;
    let mine = b.commits("notes.txt", "mine\n").await;
    b.ok("git_pull", here()).await.has(json!({"branch": "main", "sha": mine})).notes("already");
    b.colleague_pushes("main", "more.txt", "m\n").await;
    b.failed("git_pull", here(), "conflict").await.says("fast-forward");
    assert_eq!(b.git("rev-parse HEAD").await, mine);
}

async fn a_rejected_push_loses_no_commit(w: World) {
    let b = Workbench::cloned(w).await;
    let (first, mine) = (b.remote("main").await, b.commits("a.txt", "a\n").await);
    b.by(&b.reader).failed("git_push", here(), "permission_denied").await;
    b.protect_main().await;
    b.failed("git_push", here(), "permission_denied")
        .await
        .says("protected")
        .is(json!({"request": {"attempted": true}}));
    assert_eq!(b.remote("main").await, first);

    let theirs = b.colleague_pushes("topic", "b.txt", "b\n").await;
    b.ok("git_branch", json!({"dir": "rocket", "name": "topic", "create": true})).await;
    b.failed("git_push", here(), "conflict").await.says("No commit is lost").wrote_nothing();
    assert_eq!(b.remote("topic").await, theirs);
    assert_eq!(b.git("rev-parse main topic").await, format!("{mine}\n{mine}"));
}

async fn only_a_rejected_token_brings_the_password(w: World) {
    let b = Workbench::cloned(w).await;
    let (sha, revoked) = (b.commits("a.txt", "a\n").await, b.writer.with_token("0".repeat(40)));
    b.by(&revoked.with_password("")).failed("git_push", here(), "credential_rejected").await;
    b.by(&revoked).ok("git_push", here()).await;
    assert_eq!(b.remote("main").await, sha);

    // Here git and REST each meet the 401, side by side.
    b.write("a.txt", "b\n");
    let started = b.by(&revoked).accepted("cicd_start", json!({"dir": "rocket", "message": "More"})).await;
    assert_eq!(b.remote("main").await, started["sha"]);
}

async fn a_tokens_scopes_hold_for_git(w: World) {
    let b = Workbench::cloned(w.repository("secret", json!({"private": true})).await).await;
    let sha = b.commits("a.txt", "a\n").await;
    let read_only = b.scoped(&b.writer, &["read:repository"]).await;
    b.by(&read_only).ok("git_pull", here()).await;
    b.by(&read_only).failed("git_push", here(), "permission_denied").await.says("write:repository");
    assert_ne!(b.remote("main").await, sha);
}

async fn commits_only_the_named_paths(w: World) {
    let b = Workbench::cloned(w).await;
    for path in ["src/a.rs", "src2/b.rs", "staged.txt", "*"] {
        b.write(path, "text\n");
    }
    b.git("add staged.txt").await;
    let commit = |paths: Value| json!({"dir": "rocket", "message": "Some", "paths": paths});
    b.refused("git_commit", commit(json!([])), "validation_failed").await.says("is empty");
    b.failed("git_commit", commit(json!(["src", "scr/a.rs"])), "not_found").await.says("src/a.rs");
    b.ok("git_commit", commit(json!(["src", "*"]))).await.has(json!({"files": ["*", "src/a.rs"]}));
    assert_eq!(b.git("status --short").await, "A  staged.txt\n?? src2/");
    b.ok("git_diff", json!({"dir": "rocket", "staged": true})).await.says("b/staged.txt");

    b.ok("git_commit", commit(Value::Null)).await.has(json!({"file_count": 2}));
    b.failed("git_commit", commit(Value::Null), "conflict").await.says("nothing to commit").wrote_nothing();
}

async fn commits_what_git_add_would(w: World) {
    let b = Workbench::cloned(w).await;
    b.write("folder/inner.txt", "inner\n");
    b.write("gone.txt", "gone\n");
    b.commits(".env", "LOCAL=1\n").await;
    b.git("config user.name Robot").await;
    b.git("config user.email robot@example.com").await;
    b.git("config core.autocrlf input").await;

    b.git("rm --cached .env").await;
    b.write(".gitignore", ".env\n");
    b.write(".git/info/exclude", "*.log\n");
    b.write("build.log", "noise");
    fs::remove_dir_all(b.copy.join("folder")).unwrap();
    b.write("folder", "now a file\r\n");
    for file in ["gone.txt", "README.md"] {
        fs::remove_file(b.copy.join(file)).unwrap();
    }
    b.write("README.md/now a folder", "text\n");
    std::os::unix::fs::symlink("folder", b.copy.join("link")).unwrap();
    b.ok("git_commit", json!({"dir": "rocket", "message": "Reshape"})).await;

    assert_eq!(
        b.git("ls-tree -r --name-only HEAD").await,
        ".gitignore\nREADME.md/now a folder\nfolder\nlink"
    );
    assert_eq!(b.git("cat-file -s HEAD:folder").await, "now a file\n".len().to_string());
    assert_eq!(b.git("log -1 --format=%an,%ce").await, "Robot,robot@example.com");
    assert_eq!((b.git("status --short").await, b.read(".env")), (String::new(), "LOCAL=1\n".into()));
}

async fn switching_never_discards(w: World) {
    let b = Workbench::empty(w).await;
    b.colleague_pushes("main", ".gitignore", "*.env\n").await;
    let topic = b.colleague_pushes("topic", "local.env", "theirs").await;
    b.ok("git_clone", here()).await;
    let to = |name: &str, create: bool| json!({"dir": "rocket", "name": name, "create": create});
    b.write("local.env", "ignored, and still precious");
    b.failed("git_branch", to("topic", false), "conflict").await;
    assert_eq!(b.read("local.env"), "ignored, and still precious");
    b.failed("git_branch", to("topic", true), "conflict").await.says("exists");
    b.failed("git_branch", to("tpoic", false), "not_found").await;
    for name in ["-f", "HEAD", "a.lock", "refs/tags/v1", "a:b"] {
        b.refused("git_branch", to(name, true), "validation_failed").await;
    }

    fs::rename(b.copy.join("local.env"), b.copy.join("notes.txt")).unwrap();
    b.ok("git_branch", to("topic", false)).await.has(json!({"branch": "topic", "sha": topic}));
    assert_eq!(b.git("status --short").await, "?? notes.txt");
    b.git("switch --detach").await;
    b.git("commit --allow-empty -m Adrift").await;
    b.failed("git_branch", to("main", false), "conflict").await.says("on no branch");
    b.ok("git_branch", to("rescued", true)).await;
    b.ok("git_branch", to("main", false)).await.has(json!({"branch": "main"}));
}

async fn calls_on_one_working_copy_take_turns(w: World) {
    let b = Workbench::cloned(w).await;
    let paths = ["a.txt", "b.txt", "c.txt"];
    paths.iter().for_each(|path| b.write(path, path));
    join_all(
        paths.map(|path| b.ok("git_commit", json!({"dir": "rocket", "message": path, "paths": [path]}))),
    )
    .await;
    assert_eq!(b.git("rev-list --count HEAD").await + &b.git("status --short").await, "4");
}

async fn does_not_commit_in_the_middle_of_a_merge(w: World) {
    let b = Workbench::cloned(w).await;
    b.colleague_pushes("main", "README.md", "# Theirs\n").await;
    b.commits("README.md", "# Mine\n").await;
    b.failed("git_pull", here(), "conflict").await;
    assert!(!plain_git(&b.copy).args(["merge", "origin/main"]).output().await.unwrap().status.success());
    let status = b.ok("git_status", here()).await;
    status.has(json!({"in_progress": "merge", "changes": {"items": [{"unstaged": "conflicted"}]}}));
    b.ok("git_diff", here()).await.says("<<<<<<<");
    b.failed("git_commit", json!({"dir": "rocket", "message": "Markers"}), "conflict").await.says("merge");
}

async fn a_long_diff_reads_on_with_the_token_masked(w: World) {
    let b = Workbench::cloned(w).await;
    b.commits("small.txt", "old\n").await;
    b.write("small.txt", "new\n");
    b.write("README.md", format!("é {} ", b.writer.token).repeat(300));
    let small = b.with("MAX_RESULT_BYTES", 4096);
    let whole = small.read_on("git_diff", here(), "diff", "offset", "next_offset").await;
    assert_eq!(
        whole.trim_end(),
        b.git("diff").await.replace(&b.writer.token, &"*".repeat(b.writer.token.len()))
    );
    small
        .ok("git_diff", json!({"dir": "rocket", "paths": ["small.txt"]}))
        .await
        .has(json!({"truncated": false}))
        .says("+new");
    small.failed("git_diff", json!({"dir": "rocket", "offset": 1_000_000}), "validation_failed").await;
}

async fn works_in_linked_worktrees_and_shallow_clones(w: World) {
    let b = Workbench::cloned(w).await;
    b.colleague_pushes("main", "second.txt", "2\n").await;
    b.git("worktree add -b linked ../linked").await;
    git(&b.workspace, &["clone", "--depth=1", &format!("file://{}", b.colleague.display()), "shallow"]).await;
    git(&b.workspace.join("shallow"), &["remote", "set-url", "origin", &b.remote_url()]).await;
    b.failed("git_pull", json!({"dir": "linked", "branch": "main"}), "conflict").await;
    b.failed("git_branch", json!({"dir": "rocket", "name": "linked"}), "conflict").await;

    for (dir, branch) in [("linked", "linked"), ("shallow", "main")] {
        fs::write(b.workspace.join(dir).join("new.txt"), dir).unwrap();
        let commit = b.ok("git_commit", json!({"dir": dir, "message": "Add"})).await;
        b.ok("git_push", json!({"dir": dir})).await;
        assert_eq!(b.remote(branch).await, commit["sha"]);
    }
    assert_eq!(b.git("status --short").await, "");
}

/// Past 1 MiB, git probes the server first and then sends the push in chunks.
async fn pushes_a_large_commit(w: World) {
    let b = Workbench::cloned(w).await;
    let noise: String = (0..40_000).map(|count| sha256(&count.to_string())).collect();
    let sha = b.commits("noise.txt", &noise).await;
    b.ok("git_push", here()).await;
    assert_eq!(b.remote("main").await, sha);
}

async fn a_branch_may_take_the_place_of_a_folder_of_branches(w: World) {
    let b = Workbench::empty(w).await;
    b.colleague_pushes("main", "a.txt", "a\n").await;
    b.colleague_pushes("fix", "b.txt", "b\n").await;
    b.colleague_pushes("old/one", "c.txt", "c\n").await;
    b.ok("git_clone", here()).await;
    let create = |name: &str| json!({"dir": "rocket", "name": name, "create": true});
    b.failed("git_branch", create("main/next"), "conflict").await.says("beside");
    b.failed("git_pull", json!({"dir": "rocket", "branch": "old"}), "not_found").await;
    b.git("rev-parse --verify origin/old/one").await;

    for gone in [":refs/heads/fix", ":refs/heads/old/one"] {
        b.colleague_asks("push", gone).await;
    }
    let theirs = b.colleague_pushes("old", "d.txt", "d\n").await;
    b.ok("git_pull", json!({"dir": "rocket", "branch": "old"})).await.has(json!({"sha": theirs}));
    b.ok("git_branch", create("fix/typo")).await;
    for content in ["one", "two"] {
        let sha = b.commits("a.txt", content).await;
        b.ok("git_push", here()).await;
        assert_eq!(b.remote("fix/typo").await, sha);
    }
    b.ok("git_status", here()).await.has(json!({"ahead": 0}));
}

async fn a_push_is_confirmed_whatever_became_of_the_notes_of_origin(w: World) {
    let b = Workbench::cloned(w).await;
    b.ok("git_branch", json!({"dir": "rocket", "name": "topic", "create": true})).await;
    let sha = b.commits("a.txt", "a\n").await;
    b.ok("git_push", here()).await;
    b.colleague_asks("push", ":refs/heads/topic").await;
    b.ok("git_push", here()).await;
    assert_eq!(b.remote("topic").await, sha);

    let sha = b.commits("a.txt", "b\n").await;
    b.write(".git/refs/remotes/origin/topic.lock", "");
    b.ok("git_push", here()).await.has(json!({"sha": sha}));
}

/// Git starts more of its own for an exchange, which are not counted.
async fn each_tool_starts_few_processes_and_makes_few_requests(w: World) {
    let b = Workbench::cloned(w).await;
    let (mut host, spy) = b.spied_on().await;
    host.call("git_status", here()).await;
    b.colleague_pushes("main", "b.txt", "b\n").await;
    let message = json!({"dir": "rocket", "message": "Change"});
    for (tool, arguments, processes, requests) in [
        ("git_clone", json!({"owner": b.org, "repo": b.repo, "dir": "second"}), 5, 3),
        ("git_pull", here(), 8, 3),
        ("git_status", here(), 4, 0),
        ("git_diff", here(), 3, 0),
        ("git_commit", message.clone(), 15, 0),
        ("git_push", here(), 8, 4),
        ("cicd_start", message, 17, 4),
        ("git_branch", json!({"dir": "rocket", "name": "topic", "create": true}), 5, 0),
    ] {
        b.write("a.txt", tool);
        b.host().inject(|_| None);
        spy.take();
        host.call(tool, arguments).await.is(json!({"reason": null}));
        let (started, sent) = (spy.take(), b.host().requests.lock().unwrap().clone());
        assert_eq!((started.len(), sent.len()), (processes, requests), "{tool}: {started:?} {sent:?}");
    }
}
