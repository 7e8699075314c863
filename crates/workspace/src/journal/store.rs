//! The journal's SQLite file.

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use probridge_core::files;
use rusqlite::types::{Type, Value};
use rusqlite::{
    Connection, OptionalExtension, Params, Row, Transaction, TransactionBehavior, params,
    params_from_iter,
};
use sha2::{Digest, Sha256};

use super::record::{Action, Change, Event, Filter, Origin, Recorded};
use super::step::{Contents, Step};
use crate::FileError;
use crate::policy::RelPath;

const FORMAT: u32 = 1;
/// Contents are stored in parts, so that memory does not grow with a trashed file.
const PART_BYTES: u64 = 1 << 20;
const SCHEMA: &str = "
    CREATE TABLE changes (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, time INTEGER NOT NULL,
        workspace TEXT NOT NULL, tag TEXT, action TEXT NOT NULL, fingerprint TEXT NOT NULL,
        state TEXT NOT NULL, undone_by TEXT, reverses TEXT NOT NULL, steps TEXT NOT NULL);
    CREATE INDEX changes_by_time ON changes (time);
    CREATE INDEX changes_by_tag ON changes (tag, time);
    CREATE INDEX changes_by_fingerprint ON changes (fingerprint);
    CREATE INDEX changes_pending ON changes (seq) WHERE state = 'pending';
    CREATE TABLE contents (
        sha256 TEXT NOT NULL, part INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (sha256, part));
    CREATE TABLE uses (
        sha256 TEXT NOT NULL, change TEXT NOT NULL REFERENCES changes (id) ON DELETE CASCADE,
        PRIMARY KEY (sha256, change)) WITHOUT ROWID;
    CREATE INDEX uses_by_change ON uses (change);
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, workspace TEXT NOT NULL, tag TEXT,
        event TEXT NOT NULL);
    CREATE INDEX events_by_time ON events (time);
    CREATE INDEX events_by_tag ON events (tag, time);
    CREATE TABLE held (tag TEXT PRIMARY KEY);";

pub(super) struct Store(Connection);

pub(super) fn unusable(cause: io::Error) -> FileError {
    FileError::StateUnusable { what: "journal", cause }
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self, FileError> {
        // SQLite does not wait for another connection that is switching the file to WAL.
        let _opening = files::lock(&folder.join("open.lock")).map_err(unusable)?;
        let path = folder.join("journal.db");
        // Closing a second descriptor would drop SQLite's locks, so an existing file is left alone.
        if !path.exists() {
            files::private().write(true).create(true).open(&path).map_err(unusable)?;
        }
        let db = Connection::open(path)?;
        db.busy_timeout(Duration::from_secs(40))?;
        match db.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => db.execute_batch(&format!(
                "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;
                 BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT;"
            ))?,
            FORMAT => {}
            newer => return Err(FileError::JournalTooNew(newer)),
        }
        db.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;",
        )?;
        Ok(Self(db))
    }

    /// Records a pending change, with all the contents that making or undoing it will need.
    pub fn add_pending(
        &mut self,
        change: &Change,
        fingerprint: &str,
        new: &Contents,
        mut open: impl FnMut(&Step) -> Result<cap_std::fs::File, FileError>,
    ) -> Result<(), FileError> {
        let db = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        db.execute(
            "INSERT INTO changes (id, time, workspace, tag, action, fingerprint, state, reverses, steps)
             VALUES (?, ?, ?, ?, ?, ?, 'pending', ?, ?)",
            params![
                change.id,
                change.time.as_microsecond(),
                change.origin.workspace,
                change.origin.tag,
                change.action.to_string(),
                fingerprint,
                to_json(&change.reverses),
                to_json(&change.steps),
            ],
        )?;
        for step in &change.steps {
            for sha256 in [&step.before, &step.after].into_iter().filter_map(|node| node.sha256()) {
                db.prepare_cached("INSERT OR IGNORE INTO uses VALUES (?, ?)")?
                    .execute([sha256, &change.id])?;
                if db.prepare_cached("SELECT 1 FROM contents WHERE sha256 = ?")?.exists([sha256])? {
                    continue;
                }
                match new.get(sha256) {
                    Some(bytes) => copy_in(&db, sha256, &bytes[..], step)?,
                    None => copy_in(&db, sha256, open(step)?, step)?,
                }
            }
        }
        Ok(db.commit()?)
    }

    /// Writes out stored contents, and fails unless they still have their hash.
    pub fn copy_out(
        &self,
        sha256: &str,
        mut target: impl Write,
        path: &RelPath,
    ) -> Result<(), FileError> {
        let mut parts =
            self.0.prepare_cached("SELECT data FROM contents WHERE sha256 = ? ORDER BY part")?;
        let mut hash = Sha256::new();
        for part in parts.query_map([sha256], |row| row.get::<_, Vec<u8>>(0))? {
            let part = part?;
            hash.update(&part);
            target.write_all(&part).map_err(FileError::io("write", path))?;
        }
        match hex::encode(hash.finalize()) == sha256 {
            true => Ok(()),
            false => Err(FileError::JournalDamaged { path: path.clone() }),
        }
    }

    pub fn size_of(&self, sha256: &str) -> Result<i64, FileError> {
        let sum = "SELECT coalesce(sum(length(data)), 0) FROM contents WHERE sha256 = ?";
        Ok(self.0.query_row(sum, [sha256], |row| row.get(0))?)
    }

    pub fn mark_rolled_back(&self, id: &str) -> Result<(), FileError> {
        self.0.execute("UPDATE changes SET state = 'rolled_back' WHERE id = ?", [id])?;
        Ok(())
    }

    pub fn mark_applied(&self, change: &Change) -> Result<(), FileError> {
        let db = Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?;
        db.execute("UPDATE changes SET state = 'applied' WHERE id = ?", [&change.id])?;
        self.mark_reversed(change, true)?;
        Ok(db.commit()?)
    }

    /// Marks what an undo takes back. Undoing an undo reactivates its changes, recursively.
    fn mark_reversed(&self, undo: &Change, is_active: bool) -> Result<(), FileError> {
        for id in undo.reverses.iter().filter(|_| undo.action == Action::Undo) {
            let undone_by = is_active.then_some(&undo.id);
            self.0
                .execute("UPDATE changes SET undone_by = ? WHERE id = ?", params![undone_by, id])?;
            for inner in self.select("id = ? AND action = 'undo'", [id])? {
                self.mark_reversed(&inner, !is_active)?;
            }
        }
        Ok(())
    }

    pub fn pending(&self) -> Result<Vec<Change>, FileError> {
        self.select("state = 'pending' ORDER BY seq DESC", [])
    }

    pub fn latest(&self, fingerprint: &str, since: Timestamp) -> Result<Option<Change>, FileError> {
        let condition = "fingerprint = ? AND time >= ? AND state = 'applied' AND undone_by IS NULL
             ORDER BY seq DESC LIMIT 1";
        Ok(self.select(condition, params![fingerprint, since.as_microsecond()])?.pop())
    }

    /// What was trashed and has been neither restored nor undone, newest first.
    pub fn trashed(&self, workspace: &str) -> Result<Vec<Change>, FileError> {
        let is_active = "workspace = ?1 AND state = 'applied' AND undone_by IS NULL";
        let restored =
            format!("SELECT reverses ->> 0 FROM changes WHERE action = 'restore' AND {is_active}");
        let condition = format!(
            "action = 'trash' AND {is_active} AND id NOT IN ({restored}) ORDER BY seq DESC"
        );
        self.select(&condition, [workspace])
    }

    pub fn changes(&self, filter: &Filter) -> Result<Vec<Change>, FileError> {
        let (condition, values) = to_sql(filter);
        let condition = format!("state = 'applied' AND steps != '[]' AND {condition}");
        Ok(self.select(&condition, params_from_iter(values))?.into_iter().rev().collect())
    }

    fn select(&self, condition: &str, values: impl Params) -> Result<Vec<Change>, FileError> {
        let mut query =
            self.0.prepare_cached(&format!("SELECT * FROM changes WHERE {condition}"))?;
        let changes = query.query_map(values, |row| {
            Ok(Change {
                id: row.get("id")?,
                time: time(row)?,
                origin: origin(row)?,
                action: row.get::<_, String>("action")?.parse().map_err(damaged)?,
                undone_by: row.get("undone_by")?,
                steps: from_json(row, "steps")?,
                reverses: from_json(row, "reverses")?,
            })
        })?;
        Ok(changes.collect::<Result<_, _>>()?)
    }

    pub fn add_event(
        &self,
        origin: &Origin,
        event: &Event,
        time: Timestamp,
    ) -> Result<(), FileError> {
        self.0.execute(
            "INSERT INTO events (time, workspace, tag, event) VALUES (?, ?, ?, ?)",
            params![time.as_microsecond(), origin.workspace, origin.tag, to_json(event)],
        )?;
        Ok(())
    }

    pub fn events(&self, filter: &Filter) -> Result<Vec<Recorded>, FileError> {
        if filter.id.is_some() {
            return Ok(Vec::new());
        }
        let (condition, values) = to_sql(filter);
        let mut query = self.0.prepare(&format!("SELECT * FROM events WHERE {condition}"))?;
        let events = query.query_map(params_from_iter(values), |row| {
            Ok(Recorded { time: time(row)?, origin: origin(row)?, event: from_json(row, "event")? })
        })?;
        Ok(events.collect::<Result<Vec<_>, _>>()?.into_iter().rev().collect())
    }

    pub fn time_of_nth_latest(&self, skipped: u32) -> Result<Option<Timestamp>, FileError> {
        let query = "SELECT time FROM changes ORDER BY seq DESC LIMIT 1 OFFSET ?";
        Ok(self.0.query_row(query, [skipped], time).optional()?)
    }

    pub fn hold(&mut self, tags: &[String]) -> Result<(), FileError> {
        let db = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        db.execute("DELETE FROM held", [])?;
        db.execute("INSERT OR IGNORE INTO held SELECT value FROM json_each(?)", [to_json(&tags)])?;
        Ok(db.commit()?)
    }

    pub fn prune(&mut self, before: Timestamp) -> Result<(), FileError> {
        let db = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let is_old = "time < ? AND (tag IS NULL OR tag NOT IN held)";
        db.execute(&format!("DELETE FROM events WHERE {is_old}"), [before.as_microsecond()])?;
        if db.execute(&format!("DELETE FROM changes WHERE {is_old}"), [before.as_microsecond()])?
            > 0
        {
            db.execute("DELETE FROM contents WHERE sha256 NOT IN (SELECT sha256 FROM uses)", [])?;
        }
        Ok(db.commit()?)
    }
}

fn copy_in(
    db: &Connection,
    sha256: &str,
    mut source: impl Read,
    step: &Step,
) -> Result<(), FileError> {
    let mut hash = Sha256::new();
    for number in 0_u32.. {
        let mut part = Vec::new();
        (&mut source)
            .take(PART_BYTES)
            .read_to_end(&mut part)
            .map_err(FileError::io("read", &step.path))?;
        hash.update(&part);
        db.prepare_cached("INSERT INTO contents VALUES (?, ?, ?)")?
            .execute(params![sha256, number, part])?;
        if (part.len() as u64) < PART_BYTES {
            break;
        }
    }
    match hex::encode(hash.finalize()) == sha256 {
        true => Ok(()),
        false => Err(FileError::ChangedMeanwhile { path: step.path.clone() }),
    }
}

/// A filter as a condition that gives the newest first, with its values.
fn to_sql(filter: &Filter) -> (String, Vec<Value>) {
    let text = |text: &Option<String>| text.clone().map(Value::Text);
    let time = |time: Option<Timestamp>| time.map(|time| Value::Integer(time.as_microsecond()));
    let slash = std::path::MAIN_SEPARATOR;
    let within = format!("instr(workspace || '{slash}', ? || '{slash}') = 1");
    // The plus keeps SQLite from scanning in order when an index would skip most rows.
    let order = if filter.since.is_some() {
        "true ORDER BY +seq DESC LIMIT ?"
    } else {
        "true ORDER BY seq DESC LIMIT ?"
    };
    let parts = [
        ("id = ?", text(&filter.id)),
        ("tag = ?", text(&filter.tag)),
        ("tag IS ?", filter.untagged.then_some(Value::Null)),
        (&within, text(&filter.workspace)),
        ("time >= ?", time(filter.since)),
        ("time <= ?", time(filter.until)),
        (order, Some(Value::Integer(filter.limit.map_or(-1, i64::from)))),
    ];
    let (conditions, values): (Vec<_>, _) =
        parts.into_iter().filter_map(|(condition, value)| Some((condition, value?))).unzip();
    (conditions.join(" AND "), values)
}

fn origin(row: &Row) -> rusqlite::Result<Origin> {
    Ok(Origin { workspace: row.get("workspace")?, tag: row.get("tag")? })
}

fn time(row: &Row) -> rusqlite::Result<Timestamp> {
    Timestamp::from_microsecond(row.get("time")?).map_err(damaged)
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("a record is plain data, and a root is Unicode")
}

fn from_json<T: serde::de::DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?).map_err(damaged)
}

fn damaged(cause: impl std::error::Error + Send + Sync + 'static) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(0, Type::Text, Box::new(cause))
}
