//! The control file: how ChatGPT reports on a job. It is untrusted input, written by a model.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::text::{decode, excerpt};
use crate::{JobId, WorkspaceRoot, limits};

/// The folder, directly in the workspace, that holds control files and briefs.
pub const FOLDER: &str = ".chatgpt-pro-jobs";
/// The last line of a whole report. It tells a finished write from one that is under way.
pub const CLOSING_LINE: &str = "<!-- end of report -->";

/// What stands for the report in the message's example.
pub(crate) const PLACEHOLDER: &str = "(your report, in Markdown)";

/// Where a job's control file is.
pub fn path(workspace: &WorkspaceRoot, job: &JobId) -> PathBuf {
    workspace.path().join(FOLDER).join(format!("{job}.md"))
}

/// Where a job's brief is, if it has one.
pub fn brief_path(workspace: &WorkspaceRoot, job: &JobId) -> PathBuf {
    workspace.path().join(FOLDER).join(format!("{job}.brief.md"))
}

/// The folder that holds the images and PDFs that go with a job's message.
pub fn uploads_path(workspace: &WorkspaceRoot, job: &JobId) -> PathBuf {
    workspace.path().join(FOLDER).join(format!("{job}.files"))
}

/// The `status` key.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Status {
    /// As the file is created.
    Pending,
    /// A note on progress.
    Working,
    /// The task is done.
    Completed,
    /// ChatGPT ends with a question.
    Blocked,
    /// The task could not be done.
    Failed,
}

impl Status {
    /// Whether this status ends the job.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Pending | Self::Working)
    }
}

/// What a valid control file says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// Its status.
    pub status: Status,
    /// Its Markdown, with LF line ends and no blank lines around it. Never empty when final.
    pub text: String,
    /// Whether the closing line is last.
    pub closed: bool,
}

/// Why a control file says nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Invalid {
    #[error("It is over the limit of {} MiB. Write a shorter report.", limits::CONTROL_FILE_BYTES >> 20)]
    TooLarge,
    #[error(
        "It does not start with `job:` and `status:` between two `---` lines. Put that header first."
    )]
    NoHeader,
    #[error("Its header has no `{0}:` line. Add one.")]
    MissingKey(&'static str),
    #[error("Its header gives `{0}:` two different values. Keep one.")]
    ConflictingKey(&'static str),
    #[error("Its header names the job `{0}`. Write this job's id there.")]
    OtherJob(String),
    #[error("Its status is `{0}`. Write working, completed, blocked or failed.")]
    UnknownStatus(String),
    #[error("Its status is {0} but its report is empty. Write the report under the header.")]
    EmptyReport(Status),
    #[error(
        "It holds a report but its status is still `pending`. Write completed, blocked or failed there."
    )]
    StillPending,
    #[error(
        "It goes on after its closing line, but its status is still `working`. Write the whole file again, with one header."
    )]
    StillWorking,
}

/// A control file with this status and report. A pending one is the header alone.
pub fn render(job: &JobId, status: Status, report: &str) -> String {
    let header = format!("---\njob: {job}\nstatus: {status}\n---\n");
    match status {
        Status::Pending => header,
        _ => format!("{header}{report}\n\n{CLOSING_LINE}\n"),
    }
}

/// Reads the control file of `job`.
pub fn parse(job: &JobId, bytes: &[u8]) -> Result<Report, Invalid> {
    if bytes.len() > limits::CONTROL_FILE_BYTES {
        return Err(Invalid::TooLarge);
    }
    let text = tidy(&decode(bytes));
    let (status, body) = read_header(job, &text)?;
    let (mut status, mut body) = match status {
        // A report that was added to the file as created brings its own header.
        Status::Pending if !body.trim().is_empty() => {
            read_header(job, body).or(Err(Invalid::StillPending))?
        }
        _ => (status, body),
    };
    while status == Status::Working
        && let Some(appended) = appended_report(job, body)?
    {
        (status, body) = appended;
    }
    let (before_last, last) = split_last_line(body);
    let closed = is_closing_line(last);
    let text = without_blank_edges(if closed { before_last } else { body });
    if status.is_final() && (text.is_empty() || text == PLACEHOLDER) {
        return Err(Invalid::EmptyReport(status));
    }
    Ok(Report { status, text: text.into(), closed })
}

/// Reads a chat reply that holds a control file, perhaps after a few words.
pub fn find_in_reply(job: &JobId, reply: &str) -> Option<Result<Report, Invalid>> {
    let starts = reply
        .split_inclusive('\n')
        .scan(0, |offset, line| Some(std::mem::replace(offset, *offset + line.len())));
    let candidates = starts
        .take(10)
        .map(|start| &reply[start..])
        .filter(|rest| rest.trim_start().starts_with(['-', '`', '~']));
    let is_ours = |read: &Result<Report, Invalid>| {
        !matches!(read, Err(Invalid::NoHeader | Invalid::MissingKey(_)))
    };
    candidates.map(|rest| parse(job, rest.as_bytes())).find(is_ours)
}

/// A report that was appended to a progress note. One that the note quotes in a fence is not.
fn appended_report<'a>(job: &JobId, note: &'a str) -> Result<Option<(Status, &'a str)>, Invalid> {
    let (mut rest, mut open_fence) = (note, None);
    while let Some((line, after)) = rest.split_once('\n') {
        let line = line.trim();
        let end_of_note = match is_closing_line(line) {
            true => Some(after),
            false => rest.strip_prefix(CLOSING_LINE),
        };
        if let Some(fence) = open_fence {
            open_fence = Some(fence).filter(|fence| !line.starts_with(fence));
        } else if is_fence(line) {
            open_fence = Some(&line[..line.len() - line.trim_start_matches(['`', '~']).len()]);
        } else if let Some(appended) = end_of_note {
            return read_header(job, appended).map(Some).map_err(|invalid| match invalid {
                Invalid::NoHeader => Invalid::StillWorking,
                invalid => invalid,
            });
        } else if is_rule(line)
            && let Ok(appended) = read_header(job, rest)
        {
            return Ok(Some(appended));
        }
        rest = after;
    }
    Ok(None)
}

fn is_fence(line: &str) -> bool {
    line.starts_with("```") || line.starts_with("~~~")
}

fn is_rule(line: &str) -> bool {
    line.trim().len() >= 3 && line.trim().bytes().all(|b| b == b'-')
}

fn read_header<'a>(job: &JobId, text: &'a str) -> Result<(Status, &'a str), Invalid> {
    let (header, body) = split_header(unfenced(text.trim())).ok_or(Invalid::NoHeader)?;

    let named = value_of("job", header)?;
    if !named.eq_ignore_ascii_case(job.as_str()) {
        return Err(Invalid::OtherJob(excerpt(named, 40)));
    }
    let status = value_of("status", header)?;
    let status: Status = status.parse().map_err(|_| Invalid::UnknownStatus(excerpt(status, 40)))?;

    Ok((status, body))
}

/// A text as reports are kept: with LF line ends, and no blank lines around it.
pub fn tidy(text: &str) -> String {
    match text.contains('\r') {
        true => without_blank_edges(&text.replace("\r\n", "\n").replace('\r', "\n")).into(),
        false => without_blank_edges(text).into(),
    }
}

fn unfenced(text: &str) -> &str {
    match text.split_once('\n') {
        Some((first, rest)) if is_fence(first) => match split_last_line(rest) {
            (inner, last) if is_fence(last.trim()) => inner.trim(),
            _ => rest.trim(),
        },
        _ => text,
    }
}

fn split_header(text: &str) -> Option<(&str, &str)> {
    let (_, rest) = text.split_once('\n').filter(|(first, _)| is_rule(first))?;
    let mut offset = 0;
    for line in rest.split_inclusive('\n') {
        if is_rule(line) {
            return Some((&rest[..offset], &rest[offset + line.len()..]));
        }
        offset += line.len();
    }
    None
}

fn value_of<'a>(key: &'static str, header: &'a str) -> Result<&'a str, Invalid> {
    fn bare(text: &str) -> &str {
        text.trim_matches(|c: char| c.is_whitespace() || "\"'`“”‘’".contains(c))
    }
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines = || header.lines().filter(|line| !line.trim().is_empty());
    // Deeper lines belong to an extra key, as in `tests:` followed by `  status: failed`.
    let top_level = lines().map(indent).min();
    let mut values = lines()
        .filter(|line| Some(indent(line)) == top_level)
        .filter_map(|line| line.split_once(':'))
        .filter(|(name, _)| bare(name).eq_ignore_ascii_case(key))
        .map(|(_, value)| bare(value.split(" #").next().unwrap_or(value)));
    let first = values.next().ok_or(Invalid::MissingKey(key))?;
    match values.all(|other| other.eq_ignore_ascii_case(first)) {
        true => Ok(first),
        false => Err(Invalid::ConflictingKey(key)),
    }
}

fn split_last_line(text: &str) -> (&str, &str) {
    let text = text.trim_end();
    text.rsplit_once('\n').unwrap_or(("", text))
}

fn is_closing_line(line: &str) -> bool {
    fn squeezed(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|c| !c.is_whitespace()).map(|c| c.to_ascii_lowercase())
    }
    squeezed(line).eq(squeezed(CLOSING_LINE))
}

/// Keeps the first line's indent, which Markdown gives meaning to.
fn without_blank_edges(text: &str) -> &str {
    let text = text.trim_end();
    let leading = &text[..text.len() - text.trim_start().len()];
    &text[leading.rfind('\n').map_or(0, |newline| newline + 1)..]
}
