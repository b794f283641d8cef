use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown, symlink};

use nix::sys::stat::Mode;

use crate::support::host::{private_folder, write_private};
use crate::support::*;

const NOBODY: u32 = 65534;
const SECRET: &str = "hunter2-hunter2";

async fn whoami(w: &World, file: &str) -> Answer {
    w.call("whoami", json!({"credential_file": file})).await
}

async fn is_refused(w: &World, file: &str, reason: &str) -> Answer {
    let refusal = w.refused("whoami", json!({"credential_file": file}), reason).await;
    assert!(!refusal.to_string().contains(SECRET), "{refusal}");
    refusal
}

#[tokio::test]
async fn each_call_reads_its_own_file_afresh() {
    let w = World::on_loopback().await;
    let [first, second] =
        [&w.admin, &w.reader].map(|user| write_private(w.scratch(), user.credential_file()));
    whoami(&w, &first).await.has(json!({"login": "alice"}));
    whoami(&w, &second).await.has(json!({"login": "carol"}));
    fs::write(&first, w.writer.credential_file()).unwrap();
    whoami(&w, &first).await.has(json!({"login": "bob"}));
    fs::remove_file(&first).unwrap();
    is_refused(&w, &first, "credential_unreadable").await.says(&first);
}

#[tokio::test]
async fn the_path_must_be_given_in_full() {
    let w = World::on_loopback().await;
    is_refused(&w, "", "credential_missing").await.says("credential_file");
    for path in ["bob.env", "~/bob.env", "$HOME/bob.env", SECRET] {
        is_refused(&w, path, "credential_not_absolute").await;
    }
}

#[tokio::test]
async fn a_file_that_others_could_reach_is_unsafe() {
    let (w, folder) = (World::on_loopback().await, private_folder());
    let file = write_private(folder.path(), w.writer.credential_file());
    let at = |name: &str| w.scratch().join(name).display().to_string();

    symlink(&file, at("link")).unwrap();
    symlink(folder.path(), at("through")).unwrap();
    nix::unistd::mkfifo(at("pipe").as_str(), Mode::S_IRUSR | Mode::S_IWUSR).unwrap();
    let through_link = file.replace(folder.path().to_str().unwrap(), &at("through"));
    for path in [at("link"), through_link, at("pipe"), at("")] {
        is_refused(&w, &path, "credential_unsafe").await;
    }

    for (file_mode, folder_mode, fix) in
        [(0o640, 0o700, "0600"), (0o604, 0o700, "0600"), (0o600, 0o750, "0700")]
    {
        fs::set_permissions(&file, Permissions::from_mode(file_mode)).unwrap();
        fs::set_permissions(folder.path(), Permissions::from_mode(folder_mode)).unwrap();
        is_refused(&w, &file, "credential_unsafe").await.says(fix);
    }
}

#[tokio::test]
#[cfg_attr(not(as_root), ignore = "only root can give a file away")]
async fn a_file_or_a_folder_of_another_user_is_unsafe() {
    let w = World::on_loopback().await;
    for (is_file_given_away, cause) in [(true, "it must belong"), (false, "its folder must belong")] {
        let folder = private_folder();
        let file = write_private(folder.path(), w.writer.credential_file());
        whoami(&w, &file).await.has(json!({"login": "bob"}));
        chown(if is_file_given_away { file.as_ref() } else { folder.path() }, Some(NOBODY), None).unwrap();
        is_refused(&w, &file, "credential_unsafe").await.says(cause);
    }
}

#[tokio::test]
async fn a_file_as_people_write_it_reads_like_a_clean_one() {
    let w = World::on_loopback().await;
    let token = &w.writer.token;
    w.fake().add_user("dave", "a#b $HOME = 'c' \"é\"", false);
    for (text, login) in [
        (format!("\u{feff}VBCDX_AGENTS_USER=bob\r\n\r\n# note\r\nVBCDX_AGENTS_TOKEN={token}"), "bob"),
        (format!("export vbcdx_agents_user = bob\n  export Vbcdx_Agents_Token = '{token}'  \n"), "bob"),
        (
            format!(
                "EDITOR=vi\nVBCDX_AGENTS_ROLE=x\nVBCDX_AGENTS_USER=bob\nVBCDX_AGENTS_TOKEN=\"{token}\"\n"
            ),
            "bob",
        ),
        ("VBCDX_AGENTS_USER=dave\nVBCDX_AGENTS_PASSWORD=a#b $HOME = 'c' \"é\"\n".to_owned(), "dave"),
        (
            "VBCDX_AGENTS_USER=dave\nVBCDX_AGENTS_PASSWORD=\"a#b $HOME = 'c' \\\"\\u00e9\\\"\"\n".to_owned(),
            "dave",
        ),
    ] {
        whoami(&w, &write_private(w.scratch(), text)).await.has(json!({"login": login}));
    }
}

#[tokio::test]
async fn an_error_gives_the_path_the_line_and_a_template_but_no_content() {
    let w = World::on_loopback().await;
    for second_line in [
        "vbcdx_agents_user=SECRET",
        "VBCDX_AGENTS_TOKEN='SECRET",
        "VBCDX_AGENTS_TOKEN=\"SECRET",
        "VBCDX_AGENTS_TOKEN='SECRET' more",
        "VBCDX_AGENTS_PASSWORD=\"SECRET\\n\"",
        "VBCDX_AGENTS_PASSWORD=SECRET\0",
        "VBCDX_AGENTS_TOKNE=SECRET",
        "SECRET",
    ] {
        let file = write_private(
            w.scratch(),
            format!("VBCDX_AGENTS_USER=bob\n{}\n", second_line.replace("SECRET", SECRET)),
        );
        is_refused(&w, &file, "credential_malformed")
            .await
            .says(&file)
            .says("line 2")
            .says("VBCDX_AGENTS_TOKEN=");
    }
    for text in ["", "VBCDX_AGENTS_TOKEN=SECRET", "VBCDX_AGENTS_USER=SECRET\nVBCDX_AGENTS_TOKEN= \n"] {
        is_refused(&w, &write_private(w.scratch(), text.replace("SECRET", SECRET)), "credential_key_missing")
            .await;
    }
}

#[tokio::test]
async fn a_pinned_file_leaves_the_schemas_and_shuts_out_every_other() {
    let w = World::on_loopback().await;
    let mut host = w.host().await;
    let listed = host.request("tools/list", json!({})).await;
    let tools = listed["result"]["tools"].as_array().unwrap();
    assert!(tools.iter().all(|tool| tool["inputSchema"]["properties"]["credential_file"].is_null()));

    host.call("whoami", json!({})).await.has(json!({"login": "bob"}));
    let other = write_private(w.scratch(), w.admin.credential_file());
    host.call("whoami", json!({"credential_file": other})).await.is(json!({"outcome": "refused"}));
}

#[tokio::test]
async fn secrets_never_come_from_the_environment() {
    let w = World::on_loopback().await;
    let mut command = w.command(&["mcp"]);
    command.env_remove("VBCDX_FORGEJO_CREDENTIAL_FILE").env("VBCDX_AGENTS_USER", "bob");
    command.env("VBCDX_AGENTS_TOKEN", &w.writer.token).env("VBCDX_FORGEJO_TOKEN", &w.writer.token);
    let answer = host::Host::ready(command).await.call("whoami", json!({})).await;
    answer.is(json!({"outcome": "refused", "reason": "credential_missing"}));
}

#[tokio::test]
async fn a_misspelt_argument_of_the_engines_is_given_its_name() {
    let w = World::on_loopback().await;
    let misspelt = json!({"id": 1, "credentials_file": "/", "confirmation": "yes"});
    w.refused("delete_comment", misspelt, "validation_failed").await.says(", confirm, credential_file.");
}
