//! The store's format. A released migration is never edited: a change is a new one at the end.

use crate::ports::watch_store::{StoreError, StoreResult};

pub const READ_FORMAT: &str = "SELECT format FROM watch_store";

const MIGRATIONS: &[&str] = &["
    CREATE TABLE watch_store (format BIGINT NOT NULL, last_watch BIGINT NOT NULL, last_event BIGINT NOT NULL);
    INSERT INTO watch_store VALUES (0, 0, 0);
    CREATE TABLE watches (
        id BIGINT PRIMARY KEY,
        instance TEXT NOT NULL,
        user_id BIGINT NOT NULL,
        credential_file TEXT NOT NULL,
        sha TEXT NOT NULL,
        plan TEXT NOT NULL,
        active_since BIGINT NOT NULL,
        deadline BIGINT NOT NULL,
        next_look BIGINT NOT NULL,
        event_id BIGINT,
        event TEXT,
        ended BIGINT,
        handed_out BIGINT NOT NULL DEFAULT 0
    );
    CREATE INDEX watches_of_user ON watches (instance, user_id, event_id, sha);
    CREATE INDEX watches_open ON watches (instance, sha) WHERE event_id IS NULL;
    CREATE INDEX watches_ended ON watches (ended);
"];

/// The script that brings a store of this format up to date, if it is not. An empty store has format 0.
pub fn upgrade(format: i64) -> StoreResult<Option<String>> {
    let newest = MIGRATIONS.len();
    match usize::try_from(format).ok().and_then(|format| MIGRATIONS.get(format..)) {
        Some([]) => Ok(None),
        Some(missing) => Ok(Some(format!("{} UPDATE watch_store SET format = {newest};", missing.concat()))),
        None => Err(StoreError(format!(
            "The watch store has format {format}, and this version reads up to {newest}. It was left as it is: \
             upgrade vbcdx-forgejo."
        ))),
    }
}
