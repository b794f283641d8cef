//! `login`, `doctor`, `tools`, `completions` and `--env-file`, in an empty home folder.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use vbcdx_forgejo::app::setup::hosts;

use super::cli::Run;
use crate::faults::sockets::behind_tls;
use crate::support::host::{Host, binary, private_folder, write_private};
use crate::support::loopback::{listen, serve};
use crate::support::sources::assert_generated;
use crate::support::*;

scenarios!([stdio, real]:
    from_an_empty_home_to_a_first_call,
    login_saves_nothing_bad_and_loses_nothing,
    doctor_names_each_missing_scope,
    doctor_tells_a_bad_file_from_a_bad_token,
    doctor_finds_the_root_above_a_pasted_address,
);

fn saved_file(w: &World) -> String {
    format!("{}/.config/vbcdx/forgejo.env", w.scratch().display())
}

async fn login(w: &World, flags: &[&str], input: &str) -> Run {
    let mut command = binary(&["login", w.setting("URL")], [("OUTPUT", "${UNSET}")]);
    let piped = command.args(flags).env("HOME", w.scratch()).stdin(Stdio::piped());
    let mut child = piped.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // It may have refused, and gone, before it reads.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes()).await;
    Run::from(child.wait_with_output().await.unwrap())
}

async fn doctor(w: &World, user: &User) -> Run {
    let file = write_private(w.scratch(), user.with_password("").credential_file());
    let run = Run::of(w.command(&["doctor", "--credential-file", &file])).await;
    assert!(!run.stdout.contains(&user.token) && !run.stderr.contains(&user.token));
    run
}

impl Run {
    #[track_caller]
    fn shows(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no {words:?} in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }
}

async fn from_an_empty_home_to_a_first_call(w: World) {
    let pasted = format!("\u{feff} {} \r\n", w.writer.token);
    let printed = login(&w, &["--writes", "write"], &pasted).await.exits(0).shows(&w.writer.login).stdout;
    assert!(!printed.contains(&w.writer.token) && !printed.contains("${"), "{printed}");
    let checked = Run::of(w.command(&["doctor", "--credential-file", &saved_file(&w)]))
        .await
        .exits(0)
        .shows("write:repository");
    assert!(!checked.stdout.contains("FAIL") && !checked.stdout.contains("skip"), "{}", checked.stdout);

    // The registration alone, with nothing from this shell, gives a working server.
    let cursor = printed.lines().find(|line| line.starts_with("{\"mcpServers\"")).unwrap();
    let server = &serde_json::from_str::<Value>(cursor).unwrap()["mcpServers"]["forgejo"];
    let mut command = Command::new(string(&server["command"]));
    command.arg(string(&server["args"][0])).env_clear().kill_on_drop(true);
    command.envs(server["env"].as_object().unwrap().iter().map(|(name, value)| (name, string(value))));
    Host::ready(command)
        .await
        .call("whoami", json!({}))
        .await
        .has(json!({"login": w.writer.login, "writes": "write"}));
}

async fn login_saves_nothing_bad_and_loses_nothing(w: World) {
    let (file, token) = (saved_file(&w), &w.writer.token);
    let nameless = w.scoped(&w.writer, &["read:repository"]).await.token;
    login(&w, &[], &"0".repeat(40)).await.exits(1).shows("/user/settings/applications");
    login(&w, &[], "\n").await.exits(1).shows("Token is empty");
    login(&w, &[], &format!("token {token}")).await.exits(1).shows("Paste it alone");
    login(&w, &[], &nameless).await.exits(1).shows("--user");
    login(&w, &["--user", &w.admin.login], token).await.exits(1).shows("belongs to");
    login(&w, &["--password"], &format!("{token}\nwrong\n")).await.exits(1).shows("password");
    assert!(!fs::exists(&file).unwrap());

    login(&w, &["--password"], &format!("{token}\n{}\n", w.writer.password)).await.exits(0);
    login(&w, &[], &w.admin.token).await.exits(1).shows("--replace");
    assert_eq!(fs::read_to_string(&file).unwrap(), w.writer.credential_file());
    let only =
        login(&w, &["--replace", "--user", &w.writer.login, "--host", "codex"], &nameless).await.exits(0);
    assert!(!only.shows("VBCDX_FORGEJO_OUTPUT=text").stdout.contains("Cursor"));
    assert!(fs::read_to_string(&file).unwrap().contains(&nameless));

    let shared = w.scratch().join("shared");
    fs::create_dir(&shared).unwrap();
    fs::set_permissions(&shared, Permissions::from_mode(0o755)).unwrap();
    login(&w, &["--file", &format!("{}/token", shared.display())], token).await.exits(1).shows("chmod 700");
    assert_eq!(fs::read_dir(shared).unwrap().count(), 0);
}

async fn doctor_names_each_missing_scope(w: World) {
    let reader = w.scoped(&w.writer, &["read:repository", "read:issue"]).await;
    let core = w.with("TOOLSETS", "core");
    doctor(&core.with("WRITES", "off"), &reader)
        .await
        .exits(0)
        .shows("warn  scopes      The token lacks read:user, for whoami.");
    let writing =
        doctor(&core, &reader).await.exits(1).shows("lacks write:issue").shows("lacks write:repository");
    assert!(
        !writing.stdout.contains("lacks read:issue") && !writing.stdout.contains("lacks read:repository")
    );

    let other = w.scoped(&w.writer, &["read:user"]).await;
    let everything = doctor(&w, &other).await.exits(1).stdout;
    let needed = vbcdx_forgejo::domain::catalog::entries().iter().flat_map(|entry| entry.spec.scopes);
    for scope in needed {
        assert_eq!(
            everything.contains(&format!("lacks {scope},")),
            *scope != "read:user",
            "{scope}\n{everything}"
        );
    }
}

async fn doctor_tells_a_bad_file_from_a_bad_token(w: World) {
    let file = write_private(w.scratch(), w.writer.credential_file());
    let check = async || {
        Run::of(binary(&["doctor"], [("URL", w.setting("URL")), ("CREDENTIAL_FILE", &file)])).await.exits(1)
    };
    fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    check().await.shows(&format!("fix: chmod 600 {file}\n")).shows("skip  sign-in");
    fs::remove_file(&file).unwrap();
    let real = write_private(w.scratch(), w.writer.credential_file());
    std::os::unix::fs::symlink(&real, &file).unwrap();
    check().await.shows(&format!("fix: Name it as {real}\n"));
    let commented = w.writer.with_token("").with_password(format!("{} # mine", w.writer.password));
    fs::remove_file(&file).unwrap();
    fs::rename(write_private(w.scratch(), commented.credential_file()), &file).unwrap();
    check().await.shows("A comment after the password");
    fs::remove_file(&file).unwrap();
    check().await.shows("write the file with `vbcdx-forgejo login`");
    doctor(&w, &w.writer.with_token("0".repeat(40))).await.exits(1).shows("fix: Make a new token at");
    Run::of(binary(&["doctor"], [("URL", w.setting("URL"))])).await.exits(0).shows("No file is named");
}

async fn doctor_finds_the_root_above_a_pasted_address(w: World) {
    let root = w.setting("URL");
    let pasted = w.with("URL", format!("{root}/{}/issues", w.slug()));
    doctor(&pasted, &w.writer).await.exits(1).shows(&format!("fix: Set VBCDX_FORGEJO_URL to {root}\n"));
}

#[tokio::test]
async fn each_wrong_address_gets_its_own_fix_and_never_the_token() {
    static GOT_CREDENTIAL: AtomicBool = AtomicBool::new(false);
    let w = World::on_loopback().await;
    let answering = async |status: u16, location: &'static str| {
        let page = move |headers: http::HeaderMap| async move {
            GOT_CREDENTIAL.fetch_or(headers.contains_key("authorization"), Ordering::SeqCst);
            (http::StatusCode::from_u16(status).unwrap(), [("location", location)], "<h1>\x1b[2JSign in</h1>")
        };
        serve(Router::new().fallback(page)).await
    };
    let closed = format!("http://{}", listen().await.1);
    for (url, fix) in [
        ("forgejo.example".to_owned(), "must be an http or https address"),
        (closed, "Check the host and port"),
        (w.setting("URL").replace("http:", "https:"), "Check the scheme"),
        (answering(200, "/").await, "a web page"),
        (answering(404, "/").await, "front page"),
        (answering(302, "/sso").await, "a sign-in page"),
        (answering(301, "https://moved.example/git/api/v1/version").await, "to https://moved.example/git\n"),
    ] {
        let w = w.with("URL", url);
        let checked = doctor(&w, &w.writer).await.exits(1).shows(fix).shows("skip  sign-in");
        assert!(!checked.stdout.contains('\x1b'));
        login(&w, &[], &w.writer.token).await.exits(1).shows(fix);
    }
    assert!(!GOT_CREDENTIAL.load(Ordering::SeqCst));
}

#[tokio::test]
async fn an_instance_that_answers_only_those_signed_in_is_still_recognised() {
    let w = World::on_loopback().await;
    let mut versions = 0;
    w.tap.inject(move |sent| {
        versions += usize::from(sent.path().ends_with("/version"));
        let (status, body) = match versions {
            // `login` asks once without the token, and `doctor` twice.
            1..=3 => (403, r#"{"message":"Only signed in user is allowed to call APIs."}"#),
            _ => (200, r#"{"version":"9.0.3+gitea-1.22.0\u001b[2J"}"#),
        };
        sent.path().ends_with("/version").then(|| Fault::Answer(status, Vec::new(), body.into()))
    });
    login(&w, &[], &w.writer.token).await.exits(0);
    doctor(&w, &w.writer).await.exits(0).shows("Forgejo 9.0.3+gitea-1.22.0 is not a supported version");
}

#[tokio::test]
async fn doctor_says_how_to_trust_a_certificate() {
    let (w, authority) = behind_tls(&World::on_fake().await, "127.0.0.1").await;
    doctor(&w, &w.writer).await.exits(1).shows("not trusted").shows("VBCDX_FORGEJO_CA_FILE");
    doctor(&w.with("CA_FILE", authority), &w.writer).await.exits(0).shows("with a trusted certificate");
}

#[tokio::test]
async fn an_env_file_is_read_only_when_named_and_after_the_real_environment() {
    let w = World::on_loopback().await;
    let (folder, credential) = (private_folder(), write_private(w.scratch(), w.writer.credential_file()));
    let settings = format!(
        "VBCDX_FORGEJO_URL={}\r\nVBCDX_FORGEJO_WRITES=full # careful\r\nexport VBCDX_FORGEJO_CREDENTIAL_FILE=\"{credential}\"\r\n",
        w.setting("URL")
    );
    fs::write(folder.path().join(".env"), settings).unwrap();
    let run = async |line: &str, writes: &str| {
        let mut command = binary(&line.split(' ').collect::<Vec<_>>(), [("WRITES", writes)]);
        command.current_dir(folder.path());
        Run::of(command).await
    };
    run("call whoami", "").await.exits(1).shows("VBCDX_FORGEJO_URL is not set");
    for (real, in_force) in [("", "full"), ("${WRITES}", "full"), ("off", "off")] {
        run("--env-file .env call whoami", real).await.exits(0).shows(&format!("writes: {in_force}"));
    }
    run("call --env-file=.env whoami", "").await.exits(0);
    run("doctor --env-file .env", "").await.exits(0).shows("Signed in as bob");
    run("call whoami --env-file .env", "").await.exits(2).shows("before the tool's name");
    run("--env-file missing.env mcp", "").await.exits(1).shows("missing.env: it cannot be read");
}

#[tokio::test]
async fn tools_lists_the_catalogue_and_says_what_is_on() {
    let listed = Run::of(binary(&["tools"], [("TOOLSETS", "protection")])).await.exits(0);
    let listed = listed.shows("core (off; add it to VBCDX_FORGEJO_TOOLSETS)").shows("protection (on)").stdout;
    assert_eq!(
        listed.lines().filter(|line| line.starts_with("  ")).count(),
        every_tool().as_array().unwrap().len()
    );
    assert_eq!(Run::bare("tools protection").await.exits(0).stdout.lines().count(), 6);
    Run::of(binary(&["tools"], [("TOOLSETS", "protect")])).await.exits(1).shows("comma list of: core");

    let manifest = Run::of(binary(&["manifest"], [("TOOLSETS", "core, Protection")])).await.exits(0).json();
    assert_eq!(manifest["tools"].as_array().unwrap().len(), 40);
}

#[tokio::test]
async fn completions_cover_commands_tools_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Run::bare(&format!("completions {shell}")).await.exits(0);
        script.shows("doctor").shows("edit_branch_protection").shows("required-approvals");
    }
    let bash = Run::bare("completions bash").await.stdout;
    for state in bash.lines().filter_map(|line| line.trim().strip_prefix("cmd=")) {
        let case = format!(" {})\n", state.trim_matches('"'));
        assert!(state == r#""""# || bash.contains(&case), "nothing completes after {state}");
    }
    Run::bare("completions dos").await.exits(2);
}

#[test]
fn each_host_example_is_current() {
    for (name, example) in hosts::examples() {
        assert_generated(&format!("config/hosts/{name}"), &example);
        let wants_text = ["claude-code.json", "codex.toml", "vscode.json"].contains(&name.as_str());
        assert!(
            example.contains("VBCDX_FORGEJO_OUTPUT") == wants_text && !example.contains("${"),
            "{example}"
        );
    }
}
