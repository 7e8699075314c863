//! The job store: SQLite, synced at each commit. A job's record is small; its texts are in another table.

mod schema;

use std::cell::Cell;
use std::path::PathBuf;

use jiff::Timestamp;
use probridge_core::job::Job;
use probridge_core::project::Upload;
use probridge_core::{JobId, WorkspaceRoot};
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Params, params};

use crate::Error;

/// Writing a text this large triggers a checkpoint. SQLite would wait until its log has 4 MB.
const LARGE_TEXT_BYTES: usize = 512 * 1024;

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Text {
    Prompt,
    Files,
    Report,
    LateReport,
}

/// A job with its place in the order of acceptance.
pub(crate) struct Stored {
    pub seq: i64,
    pub job: Job,
}

/// One step of a commit.
pub(crate) enum Change<'a> {
    Add(&'a Job),
    Update(&'a Job),
    Text(&'a JobId, Text, &'a str),
    Upload(&'a JobId, &'a Upload),
    Remove(&'a JobId),
    SilentReplies(u32),
    /// The notice that stops the queue, or `None` to resume it.
    StoppedBy(Option<&'a str>),
}

pub(crate) struct Store {
    path: PathBuf,
    connection: Connection,
    log_is_large: Cell<bool>,
}

impl Store {
    pub fn open(path: PathBuf) -> Result<Self, Error> {
        Ok(Self { connection: schema::open(&path)?, path, log_is_large: Cell::new(false) })
    }

    /// Makes all of the changes durable, or none. Gives the `seq` of a job that was added.
    pub fn commit(&self, changes: &[Change<'_>]) -> Result<i64, Error> {
        // SQLite would go on writing to a file that no restart will find.
        if !self.path.exists() {
            let cause = "it was removed while in use; run `probridge daemon stop`".into();
            return Err(Error::StoreUnusable { path: self.path.clone(), cause });
        }
        self.run(|connection| {
            let transaction = connection.unchecked_transaction()?;
            let mut seq = 0;
            for change in changes {
                apply(&transaction, change)?;
                match change {
                    Change::Add(_) => seq = transaction.last_insert_rowid(),
                    Change::Text(.., body) if body.len() >= LARGE_TEXT_BYTES => {
                        self.log_is_large.set(true)
                    }
                    Change::Upload(..) => self.log_is_large.set(true),
                    _ => {}
                }
            }
            transaction.commit().map(|()| seq)
        })
    }

    /// Moves large texts from the log, where they are already durable, to the main file. Left to
    /// SQLite, that second write and sync would fall inside a commit that a caller waits for.
    pub fn checkpoint(&self) {
        if self.log_is_large.take() {
            let moved = self.run(|connection| connection.execute_batch("PRAGMA wal_checkpoint"));
            moved.unwrap_or_else(|cause| log::warn!("{cause}"));
        }
    }

    pub fn job(&self, id: &JobId) -> Result<Option<Stored>, Error> {
        Ok(self.select("WHERE id = ?", [id.as_str()])?.pop())
    }

    pub fn open_jobs(&self) -> Result<Vec<Stored>, Error> {
        self.select("WHERE ended_at IS NULL", [])
    }

    pub fn ended_since(&self, time: Timestamp, limit: usize) -> Result<Vec<Stored>, Error> {
        self.select(
            "WHERE ended_at >= ? ORDER BY ended_at DESC LIMIT ?",
            [time.as_millisecond(), limit as i64],
        )
    }

    pub fn ended_before(&self, time: Timestamp, limit: usize) -> Result<Vec<Stored>, Error> {
        self.select(
            "WHERE ended_at < ? ORDER BY ended_at LIMIT ?",
            [time.as_millisecond(), limit as i64],
        )
    }

    pub fn followups(&self, parent: &JobId) -> Result<Vec<Stored>, Error> {
        self.select("WHERE parent = ?", [parent.as_str()])
    }

    pub fn newest(
        &self,
        workspace: Option<&WorkspaceRoot>,
        before_seq: i64,
        limit: usize,
    ) -> Result<Vec<Stored>, Error> {
        match workspace {
            Some(workspace) => self.select(
                "WHERE workspace = ? AND seq < ? ORDER BY seq DESC LIMIT ?",
                params![workspace.as_str(), before_seq, limit as i64],
            ),
            None => {
                self.select("WHERE seq < ? ORDER BY seq DESC LIMIT ?", [before_seq, limit as i64])
            }
        }
    }

    /// Empty when the job has no such text.
    pub fn text(&self, id: &JobId, kind: Text) -> Result<String, Error> {
        self.run(|connection| {
            let mut select =
                connection.prepare_cached("SELECT body FROM texts WHERE job = ? AND kind = ?")?;
            Ok(select
                .query_row([id.as_str(), kind.into()], |row| row.get(0))
                .optional()?
                .unwrap_or_default())
        })
    }

    /// How many replies in a row have ended with no report.
    pub fn silent_replies(&self) -> Result<u32, Error> {
        self.run(|connection| {
            connection.query_row("SELECT silent_replies FROM queue", [], |row| row.get(0))
        })
    }

    /// The notice of suspicious activity that has stopped the queue.
    pub fn stopped_by(&self) -> Result<Option<String>, Error> {
        self.run(|connection| {
            connection.query_row("SELECT stopped_by FROM queue", [], |row| row.get(0))
        })
    }

    pub fn uploads(&self, id: &JobId) -> Result<Vec<Upload>, Error> {
        self.run(|connection| {
            let mut select = connection
                .prepare_cached("SELECT name, body FROM uploads WHERE job = ? ORDER BY rowid")?;
            select
                .query_map([id.as_str()], |row| {
                    Ok(Upload { name: row.get(0)?, bytes: row.get(1)? })
                })?
                .collect()
        })
    }

    fn select(&self, filter: &str, params: impl Params) -> Result<Vec<Stored>, Error> {
        self.run(|connection| {
            let mut select =
                connection.prepare_cached(&format!("SELECT seq, record FROM jobs {filter}"))?;
            let rows = select.query_map(params, |row| {
                let job = serde_json::from_str(row.get_ref(1)?.as_str()?).map_err(|cause| {
                    rusqlite::Error::FromSqlConversionFailure(1, Type::Text, cause.into())
                })?;
                Ok(Stored { seq: row.get(0)?, job })
            })?;
            rows.collect()
        })
    }

    fn run<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, Error> {
        work(&self.connection).map_err(|cause| schema::explain(&self.path, cause))
    }
}

fn apply(connection: &Connection, change: &Change<'_>) -> rusqlite::Result<usize> {
    let record = |job| serde_json::to_string(job).expect("a job is plain data");
    let statement = |sql| connection.prepare_cached(sql);
    match *change {
        Change::Add(job) => {
            let spec = job.spec();
            let parent = spec.parent.as_ref().map(JobId::as_str);
            statement("INSERT INTO jobs (id, workspace, parent, record) VALUES (?, ?, ?, ?)")?
                .execute(params![spec.id.as_str(), spec.workspace.as_str(), parent, record(job)])
        }
        Change::Update(job) => statement("UPDATE jobs SET ended_at = ?, record = ? WHERE id = ?")?
            .execute(params![
                job.ended_at().map(Timestamp::as_millisecond),
                record(job),
                job.id().as_str()
            ]),
        Change::Text(id, kind, body) => statement("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)")?
            .execute([id.as_str(), kind.into(), body]),
        Change::Upload(id, Upload { name, bytes }) => {
            statement("INSERT INTO uploads VALUES (?, ?, ?)")?.execute(params![
                id.as_str(),
                name,
                bytes
            ])
        }
        Change::StoppedBy(notice) => {
            statement("UPDATE queue SET stopped_by = ?")?.execute([notice])
        }
        Change::Remove(id) => statement("DELETE FROM jobs WHERE id = ?")?.execute([id.as_str()]),
        Change::SilentReplies(count) => {
            statement("UPDATE queue SET silent_replies = ?")?.execute([count])
        }
    }
}
