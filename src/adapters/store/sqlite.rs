//! SQLite: one private file, made on first use, which several processes share through its locks.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use async_trait::async_trait;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, ToSql, TransactionBehavior, params_from_iter};
use tokio::sync::watch;

use super::database::{Cell, Database, Row, Statement, bump};
use super::schema;
use crate::ports::watch_store::{StoreError, StoreResult};

const FILE_NAME: &str = "watches.sqlite";
const LOCK_WAIT: Duration = Duration::from_secs(10);
/// SQLite cannot signal another process, so its change counter is read this often.
const GLANCE: Duration = Duration::from_millis(500);

pub enum Place {
    Memory,
    /// `None` when the user has no home folder.
    Folder(Option<PathBuf>),
}

pub struct Sqlite(Arc<Shared>);

struct Shared {
    place: Place,
    connection: Mutex<Option<Connection>>,
    revision: watch::Sender<u64>,
    observer: std::sync::Once,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Explained(#[from] StoreError),
}

impl Sqlite {
    pub fn new(place: Place, revision: watch::Sender<u64>) -> Self {
        Self(Arc::new(Shared {
            place,
            connection: Mutex::new(None),
            revision,
            observer: std::sync::Once::new(),
        }))
    }
}

#[async_trait]
impl Database for Sqlite {
    async fn read(&self, statement: Statement) -> StoreResult<Vec<Row>> {
        Arc::clone(&self.0).with(false, move |connection| query(connection, &statement)).await
    }

    async fn write(&self, statements: Vec<Statement>, _announce: bool) -> StoreResult<Vec<Row>> {
        let transact = move |connection: &mut Connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let mut rows = Vec::new();
            for statement in &statements {
                rows.extend(query(&transaction, statement)?);
            }
            transaction.commit().map(|()| rows)
        };
        Arc::clone(&self.0).with(true, transact).await
    }
}

impl Shared {
    /// Without `create`, a store that does not exist yet gives the default.
    async fn with<T: Default + Send + 'static>(
        self: Arc<Self>,
        create: bool,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> StoreResult<T> {
        let blocking = move || {
            let mut slot = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
            let attempt = || {
                // After a failure it stays closed, so that a repaired or replaced file is opened afresh.
                let opened = slot.take().map_or_else(|| self.open(create), |open| Ok(Some(open)))?;
                let Some(mut connection) = opened else { return Ok(T::default()) };
                let done = work(&mut connection)?;
                *slot = Some(connection);
                Ok(done)
            };
            attempt().map_err(|fault| self.explain(fault))
        };
        let stopped = |_| StoreError("The server is shutting down.".into());
        tokio::task::spawn_blocking(blocking).await.map_err(stopped)?
    }

    fn open(self: &Arc<Self>, create: bool) -> Result<Option<Connection>, Fault> {
        let mut connection = match &self.place {
            Place::Memory => Connection::open_in_memory()?,
            Place::Folder(None) if !create => return Ok(None),
            Place::Folder(None) => {
                let message =
                    "Watches need a folder, and there is no home folder. Set VBCDX_FORGEJO_STATE_DIR.";
                return Err(StoreError(message.into()).into());
            }
            Place::Folder(Some(folder)) if !create && !folder.join(FILE_NAME).try_exists()? => {
                return Ok(None);
            }
            Place::Folder(Some(folder)) => {
                let connection = Connection::open(private_file(folder)?)?;
                self.observer.call_once(|| drop(tokio::spawn(observe(Arc::downgrade(self)))));
                connection
            }
        };
        connection.busy_timeout(LOCK_WAIT)?;
        if migration(&connection)?.is_some() {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // Asked again under the lock, since another process may have been first.
            transaction.execute_batch(&migration(&transaction)?.unwrap_or_default())?;
            transaction.commit()?;
        }
        Ok(Some(connection))
    }

    fn explain(&self, fault: Fault) -> StoreError {
        const REPLACE: &str =
            "It was left as it is. Restore it from a backup, or move it away to start an empty one.";
        let cause = match fault {
            Fault::Explained(error) => return error,
            Fault::Io(error) => {
                format!(
                    "cannot be opened ({}). Name a writable folder in VBCDX_FORGEJO_STATE_DIR.",
                    error.kind()
                )
            }
            Fault::Sql(error) => match error.sqlite_error_code() {
                Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                    "cannot be written: the disk is full or failing. What it held is intact. Free some space."
                        .into()
                }
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                    "is locked by another process. Try again.".into()
                }
                Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                    "cannot be written. Name a writable folder in VBCDX_FORGEJO_STATE_DIR.".into()
                }
                _ => format!("is damaged, or is not a watch store. {REPLACE}"),
            },
        };
        match &self.place {
            Place::Folder(Some(folder)) => {
                StoreError(format!("The watch store {:?} {cause}", folder.join(FILE_NAME)))
            }
            _ => StoreError(format!("The watch store {cause}")),
        }
    }
}

fn private_file(folder: &Path) -> Result<PathBuf, Fault> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let path = folder.join(FILE_NAME);
    match File::options().write(true).create_new(true).mode(0o600).open(&path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    if path.metadata()?.mode() & 0o007 != 0 {
        return Err(StoreError(format!(
            "The watch store {path:?} is open to other users. Run chmod 600 on it."
        ))
        .into());
    }
    Ok(path)
}

/// A file with tables but no format is another program's, and fails here before anything is written.
fn migration(connection: &Connection) -> Result<Option<String>, Fault> {
    let number = |sql| connection.query_row(sql, [], |row| row.get::<_, i64>(0));
    let is_empty = number("SELECT COUNT(*) FROM sqlite_schema")? == 0;
    Ok(schema::upgrade(if is_empty { 0 } else { number(schema::READ_FORMAT)? })?)
}

fn query(connection: &Connection, statement: &Statement) -> rusqlite::Result<Vec<Row>> {
    let mut prepared = connection.prepare_cached(&statement.text.replace('$', "?"))?;
    let columns = 0..prepared.column_count();
    let cell = |row: &rusqlite::Row<'_>, column| match row.get_ref(column)? {
        ValueRef::Integer(number) => Ok(Cell::Number(number)),
        _ => row.get(column).map(Cell::Text),
    };
    let row = |row: &rusqlite::Row<'_>| {
        columns.clone().map(|column| cell(row, column)).collect::<Result<_, _>>().map(Row)
    };
    let parameters = statement.parameters.iter().map(|cell| -> &dyn ToSql {
        match cell {
            Cell::Number(number) => number,
            Cell::Text(text) => text,
        }
    });
    prepared.query_map(params_from_iter(parameters), row)?.collect()
}

/// Bumps the revision when another process has written, while anyone waits for that.
async fn observe(store: Weak<Shared>) {
    let mut seen = None;
    loop {
        tokio::time::sleep(GLANCE).await;
        let Some(store) = store.upgrade() else { return };
        if store.revision.receiver_count() > 0 {
            let read = |connection: &mut Connection| {
                connection.query_row("PRAGMA data_version", [], |row| row.get(0))
            };
            let version: Option<i64> = Arc::clone(&store).with(false, read).await.ok();
            if std::mem::replace(&mut seen, version) != version {
                bump(&store.revision);
            }
        }
    }
}
