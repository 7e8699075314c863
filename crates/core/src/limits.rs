//! The stated limits. Past one, the answer is a quick refusal that names it.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// A prompt together with its attached files.
pub const PROMPT_BYTES: usize = 2 * MIB;
/// A control file.
pub const CONTROL_FILE_BYTES: usize = 4 * MIB;
/// Jobs that wait in the queue, over all workspaces.
pub const WAITING_JOBS: usize = 1_000;
/// A chat message, past which the task goes in a brief file. The app turns longer pastes into attachments.
pub const MESSAGE_CHARS: usize = 4_000;
/// A chat message when ChatGPT has no connector to read a brief with.
pub const SELF_CONTAINED_MESSAGE_CHARS: usize = 60_000;
/// Images and PDFs in one message. ChatGPT takes ten files, and the brief may be one.
pub const UPLOADS: usize = 9;
/// One page of a report.
pub const REPORT_PAGE_BYTES: usize = 10_000;
/// A file that the connector writes or edits.
pub const WRITTEN_FILE_BYTES: usize = 16 * MIB;
/// The text of one connector result.
pub const CONNECTOR_RESULT_BYTES: usize = 64 * KIB;
/// One connector call. ChatGPT gives up near 60 s.
pub const CONNECTOR_CALL: Duration = Duration::from_secs(45);
