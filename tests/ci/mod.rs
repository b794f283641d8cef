//! The `ci` toolset: the verdict, logs, watches, their store and the webhook.

mod checks;
mod watches;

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
