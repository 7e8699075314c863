//! The words that ChatGPT is sent.

use crate::control::{self, Status};
use crate::driver::Outgoing;
use crate::text::printable;
use crate::{Connector, JobId, Target, WorkspaceRoot, limits};

/// What a message is made from.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The job.
    pub job: &'a JobId,
    /// Its workspace.
    pub workspace: &'a WorkspaceRoot,
    /// Its target, whose connector decides the wording.
    pub target: &'a Target,
    /// Whether it continues a chat.
    pub is_followup: bool,
    /// The task.
    pub prompt: &'a str,
    /// The attached files, packed. Empty when there are none.
    pub files: &'a str,
}

/// A chat message, and what did not fit in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// The text for the composer.
    pub text: String,
    /// The content for [`control::brief_path`].
    pub brief: Option<String>,
}

/// A task that cannot reach ChatGPT, since there is no connector and no way to upload a brief.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "With `connector = \"none\"` the task and its files must fit in one message of {} characters, \
     and they do not. Shorten the prompt, attach fewer files, set up a connector, or set \
     `driver = \"browser\"`, which uploads the rest.",
    limits::SELF_CONTAINED_MESSAGE_CHARS
)]
pub struct TooLong;

impl Request<'_> {
    /// Refuses what [`Self::compose`] would, without the cost of writing a brief.
    pub fn check(&self, can_upload: bool) -> Result<(), TooLong> {
        let must_fit = self.target.connector == Connector::None && !can_upload;
        if must_fit && self.whole_message().is_none() { Err(TooLong) } else { Ok(()) }
    }

    /// Writes the message, and a brief when the task is long or has files. `can_upload` says
    /// whether the sender can attach a file to the message.
    pub fn compose(&self, can_upload: bool) -> Result<Message, TooLong> {
        if let Some(text) = self.whole_message() {
            return Ok(Message { text, brief: None });
        }
        self.check(can_upload)?;
        let pointer = match self.target.connector {
            Connector::None => format!("The task is in the attached file, {}.brief.md. Read all of it first.", self.job),
            Connector::Builtin => "To get the task and its files, first call get_job with this job's id, and read every page.".into(),
            Connector::External => format!(
                "The task, with any attached files, is in this brief. Read all of it first:\n{}",
                control::brief_path(self.workspace, self.job).display()
            ),
        };
        let text = format!("{}\n\n{pointer}", self.opening());
        Ok(Message { text, brief: Some(self.task() + "\n") })
    }

    /// The message with the task in it, if that fits.
    fn whole_message(&self) -> Option<String> {
        let limit = match self.target.connector {
            Connector::None => limits::SELF_CONTAINED_MESSAGE_CHARS,
            _ if self.files.is_empty() => limits::MESSAGE_CHARS,
            _ => return None,
        };
        if self.prompt.trim_end().len() + self.files.trim_end().len() > limit * char::MAX_LEN_UTF8 {
            return None;
        }
        let text = format!("{}\n\n{}", self.opening(), printable(&self.task()));
        (text.chars().count() <= limit).then_some(text)
    }

    /// The task and its files. The marks carry the job's id, which the task's author could not
    /// know, so nothing in the task can pass for the end of it.
    pub fn task(&self) -> String {
        let Self { job, prompt, files, .. } = self;
        let prompt = prompt.trim_end();
        let mut task = format!("=== Task {job} ===\n{prompt}\n=== End of task {job} ===");
        if !files.is_empty() {
            let files = files.trim_end();
            task += &format!(
                "\n\n=== Attached files {job} ===\n{files}\n=== End of attached files {job} ==="
            );
        }
        task
    }

    /// How to work and report.
    pub fn opening(&self) -> String {
        let Self { job, workspace, .. } = self;
        let handover = if self.is_followup {
            "The coding agent has a follow-up. It is a new job with a new id: do not report under the earlier one."
        } else {
            "A coding agent on my computer hands you a task, and waits for your answer."
        };
        let connector = match (&self.target.connector_name, self.target.connector) {
            (Some(name), _) => format!("the connector \"{name}\""),
            (None, Connector::Builtin) => "the ProBridge connector".into(),
            (None, _) => "your connector for my local files".into(),
        };
        let statuses = "Use the status `completed` when the task is done, `blocked` to end with a \
            question, or `failed` when it cannot be done. On a long task, `working` gives a note on progress. \
            If you cannot report that way, put your full answer in your reply, and I will pass it on.";
        let how = match self.target.connector {
            Connector::External => format!(
                "Use {connector}, and work only in this workspace:\n{workspace}\n\
                 Open that folder itself, not a worktree or a copy of it.\n\n\
                 The agent cannot see this chat. It reads only this control file:\n{}\n\
                 From the workspace, its path is {}/{job}.md\n\n\
                 That file exists already. As your last step, even if the task says to change \
                 nothing, overwrite the whole of it with the following, in one write. Put your full \
                 answer in it, and keep the header first and the closing line last.\n\n```\n{}```\n\n{statuses}",
                control::path(workspace, job).display(),
                control::FOLDER,
                control::render(job, Status::Completed, control::PLACEHOLDER),
            ),
            Connector::Builtin => format!(
                "Use {connector}. In every call pass \"{job}\" as `workspace`. It stands for this \
                 folder:\n{workspace}\n\n\
                 The agent cannot see this chat. As your last step, even if the task says to \
                 change nothing, call report_job with jobId \"{job}\", a status, and your full \
                 answer in Markdown as the report.\n\n{statuses}"
            ),
            Connector::None => format!(
                "It is about this project, which you cannot open:\n{workspace}\n\n\
                 Work from what is given here. Your reply goes to the agent as it is, so put your \
                 full answer in it, in Markdown, and make no canvas or download."
            ),
        };
        format!("{}{job}\n\n{handover} {how}", Outgoing::OPENING)
    }
}
