//! A store in one SQLite file, which several processes may share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use crate::{
    Capability, CapabilityStore, Conversation, ConversationStore, Grant, NonceState, Principal, StoreError,
    StoreFuture, Transition,
};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"rdlp");
const SCHEMA_VERSION: i32 = 1;
const SCHEMA: &str = "
    CREATE TABLE grants (
        subject TEXT NOT NULL, tenant TEXT NOT NULL, nonce TEXT UNIQUE, capability TEXT NOT NULL, state TEXT NOT NULL
    ) STRICT;
    CREATE INDEX grants_by_holder ON grants (subject, tenant);
    CREATE TABLE conversations (id TEXT PRIMARY KEY, conversation TEXT NOT NULL) STRICT;
";

/// Keeps capabilities and conversations in a file. Each operation is one transaction, synced before it returns.
pub struct SqliteStore {
    path: PathBuf,
    connection: Arc<Mutex<Connection>>,
}

/// SQLite's own failure, or the store's reason to roll back.
type Work<T> = rusqlite::Result<Result<T, StoreError>>;

impl SqliteStore {
    /// Opens the store, or creates it where there is no file or an empty one. Any other file is left untouched.
    ///
    /// This and every later operation waits up to `lock_wait` for another process to finish its own.
    pub fn open(path: impl AsRef<Path>, lock_wait: Duration) -> Result<Self, StoreError> {
        let path = path.as_ref().to_owned();
        let mut connection = connect(&path, lock_wait).map_err(|error| explain(&path, &error))?;
        transact(&mut connection, &path, |transaction| prepare(transaction, &path))?;
        Ok(Self { path, connection: Arc::new(Mutex::new(connection)) })
    }

    fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction) -> Work<T> + Send + 'static,
    ) -> StoreFuture<'_, T> {
        Box::pin(async move {
            // The guard goes with the work, so a write whose caller is dropped cannot land after a later one.
            let (mut connection, path) = (self.connection.clone().lock_owned().await, self.path.clone());
            let task = tokio::task::spawn_blocking(move || transact(&mut connection, &path, work));
            task.await.map_err(|error| StoreError::Unavailable(error.to_string()))?
        })
    }
}

fn connect(path: &Path, lock_wait: Duration) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(lock_wait)?;
    // A commit is the removal of the journal, which only EXTRA syncs.
    connection.pragma_update(None, "synchronous", "EXTRA")?;
    Ok(connection)
}

fn transact<T>(
    connection: &mut Connection,
    path: &Path,
    work: impl FnOnce(&Transaction) -> Work<T>,
) -> Result<T, StoreError> {
    let explain = |error| explain(path, &error);
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(explain)?;
    let value = work(&transaction).map_err(explain)??;
    transaction.commit().map_err(explain)?;
    Ok(value)
}

fn prepare(transaction: &Transaction, path: &Path) -> Work<()> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    let corrupt = |cause| Ok(Err(StoreError::Corrupt { path: path.to_owned(), cause }));
    match transaction.query_row(query, [], |row| <(i32, i32, i64)>::try_from(row))? {
        (0, 0, 0) => create(transaction).map(Ok),
        (APPLICATION_ID, SCHEMA_VERSION, _) => {
            let damage: String = transaction.pragma_query_value(None, "quick_check", |row| row.get(0))?;
            if damage == "ok" { Ok(Ok(())) } else { corrupt(damage) }
        }
        (APPLICATION_ID, version, _) => Ok(Err(StoreError::Newer { path: path.to_owned(), version })),
        _ => corrupt("it is another program's database".to_owned()),
    }
}

fn create(transaction: &Transaction) -> rusqlite::Result<()> {
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", SCHEMA_VERSION)?;
    transaction.execute_batch(SCHEMA)
}

fn explain(path: &Path, error: &rusqlite::Error) -> StoreError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => StoreError::Locked(path.to_owned()),
        // With no code, SQLite read a row that is not what was written.
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) | None => {
            StoreError::Corrupt { path: path.to_owned(), cause: error.to_string() }
        }
        Some(_) => StoreError::Unavailable(format!("{}: {error}", path.display())),
    }
}

struct Json<T>(T);

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

fn json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn nonce_state(transaction: &Transaction, nonce: &str) -> rusqlite::Result<Option<NonceState>> {
    let state = transaction.query_row("SELECT state FROM grants WHERE nonce = ?", [nonce], |row| row.get(0));
    state.map(|Json(state)| state).optional()
}

fn insert(transaction: &Transaction, capability: &Capability) -> Work<()> {
    let Capability { holder, nonce, .. } = capability;
    let row = (&holder.subject, &holder.tenant, nonce, json(capability)?, json(&NonceState::Free)?);
    Ok(match transaction.execute("INSERT INTO grants VALUES (?, ?, ?, ?, ?) ON CONFLICT (nonce) DO NOTHING", row)? {
        0 => Err(StoreError::DuplicateNonce(nonce.clone().unwrap_or_default())),
        _ => Ok(()),
    })
}

fn select(transaction: &Transaction, holder: &Principal) -> rusqlite::Result<Vec<Grant>> {
    let query = "SELECT capability, state FROM grants WHERE subject = ? AND tenant = ? ORDER BY rowid";
    let mut statement = transaction.prepare_cached(query)?;
    let rows = statement.query_map([&holder.subject, &holder.tenant], |row| {
        let (Json(capability), Json(state)) = row.try_into()?;
        Ok(Grant { capability, state })
    });
    rows?.collect()
}

fn update(transaction: &Transaction, nonce: String, transition: Transition, key: &str) -> Work<()> {
    let before = nonce_state(transaction, &nonce)?.ok_or_else(|| StoreError::UnknownNonce(nonce.clone()));
    match before.and_then(|state| state.after(transition, key)) {
        Ok(after) => transaction.execute("UPDATE grants SET state = ? WHERE nonce = ?", [json(&after)?, nonce])?,
        Err(refusal) => return Ok(Err(refusal)),
    };
    Ok(Ok(()))
}

impl CapabilityStore for SqliteStore {
    fn grant(&self, capability: Capability) -> StoreFuture<'_, ()> {
        self.run(move |transaction| insert(transaction, &capability))
    }

    fn grants<'a>(&'a self, holder: &'a Principal) -> StoreFuture<'a, Vec<Grant>> {
        let holder = holder.clone();
        self.run(move |transaction| select(transaction, &holder).map(Ok))
    }

    fn transition<'a>(&'a self, nonce: &'a str, transition: Transition, key: &'a str) -> StoreFuture<'a, ()> {
        let (nonce, key) = (nonce.to_owned(), key.to_owned());
        self.run(move |transaction| update(transaction, nonce, transition, &key))
    }
}

impl ConversationStore for SqliteStore {
    fn save<'a>(&'a self, conversation: &'a Conversation) -> StoreFuture<'a, ()> {
        let (id, text) = (conversation.id().to_owned(), json(conversation));
        self.run(move |transaction| {
            transaction.execute("INSERT OR REPLACE INTO conversations VALUES (?, ?)", [id, text?])?;
            Ok(Ok(()))
        })
    }

    fn load<'a>(&'a self, id: &'a str) -> StoreFuture<'a, Option<Conversation>> {
        let id = id.to_owned();
        self.run(move |transaction| {
            let row =
                transaction.query_row("SELECT conversation FROM conversations WHERE id = ?", [id], |row| row.get(0));
            row.map(|Json(conversation)| conversation).optional().map(Ok)
        })
    }
}
