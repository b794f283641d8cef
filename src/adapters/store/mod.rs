//! The watch store, written once in the SQL that SQLite and PostgreSQL share.

mod database;
mod postgres;
mod schema;
mod sqlite;

use std::path::PathBuf;

use async_trait::async_trait;
use rustls::pki_types::CertificateDer;
use tokio::sync::watch;

use self::database::{Database, Row, Statement, sql};
use crate::ports::watch_store::{
    DueCommit, EventFilter, Millis, Scope, StoreResult, StoredEvent, Tally, Watch, WatchStore,
};

/// The open watches of instance `$1` and user `$2`, and of credential file `$3` unless that is empty.
const IN_SCOPE: &str = "instance = $1 AND user_id = $2 AND event_id IS NULL AND $3 IN ('', credential_file)";
const WATCH: &str = "id, user_id, credential_file, sha, plan, active_since, deadline";

/// Nothing is opened or connected before the first use.
pub struct SqlStore {
    database: Box<dyn Database>,
    instance: String,
    revision: watch::Sender<u64>,
}

impl SqlStore {
    pub fn sqlite(instance: &str, folder: Option<PathBuf>) -> Self {
        Self::new(instance, |revision| sqlite::Sqlite::new(sqlite::Place::Folder(folder), revision))
    }

    pub fn in_memory() -> Self {
        Self::new("", |revision| sqlite::Sqlite::new(sqlite::Place::Memory, revision))
    }

    pub fn postgres(instance: &str, url_file: PathBuf, extra_roots: Vec<CertificateDer<'static>>) -> Self {
        Self::new(instance, |revision| postgres::Postgres::new(url_file, extra_roots, revision))
    }

    fn new<D: Database + 'static>(instance: &str, open: impl FnOnce(watch::Sender<u64>) -> D) -> Self {
        let revision = watch::Sender::new(0);
        Self { database: Box::new(open(revision.clone())), instance: instance.to_owned(), revision }
    }

    fn scoped(&self, text: String, scope: &Scope) -> Statement {
        sql(text)
            .bind(&self.instance)
            .bind(scope.user)
            .bind(scope.credential_file.as_deref().unwrap_or_default())
    }

    /// A write that others may be waiting for.
    async fn announce(&self, statements: Vec<Statement>) -> StoreResult<Vec<Row>> {
        let rows = self.database.write(statements, true).await?;
        database::bump(&self.revision);
        Ok(rows)
    }
}

fn watch_of(mut row: Row) -> StoreResult<Watch> {
    Ok(Watch {
        id: row.number()?,
        user: row.number()?,
        credential_file: Some(row.text()?).filter(|file| !file.is_empty()),
        sha: row.text()?,
        plan: row.text()?,
        active_since: row.number()?,
        deadline: row.number()?,
    })
}

#[async_trait]
impl WatchStore for SqlStore {
    async fn prove_writable(&self) -> StoreResult<()> {
        // A real change, since SQLite writes nothing for a row that stays the same. Ids need not be dense.
        let probe = sql("UPDATE watch_store SET last_event = last_event + 1");
        self.database.write(vec![probe], false).await.map(drop)
    }

    async fn add(&self, watch: &Watch, keep_from: Millis) -> StoreResult<i64> {
        let forget = sql("DELETE FROM watches WHERE ended < $1").bind(keep_from);
        let insert = sql(format!(
            "INSERT INTO watches (instance, next_look, {WATCH})
             SELECT $1, $6, last_watch, $2, $3, $4, $5, $6, $7 FROM watch_store RETURNING id"
        ));
        let insert = insert
            .bind(&self.instance)
            .bind(watch.user)
            .bind(watch.credential_file.as_deref().unwrap_or_default());
        let insert = insert.bind(&watch.sha).bind(&watch.plan).bind(watch.active_since).bind(watch.deadline);
        let count = sql("UPDATE watch_store SET last_watch = last_watch + 1");
        self.announce(vec![forget, count, insert]).await?.pop().unwrap_or_default().number()
    }

    async fn open(&self, user: i64, id: Option<i64>) -> StoreResult<Vec<Watch>> {
        let select =
            format!("SELECT {WATCH} FROM watches WHERE {IN_SCOPE} AND id BETWEEN $4 AND $5 ORDER BY id");
        let select = self.scoped(select, &Scope { user, credential_file: None });
        let select = select.bind(id.unwrap_or(0)).bind(id.unwrap_or(i64::MAX));
        self.database.read(select).await?.into_iter().map(watch_of).collect()
    }

    async fn tally(&self, user: i64) -> StoreResult<Tally> {
        let select = format!(
            "SELECT COUNT(*), COUNT(DISTINCT sha), COALESCE(MIN(next_look), 0),
                    (SELECT COALESCE(MAX(event_id), 0) FROM watches WHERE instance = $1 AND user_id = $2)
             FROM watches WHERE {IN_SCOPE}"
        );
        let select = self.scoped(select, &Scope { user, credential_file: None });
        let Some(mut row) = self.database.read(select).await?.pop() else { return Ok(Tally::default()) };
        let (open, commits, next_due) = (row.number()?, row.number()?, row.number()?);
        Ok(Tally { open, commits, next_due: (open > 0).then_some(next_due), last_event: row.number()? })
    }

    async fn agenda(&self) -> StoreResult<Vec<(Scope, Millis)>> {
        let select = sql("SELECT user_id, credential_file, MIN(next_look) FROM watches
             WHERE instance = $1 AND event_id IS NULL AND credential_file <> '' GROUP BY user_id, credential_file");
        let entry = |mut row: Row| {
            Ok((Scope { user: row.number()?, credential_file: Some(row.text()?) }, row.number()?))
        };
        self.database.read(select.bind(&self.instance)).await?.into_iter().map(entry).collect()
    }

    async fn due(&self, scope: &Scope, now: Millis, limit: usize) -> StoreResult<Vec<DueCommit>> {
        let select = format!(
            "SELECT sha, MAX(active_since), MIN(deadline) FROM watches WHERE {IN_SCOPE}
             GROUP BY sha HAVING MIN(next_look) <= $4 ORDER BY MIN(next_look) LIMIT {limit}"
        );
        let commit = |mut row: Row| {
            Ok(DueCommit { sha: row.text()?, active_since: row.number()?, deadline: row.number()? })
        };
        self.database.read(self.scoped(select, scope).bind(now)).await?.into_iter().map(commit).collect()
    }

    async fn claim(
        &self,
        scope: &Scope,
        now: Millis,
        commits: &[(String, Millis)],
    ) -> StoreResult<Vec<Watch>> {
        let update = format!(
            "UPDATE watches SET next_look = $6 WHERE id IN (SELECT id FROM watches WHERE {IN_SCOPE} AND sha = $5)
             AND (SELECT MIN(next_look) FROM watches WHERE {IN_SCOPE} AND sha = $5) <= $4 RETURNING {WATCH}"
        );
        let claim = |(sha, next): &(String, Millis)| {
            self.scoped(update.clone(), scope).bind(now).bind(sha).bind(*next)
        };
        self.database
            .write(commits.iter().map(claim).collect(), false)
            .await?
            .into_iter()
            .map(watch_of)
            .collect()
    }

    async fn hasten(&self, id: i64, at: Millis) -> StoreResult<()> {
        let update = sql("UPDATE watches SET next_look = $2 WHERE id = $1 AND next_look > $2 RETURNING id");
        self.announce(vec![update.bind(id).bind(at)]).await.map(drop)
    }

    async fn wake(&self, sha: &str, now: Millis) -> StoreResult<()> {
        let update = sql("UPDATE watches SET next_look = 0, active_since = $3
             WHERE instance = $1 AND sha = $2 AND event_id IS NULL RETURNING id");
        self.announce(vec![update.bind(&self.instance).bind(sha).bind(now)]).await.map(drop)
    }

    async fn end(&self, id: i64, event: &str, now: Millis) -> StoreResult<bool> {
        // The event is part of the watch's row, so a watch cannot have two, or end without one.
        let update =
            sql("UPDATE watches SET event_id = (SELECT last_event FROM watch_store), event = $2, ended = $3
             WHERE id = $1 AND event_id IS NULL RETURNING id");
        let count = sql("UPDATE watch_store SET last_event = last_event + 1");
        Ok(!self.announce(vec![count, update.bind(id).bind(event).bind(now)]).await?.is_empty())
    }

    async fn events(&self, user: i64, filter: EventFilter, limit: usize) -> StoreResult<Vec<StoredEvent>> {
        let select = sql(format!(
            "SELECT event_id, id, event FROM watches WHERE instance = $1 AND user_id = $2 AND event_id > $3
             AND $4 IN (0, id) AND handed_out <= $5 ORDER BY event_id LIMIT {limit}"
        ));
        let select =
            select.bind(&self.instance).bind(user).bind(filter.after).bind(filter.watch.unwrap_or(0));
        let event =
            |mut row: Row| Ok(StoredEvent { id: row.number()?, watch: row.number()?, event: row.text()? });
        self.database.read(select.bind(i64::from(!filter.only_new))).await?.into_iter().map(event).collect()
    }

    async fn hand_out(&self, user: i64, ids: &[i64]) -> StoreResult<Vec<i64>> {
        let update = "UPDATE watches SET handed_out = 1
             WHERE instance = $1 AND user_id = $2 AND event_id = $3 AND handed_out = 0 RETURNING event_id";
        let updates = ids.iter().map(|id| sql(update).bind(&self.instance).bind(user).bind(*id));
        self.database.write(updates.collect(), false).await?.into_iter().map(|mut row| row.number()).collect()
    }

    fn revision(&self) -> u64 {
        *self.revision.borrow()
    }

    async fn changed(&self, seen: u64) {
        let _ = self.revision.subscribe().wait_for(|revision| *revision != seen).await;
    }
}
