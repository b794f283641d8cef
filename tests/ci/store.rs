//! The `WatchStore` port's promises, on SQLite and on PostgreSQL.

use std::os::unix::fs::PermissionsExt;

use futures_util::future::join_all;
use vbcdx_forgejo::ports::watch_store::{EventFilter, Scope, Tally, Watch};

use super::{bare_commit, connect, on_both_stores, store_of};
use crate::support::*;

on_both_stores!(
    keeps_a_watch_until_its_one_event,
    of_many_racing_connections_one_wins,
    a_claim_puts_off_a_commit_until_it_is_woken,
    users_and_instances_are_apart,
    a_change_reaches_another_connection,
    a_newer_format_is_left_alone,
);

const ALICE: Scope = Scope { user: 1, credential_file: None };

fn watch(sha: &str) -> Watch {
    let (credential_file, plan) = (Some("/home/é's $1/file".to_owned()), r#"{"a":"'; --"}"#.to_owned());
    Watch { id: 0, user: 1, credential_file, sha: sha.to_owned(), plan, active_since: 100, deadline: 900 }
}

async fn keeps_a_watch_until_its_one_event(w: World) {
    let store = store_of(&w);
    assert_eq!(store.tally(1).await.unwrap(), Tally::default());
    let (first, second) =
        (store.add(&watch("a"), 0).await.unwrap(), store.add(&watch("b"), 0).await.unwrap());
    assert_eq!(store_of(&w).open(1, Some(first)).await.unwrap(), [Watch { id: first, ..watch("a") }]);

    assert!(store.end(second, "early", 200).await.unwrap());
    assert!(store.end(first, "late", 300).await.unwrap());
    assert!(!store.end(first, "again", 400).await.unwrap());
    let read = async |filter| store.events(1, filter, 9).await.unwrap();
    let all = read(EventFilter::default()).await;
    assert_eq!(
        all.iter().map(|told| (told.watch, &*told.event)).collect::<Vec<_>>(),
        [(second, "early"), (first, "late")]
    );
    assert_eq!(store.tally(1).await.unwrap(), Tally { last_event: all[1].id, ..Tally::default() });

    assert_eq!(store.hand_out(1, &[all[0].id]).await.unwrap(), [all[0].id]);
    assert_eq!(read(EventFilter { only_new: true, ..EventFilter::default() }).await, all[1..]);
    assert_eq!(read(EventFilter { after: all[0].id, ..EventFilter::default() }).await, all[1..]);
    assert_eq!(read(EventFilter { watch: Some(second), ..EventFilter::default() }).await, all[..1]);

    let open = store.add(&watch("c"), 0).await.unwrap();
    assert_eq!(read(EventFilter::default()).await, all);
    store.add(&watch("d"), 1000).await.unwrap();
    assert_eq!(read(EventFilter::default()).await, []);
    assert_eq!(store.open(1, None).await.unwrap()[0].id, open);
}

async fn of_many_racing_connections_one_wins(w: World) {
    // Their first use also races to make the tables.
    let stores: Vec<_> = (0..6).map(|_| store_of(&w)).collect();
    let mut ids = join_all(stores.iter().map(async |store| store.add(&watch("a"), 0).await.unwrap())).await;
    ids.sort_unstable();
    assert_eq!(ids, [1, 2, 3, 4, 5, 6]);

    let put_off = [("a".to_owned(), 500)];
    let claims =
        join_all(stores.iter().map(async |store| store.claim(&ALICE, 100, &put_off).await.unwrap().len()))
            .await;
    assert_eq!((claims.iter().sum::<usize>(), claims.iter().max()), (6, Some(&6)));
    let ended = join_all(stores.iter().map(async |store| store.end(1, "done", 200).await.unwrap())).await;
    assert_eq!(ended.into_iter().filter(|ended| *ended).count(), 1);
    let event = [stores[0].tally(1).await.unwrap().last_event];
    let taken = join_all(stores.iter().map(async |store| store.hand_out(1, &event).await.unwrap())).await;
    assert_eq!(taken.concat(), event);
}

async fn a_claim_puts_off_a_commit_until_it_is_woken(w: World) {
    let store = store_of(&w);
    let id = store.add(&watch("a"), 0).await.unwrap();
    store.add(&Watch { credential_file: None, ..watch("b") }, 0).await.unwrap();
    let due = async |scope, now| {
        store.due(scope, now, 9).await.unwrap().into_iter().map(|due| due.sha).collect::<Vec<_>>()
    };
    let of_file = Scope { user: 1, credential_file: watch("a").credential_file };
    assert_eq!(store.agenda().await.unwrap(), [(of_file.clone(), 100)]);
    assert_eq!(due(&of_file, 100).await, ["a"]);

    store.claim(&ALICE, 100, &[("a".into(), 500), ("b".into(), 500)]).await.unwrap();
    assert!(due(&ALICE, 499).await.is_empty());
    store.hasten(id, 300).await.unwrap();
    store.hasten(id, 400).await.unwrap();
    assert_eq!(due(&ALICE, 300).await, ["a"]);
    store.wake("b", 150).await.unwrap();
    assert_eq!(due(&ALICE, 150).await, ["b"]);
    assert_eq!(store.due(&ALICE, 150, 9).await.unwrap()[0].active_since, 150);
}

async fn users_and_instances_are_apart(w: World) {
    let store = store_of(&w);
    store.add(&watch("a"), 0).await.unwrap();
    store.end(store.add(&watch("a"), 0).await.unwrap(), "done", 200).await.unwrap();
    let event = store.tally(1).await.unwrap().last_event;

    let elsewhere = store_of(&w.with("URL", "https://other.example"));
    assert_eq!(elsewhere.agenda().await.unwrap(), []);
    for (store, user) in [(&store, 2), (&elsewhere, 1)] {
        let scope = Scope { user, credential_file: None };
        assert_eq!(store.tally(user).await.unwrap(), Tally::default());
        assert_eq!(store.open(user, None).await.unwrap(), []);
        assert_eq!(store.claim(&scope, 100, &[("a".into(), 500)]).await.unwrap(), []);
        assert_eq!(store.events(user, EventFilter::default(), 9).await.unwrap(), []);
        assert!(store.hand_out(user, &[event]).await.unwrap().is_empty());
    }
}

async fn a_change_reaches_another_connection(w: World) {
    let (here, there) = (store_of(&w), store_of(&w));
    let id = here.add(&watch("a"), 0).await.unwrap();
    there.tally(1).await.unwrap();
    let hears_of_it = async {
        loop {
            let seen = there.revision();
            if there.tally(1).await.unwrap().open == 0 {
                return;
            }
            there.changed(seen).await;
        }
    };
    let ends_it = async {
        // Past the change that a first glance at the file reports.
        tokio::time::sleep(std::time::Duration::from_millis(700)).await;
        here.end(id, "done", 200).await.unwrap();
    };
    let (heard, ()) =
        tokio::join!(tokio::time::timeout(std::time::Duration::from_secs(60), hears_of_it), ends_it);
    heard.expect("no notice of the change");
}

async fn a_newer_format_is_left_alone(w: World) {
    let id = store_of(&w).add(&watch("a"), 0).await.unwrap();
    let set_format = async |format: u8| {
        let sql = format!("UPDATE watch_store SET format = {format}");
        match std::fs::read_to_string(w.scratch().join("database")) {
            Ok(url) => connect(&url).await.batch_execute(&sql).await.unwrap(),
            Err(_) => rusqlite::Connection::open(file_of(&w)).unwrap().execute_batch(&sql).unwrap(),
        }
    };
    set_format(2).await;
    let error = store_of(&w).end(id, "done", 200).await.unwrap_err().to_string();
    assert!(error.contains("format 2") && error.contains("upgrade"), "{error}");
    set_format(1).await;
    assert_eq!(store_of(&w).tally(1).await.unwrap().open, 1);
}

fn file_of(w: &World) -> std::path::PathBuf {
    w.scratch().join("state/watches.sqlite")
}

#[tokio::test]
async fn a_damaged_or_foreign_file_is_named_and_never_overwritten() {
    let w = World::on_fake().await;
    let (file, watch) = (file_of(&w), json!({"ref": bare_commit(&w, "one").await}));
    w.restarted().accepted("watch_start", watch.clone()).await;
    let sound = std::fs::read(&file).unwrap();
    let foreign = w.scratch().join("foreign");
    rusqlite::Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE recipes (name TEXT)").unwrap();
    let scrambled = [&sound[..4096], &vec![0x55; sound.len() - 4096]].concat();

    for bytes in [
        b"not a database\n".repeat(40),
        sound[..sound.len() / 2].to_vec(),
        scrambled,
        std::fs::read(foreign).unwrap(),
    ] {
        std::fs::write(&file, &bytes).unwrap();
        for (tool, arguments) in [("watch_start", watch.clone()), ("cicd_events", json!({}))] {
            w.failed(tool, arguments, "upstream_error").await.says("watches.sqlite").says("is damaged");
        }
        assert!(std::fs::read(&file).unwrap() == bytes);
        w.ok("wait_for_checks", json!({"ref": "main", "wait_seconds": 0})).await;
    }
    std::fs::write(&file, sound).unwrap();
    w.ok("watch_list", json!({})).await.has(json!({"total": 1}));

    std::fs::set_permissions(&file, std::fs::Permissions::from_mode(0o644)).unwrap();
    w.restarted().failed("watch_list", json!({}), "upstream_error").await.says("chmod 600");
}

#[tokio::test]
async fn a_full_disk_is_named_and_loses_no_watch() {
    let w = World::on_loopback().await;
    let watch = json!({"owner": w.org, "repo": w.repo, "ref": bare_commit(&w, "one").await, "expect": ["x".repeat(255)]});
    // A limit on the size of files stands in for the disk: the write fails in the same place.
    let unlimited = w.command(&[]);
    let mut command = tokio::process::Command::new("sh");
    command.args(["-c", "trap '' XFSZ; ulimit -f 96; exec \"$0\" mcp"]).arg(unlimited.as_std().get_program());
    command
        .envs(unlimited.as_std().get_envs().filter_map(|(name, value)| Some((name, value?))))
        .kill_on_drop(true);
    let mut host = host::Host::ready(command).await;
    let mut accepted = 0;
    let refusal = loop {
        match host.call("watch_start", watch.clone()).await {
            answer if answer.envelope["outcome"] == "accepted" && accepted < 500 => accepted += 1,
            answer => break answer,
        }
    };
    refusal.is(json!({"outcome": "failed"})).says("the disk is full");
    assert!(accepted > 0);
    w.ok("watch_list", json!({})).await.has(json!({"total": accepted}));
}

#[tokio::test]
#[cfg_attr(not(postgres), ignore = "needs POSTGRES_URL")]
async fn postgres_names_a_bad_url_without_echoing_it_and_survives_a_lost_connection() {
    let w = super::on_postgres(World::on_fake().await).await;
    let file = w.scratch().join("database");
    let url = std::fs::read_to_string(&file).unwrap();
    let mut wrong = url::Url::parse(&url).unwrap();
    wrong.set_password(Some("hunter2")).unwrap();
    for (content, words) in
        [(wrong.as_str(), "refused the user or password"), ("hunter2", "postgres://"), ("\n", "empty file")]
    {
        std::fs::write(&file, content).unwrap();
        let answer = w.failed("watch_list", json!({}), "upstream_error").await;
        assert!(!answer.says(words).says("DATABASE_URL_FILE").text.contains("hunter2"));
    }
    std::fs::write(&file, format!("\u{feff}{url}\r\n")).unwrap();
    let store = store_of(&w);
    store.tally(1).await.unwrap();
    let seen = store.revision();
    let others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    connect(&url).await.batch_execute(others).await.unwrap();
    store.changed(seen).await;
    store.add(&watch("a"), 0).await.unwrap();
}
