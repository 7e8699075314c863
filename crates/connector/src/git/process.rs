//! Running git within a time limit and in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use probridge_workspace::policy::AccessError;
use process_wrap::std::CommandWrap;

use super::{Git, GitError};

const OUTPUT_TAIL_BYTES: u64 = 6_000;
/// Longer than any path or header that git prints.
const MAX_RECORD_BYTES: u64 = 40_000;

/// Git's output, as records that end in a given byte.
pub(crate) struct Records<'a> {
    source: &'a mut dyn BufRead,
    record: Vec<u8>,
}

impl<'a> Records<'a> {
    pub fn new(source: &'a mut dyn BufRead) -> Self {
        Self { source, record: Vec::new() }
    }

    /// The next record, without its ending. An overlong one is cut.
    pub fn next(&mut self, ending: u8) -> io::Result<Option<&[u8]>> {
        self.record.clear();
        if self.source.take(MAX_RECORD_BYTES).read_until(ending, &mut self.record)? == 0 {
            return Ok(None);
        }
        if self.record.pop_if(|last| *last == ending).is_none() {
            self.source.skip_until(ending)?;
        }
        Ok(Some(&self.record))
    }

    pub fn rest(&mut self, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.source.take(limit as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Git<'_> {
    /// Runs a command that only reads. If `read` stops before the output ends, git is stopped too.
    pub(crate) fn stream<T>(
        &self,
        git: &mut Command,
        read: impl FnOnce(&mut Records) -> io::Result<T>,
    ) -> Result<T, GitError> {
        git.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = git.spawn().map_err(AccessError::GitMissing)?;
        let mut output =
            BufReader::with_capacity(64 << 10, child.stdout.take().expect("it is piped"));
        let errors = child.stderr.take().expect("it is piped");
        let (done, when_done) = mpsc::channel();
        std::thread::scope(|threads| {
            let stderr = threads.spawn(|| {
                let (mut errors, mut start) = (errors, Vec::new());
                let _ = errors.by_ref().take(OUTPUT_TAIL_BYTES).read_to_end(&mut start);
                let _ = io::copy(&mut errors, &mut io::sink());
                start
            });
            let watched = &mut child;
            let watchdog = threads.spawn(move || {
                let finished =
                    when_done.recv_timeout(self.time_limit.saturating_sub(self.opened.elapsed()));
                if finished != Ok(true) {
                    let _ = watched.kill();
                }
                (finished, watched.wait())
            });
            let value = read(&mut Records::new(&mut output));
            let _ = done.send(output.fill_buf().is_ok_and(|rest| rest.is_empty()));
            drop(output);
            let (finished, status) = watchdog.join().expect("the watchdog does not panic");
            match finished {
                Err(RecvTimeoutError::Timeout) => {
                    Err(GitError::GitTimedOut { seconds: self.time_limit.as_secs() })
                }
                Ok(true) if !status?.success() => {
                    match redact_logins(&stderr.join().unwrap_or_default()) {
                        detail if detail.starts_with("unknown option: --config-env") => {
                            Err(GitError::GitTooOld)
                        }
                        detail => Err(GitError::GitFailed { detail }),
                    }
                }
                _ => Ok(value?),
            }
        })
    }

    /// The short output of a command, less its line ending.
    pub(crate) fn text(&self, git: &mut Command) -> Result<String, GitError> {
        let bytes = self.stream(git, |output| output.rest(MAX_RECORD_BYTES as usize))?;
        Ok(String::from_utf8_lossy(&bytes).trim_end().into())
    }

    /// The NUL-ended records of a command.
    pub(crate) fn records(&self, git: &mut Command) -> Result<Vec<Vec<u8>>, GitError> {
        self.stream(git, |output| {
            std::iter::from_fn(|| output.next(0).map(|r| r.map(Vec::from)).transpose()).collect()
        })
    }
}

/// Runs a command that may sign or connect. With no terminal, and every way to ask turned off,
/// whatever would have prompted fails at once. Gives whether it succeeded, and its last output.
pub(crate) fn run_unattended(
    mut git: Command,
    limit: Duration,
) -> Result<(bool, String), GitError> {
    // Unlike a pipe, a file cannot keep us waiting on a leftover child.
    let log = tempfile::tempfile()?;
    git.stdout(log.try_clone()?).stderr(log.try_clone()?);
    git.env("GIT_ASKPASS", "").env("SSH_ASKPASS_REQUIRE", "never").env("GCM_INTERACTIVE", "never");
    git.env_remove("SSH_ASKPASS");
    let mut git = CommandWrap::from(git);
    #[cfg(unix)]
    git.wrap(process_wrap::std::ProcessSession);
    #[cfg(windows)]
    git.wrap(process_wrap::std::JobObject);
    let mut child = git.spawn().map_err(AccessError::GitMissing)?;
    let deadline = Instant::now() + limit;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok((status.success(), tail(log)?));
        } else if Instant::now() > deadline {
            child.kill()?;
            return Err(GitError::GitTimedOut { seconds: limit.as_secs() });
        }
        std::thread::sleep(Duration::from_millis(3));
    }
}

/// The end of a command's output.
fn tail(mut log: File) -> io::Result<String> {
    let skipped = log.metadata()?.len().saturating_sub(OUTPUT_TAIL_BYTES);
    log.seek(SeekFrom::Start(skipped))?;
    let mut bytes = Vec::new();
    log.take(OUTPUT_TAIL_BYTES).read_to_end(&mut bytes)?;
    Ok(if skipped > 0 { "…" } else { "" }.to_owned() + &redact_logins(&bytes))
}

/// A file of these bytes, for a command's standard input.
pub(crate) fn input(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

/// Git's output with any login removed from URLs.
pub(crate) fn redact_logins(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let parts = text.trim().split("://").enumerate().map(|(index, part)| {
        let authority =
            part.split(|c: char| c == '/' || c.is_whitespace()).next().unwrap_or_default();
        authority.rfind('@').filter(|_| index > 0).map_or(part, |at| &part[at + 1..])
    });
    parts.collect::<Vec<_>>().join("://")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_login_is_taken_out_of_a_url() {
        let said = b"ask me@example.com about 'https://me:p@ss@example.com/a@b.git'\n";
        assert_eq!(
            super::redact_logins(said),
            "ask me@example.com about 'https://example.com/a@b.git'"
        );
    }
}
