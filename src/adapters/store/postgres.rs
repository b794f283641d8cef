//! PostgreSQL, for replicas: one connection each, which also listens for the others' changes.

use std::future::poll_fn;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use rustls::pki_types::CertificateDer;
use tokio::sync::{Mutex, watch};
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Config, Error, GenericClient, Transaction};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::database::{Cell, Database, Row, Statement, bump};
use super::schema;
use crate::adapters::{secret_file, tls};
use crate::ports::watch_store::{StoreError, StoreResult};

const SETTING: &str = "VBCDX_FORGEJO_DATABASE_URL_FILE";
const MOST_TIME: Duration = Duration::from_secs(10);
/// A replica that freezes in a transaction loses the writers' lock.
const GREETING: &str = "SET idle_in_transaction_session_timeout = '5s'; LISTEN vbcdx_forgejo_watches";
const ANNOUNCE: &str = "NOTIFY vbcdx_forgejo_watches";
/// Writers take turns, as in SQLite, so event ids become visible in order. The key spells "vbcdx".
const TAKE_TURN: &str = "SELECT pg_advisory_xact_lock(x'7662636478'::bigint)";

pub struct Postgres {
    url_file: PathBuf,
    extra_roots: Vec<CertificateDer<'static>>,
    client: Mutex<Option<Client>>,
    revision: watch::Sender<u64>,
}

impl Postgres {
    pub fn new(
        url_file: PathBuf,
        extra_roots: Vec<CertificateDer<'static>>,
        revision: watch::Sender<u64>,
    ) -> Self {
        Self { url_file, extra_roots, client: Mutex::new(None), revision }
    }

    /// The client is out of its slot while it works, so one that hangs is dropped and not used again.
    async fn with<T>(&self, work: impl AsyncFnOnce(&mut Client) -> Result<T, Error>) -> StoreResult<T> {
        let mut slot = self.client.lock().await;
        let attempt = async {
            let mut client = match slot.take().filter(|client| !client.is_closed()) {
                Some(client) => client,
                None => self.connect().await?,
            };
            let done = work(&mut client).await;
            *slot = Some(client);
            Ok(done?)
        };
        let silent = |_| StoreError("The watch store's PostgreSQL did not answer in 10 s.".into());
        tokio::time::timeout(MOST_TIME, attempt).await.map_err(silent)?
    }

    /// The file is read for each connection, so a changed password needs no restart.
    async fn connect(&self) -> StoreResult<Client> {
        let bad_setting = |fault: &str| StoreError(format!("{SETTING} {fault}."));
        let url = secret_file::read(&self.url_file).map_err(|fault| bad_setting(&fault))?;
        let config: Config = secrecy::ExposeSecret::expose_secret(&url).parse().map_err(|_| {
            bad_setting("must name a file that holds a postgres://user:password@host/database URL")
        })?;
        let secured = tls::client_config(config.get_ssl_mode() != SslMode::Disable, &self.extra_roots);
        let secured = secured.ok_or_else(|| bad_setting("needs TLS, which could not be set up"))?;
        let (mut client, mut connection) = config.connect(MakeRustlsConnect::new(secured)).await?;
        let revision = self.revision.clone();
        tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                if matches!(message, AsyncMessage::Notification(_)) {
                    bump(&revision);
                }
            }
            drop(connection);
            // Those who wait ask again, which reconnects, and so they miss nothing.
            bump(&revision);
        });
        client.batch_execute(GREETING).await?;
        let transaction = begin(&mut client).await?;
        let exists =
            transaction.query_one("SELECT to_regclass('watch_store') IS NOT NULL", &[]).await?.try_get(0)?;
        let format =
            if exists { transaction.query_one(schema::READ_FORMAT, &[]).await?.try_get(0)? } else { 0 };
        transaction.batch_execute(&schema::upgrade(format)?.unwrap_or_default()).await?;
        transaction.commit().await?;
        Ok(client)
    }
}

#[async_trait]
impl Database for Postgres {
    async fn read(&self, statement: Statement) -> StoreResult<Vec<Row>> {
        self.with(async move |client| query(client, &statement).await).await
    }

    async fn write(&self, statements: Vec<Statement>, announce: bool) -> StoreResult<Vec<Row>> {
        self.with(async move |client| {
            let transaction = begin(client).await?;
            let mut rows = Vec::new();
            // Sent together, and run in order. After one that fails, the others only say that it did.
            for answer in join_all(statements.iter().map(|statement| query(&transaction, statement))).await {
                rows.extend(answer?);
            }
            if announce && !rows.is_empty() {
                transaction.batch_execute(ANNOUNCE).await?;
            }
            transaction.commit().await.map(|()| rows)
        })
        .await
    }
}

async fn begin(client: &mut Client) -> Result<Transaction<'_>, Error> {
    let transaction = client.transaction().await?;
    transaction.batch_execute(TAKE_TURN).await.map(|()| transaction)
}

async fn query(client: &impl GenericClient, statement: &Statement) -> Result<Vec<Row>, Error> {
    fn typed(cell: &Cell) -> (&(dyn ToSql + Sync), Type) {
        match cell {
            Cell::Number(number) => (number, Type::INT8),
            Cell::Text(text) => (text, Type::TEXT),
        }
    }
    let parameters: Vec<_> = statement.parameters.iter().map(typed).collect();
    let row = |row: tokio_postgres::Row| {
        let cell =
            |column| row.try_get(column).map(Cell::Number).or_else(|_| row.try_get(column).map(Cell::Text));
        (0..row.len()).map(cell).collect::<Result<_, _>>().map(Row)
    };
    client.query_typed(&statement.text, &parameters).await?.into_iter().map(row).collect()
}

/// In our own words: the server's may quote the URL's parts or a row.
impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        let cause = match error.code() {
            Some(&SqlState::DISK_FULL) => {
                "has a full disk. What it held is intact. Free some space".to_owned()
            }
            Some(&SqlState::INVALID_CATALOG_NAME) => {
                format!("has no such database. Create it, or check {SETTING}")
            }
            Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
                "does not let this user create and change its tables".into()
            }
            Some(state) if state.code().starts_with("28") => {
                format!("refused the user or password. Check {SETTING}")
            }
            Some(state) => format!("answered with SQLSTATE {}. Its log has the details", state.code()),
            None => format!(
                "cannot be used ({error}). Check that it is up, and {SETTING}. A private authority's certificate \
                 goes in VBCDX_FORGEJO_CA_FILE"
            ),
        };
        Self(format!("The watch store's PostgreSQL {cause}."))
    }
}
