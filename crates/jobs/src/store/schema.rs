//! Opening the store, and its format.

use std::path::Path;

use rusqlite::{Connection, ErrorCode};

use crate::Error;
use crate::error::failed_to;

/// Entry `n` takes a store from format `n` to `n + 1`. A released entry never changes, and a
/// change to the JSON of a job's record needs an entry as a change to a table does.
const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE jobs (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        workspace TEXT NOT NULL,
        parent TEXT,
        ended_at INTEGER,
        record TEXT NOT NULL
    ) STRICT;
    CREATE INDEX jobs_by_workspace ON jobs (workspace, seq);
    CREATE INDEX jobs_by_parent ON jobs (parent) WHERE parent IS NOT NULL;
    CREATE INDEX jobs_by_end ON jobs (ended_at);
    CREATE TABLE texts (
        job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
        kind TEXT NOT NULL,
        body TEXT NOT NULL,
        PRIMARY KEY (job, kind)
    ) STRICT;
    CREATE TABLE queue (silent_replies INTEGER NOT NULL) STRICT;
    INSERT INTO queue VALUES (0);
",
    "
    -- A job's record also gains `order.choice`, which is empty where it is missing.
    ALTER TABLE queue ADD COLUMN stopped_by TEXT;
    CREATE TABLE uploads (
        job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
        name TEXT NOT NULL,
        body BLOB NOT NULL,
        PRIMARY KEY (job, name)
    ) STRICT;
",
];

pub(super) fn open(path: &Path) -> Result<Connection, Error> {
    if path.symlink_metadata().is_err() {
        create(path)?;
    }
    if path.metadata().map_err(failed_to("open", path))?.len() == 0 {
        return Err(Error::StoreDamaged { path: path.into(), cause: "it is empty".into() });
    }
    let explain = |cause| explain(path, cause);
    let mut connection = Connection::open(path).map_err(explain)?;
    let found: i64 =
        connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(explain)?;
    let pending = match usize::try_from(found) {
        Ok(0) | Err(_) => {
            return Err(Error::StoreDamaged {
                path: path.into(),
                cause: "it is not a job store".into(),
            });
        }
        Ok(done) => {
            MIGRATIONS.get(done..).ok_or_else(|| Error::StoreTooNew { path: path.into(), found })?
        }
    };
    // `fullfsync` is what makes a sync reach the disk on macOS.
    let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
        PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 4194304;";
    connection.execute_batch(settings).map_err(explain)?;
    if !pending.is_empty() {
        migrate(&mut connection, pending).map_err(explain)?;
    }
    Ok(connection)
}

/// A new store appears whole, so that an empty file can only be a damaged one.
fn create(path: &Path) -> Result<(), Error> {
    let draft = path.with_extension("new");
    // SQLite would make it readable by all, and gives its side files this file's mode.
    let mut options = probridge_core::files::private();
    options
        .create(true)
        .write(true)
        .truncate(true)
        .open(&draft)
        .map_err(failed_to("create", &draft))?;
    let built =
        Connection::open(&draft).and_then(|mut connection| migrate(&mut connection, MIGRATIONS));
    built.map_err(|cause| explain(&draft, cause))?;
    std::fs::rename(&draft, path).map_err(failed_to("create", path))
}

fn migrate(connection: &mut Connection, pending: &[&str]) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    pending.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
    transaction.commit()
}

pub(super) fn explain(path: &Path, cause: rusqlite::Error) -> Error {
    let damaged = matches!(
        cause.sqlite_error_code(),
        None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
    );
    let (path, cause) = (path.into(), cause.into());
    if damaged { Error::StoreDamaged { path, cause } } else { Error::StoreUnusable { path, cause } }
}
