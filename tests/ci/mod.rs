//! The `ci` toolset: the verdict, logs, watches, their store and the webhook.

mod checks;
mod crashes;
mod logs;
mod store;
mod watches;
mod webhook;

use std::sync::Arc;

use vbcdx_forgejo::app::watching;
use vbcdx_forgejo::ports::watch_store::WatchStore;

use crate::support::*;

/// A connection of its own to the store that the world's settings name.
pub fn store_of(w: &World) -> Arc<dyn WatchStore> {
    watching::store(&w.read_settings()).unwrap()
}

/// Polls fast, and takes a success at once.
pub fn quick(w: &World) -> World {
    w.with("POLL_MS", 20).with("SETTLE_MS", 0)
}

/// A commit on `main` with no workflow, whose statuses a test posts itself.
pub async fn bare_commit(w: &World, content: &str) -> String {
    w.commit("main", &[("notes.txt", content)]).await
}

pub async fn require(w: &World, contexts: &[&str]) {
    let rule = json!({"rule_name": "main", "enable_status_check": true, "status_check_contexts": contexts});
    w.post("branch_protections", rule).await;
}

/// Returns once the product has read a commit's statuses this many more times.
pub async fn after_looks(w: &World, looks: usize) {
    let before = w.tap.count();
    eventually("the product to look", async || {
        let sent = w.tap.since(before);
        (sent.iter().filter(|sent| sent.target.contains("/status?") && sent.reply.is_some()).count() >= looks)
            .then_some(())
    })
    .await;
}

/// Declares each `async fn name(w: World)` as a test on SQLite and one on PostgreSQL.
macro_rules! on_both_stores {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use $crate::support::World;

            #[tokio::test]
            async fn sqlite() {
                super::$name(World::on_loopback().await).await;
            }

            #[tokio::test]
            #[cfg_attr(not(postgres), ignore = "needs POSTGRES_URL")]
            async fn postgres() {
                super::$name($crate::ci::on_postgres(World::on_loopback().await).await).await;
            }
        }
    )+};
}
use on_both_stores;

/// The same world, with its watches in a new database on the server that `POSTGRES_URL` names.
pub async fn on_postgres(w: World) -> World {
    let mut url = url::Url::parse(&std::env::var("POSTGRES_URL").unwrap()).unwrap();
    let name = format!("suite_{}", sha256(&w.scratch().display().to_string()).split_off(48));
    connect(url.as_str()).await.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    url.set_path(&name);
    let file = w.scratch().join("database");
    std::fs::write(&file, url.as_str()).unwrap();
    w.with("DATABASE_URL_FILE", file.display())
}

pub async fn connect(url: &str) -> tokio_postgres::Client {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}
