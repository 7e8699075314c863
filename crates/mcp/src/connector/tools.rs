//! The tool list, with what the model is told about each.

use std::sync::LazyLock;

use probridge_connector::*;

use super::output::{page, pages, picture, plain, process, reported, shown};
use super::tool::{McpTool, tool};

/// The same whatever is granted, since ChatGPT caches the list.
#[rustfmt::skip]
pub(super) static TOOLS: LazyLock<Vec<McpTool>> = LazyLock::new(|| vec![
    tool::<ListWorkspaces>(plain,
        "Call this first. Lists the projects and git worktrees that the user allowed, each \
        with its grants, branch, count of changed files, and the ruleFiles to read before \
        working. Other tools take an `id` as `workspace`, or the absolute path of a folder \
        inside one."),
    tool::<ListFiles>(plain,
        "Lists files in name order, obeying ignore files. Secrets are never listed."),
    tool::<ReadFile>(page,
        "Reads a file, or some of its lines, with the `sha256` that overwriting it needs. An \
        image comes back as an image."),
    tool::<ReadFiles>(pages,
        "Reads up to 50 files in one call. Prefer it to several read_file calls."),
    tool::<SearchText>(plain,
        "Finds matching lines, obeying ignore files and skipping binary files."),
    tool::<ListTrash>(plain,
        "Lists what move_to_trash took in the last 30 days, newest first."),
    tool::<WriteFile>(plain,
        "Creates a file and its folders, or overwrites one that you have read. For part of a \
        file use replace_text."),
    tool::<ReplaceText>(plain,
        "Replaces `oldText`, which must match exactly one place in the file. LF matches CRLF."),
    tool::<ApplyEdits>(plain,
        "Makes up to 200 edits in order, all or none. Each has `path` and either `oldText` \
        and `newText` as in replace_text, or `content` (and `expectedSha256`) as in \
        write_file."),
    tool::<MoveToTrash>(plain,
        "Deletes a file or folder by moving it to a trash that is kept for 30 days."),
    tool::<RestoreFromTrash>(plain, "Puts a trashed file or folder back. It never overwrites."),
    tool::<GitStatus>(plain,
        "Gives the branch, any merge or rebase in progress, and the uncommitted changes."),
    tool::<GitDiff>(plain,
        "Gives a patch: by default, of unstaged changes. New files are only named, under \
        `untracked`; read them."),
    tool::<GitLog>(plain, "Lists commits, newest first."),
    tool::<GitShow>(shown,
        "Gives a commit's message and patch or, with `path`, that file as the commit has it."),
    tool::<GitCommit>(plain,
        "Commits exactly the listed files, as they are on disk. Refuses if other files are \
        staged."),
    tool::<GitPush>(plain, "Pushes the current branch, never forced. Only when the user asks."),
    tool::<ListScripts>(plain,
        "Lists the project's checks and previews, and those that are running."),
    tool::<RunCheck>(process,
        "Runs a test, lint, typecheck or build script, and gives its exitCode and output. A \
        slow one goes on behind its processId; calling again joins it."),
    tool::<StartPreview>(process,
        "Starts a dev, start or preview script, and gives its url once it listens. Stop it \
        when done."),
    tool::<ReadProcessLog>(process,
        "Gives a check's or preview's state and output: the start and the end, or the page at \
        `cursor`."),
    tool::<StopProcess>(process, "Stops a check or preview, with all that it started."),
    tool::<Screenshot>(picture,
        "Opens a localhost page in a fresh browser, and gives its picture, title, status and \
        console errors."),
    tool::<GetJob>(plain,
        "Get a ProBridge job: its instructions, task and attached files. With no jobId, as \
        when the user says to take the next ProBridge job, it gives the oldest that is \
        waiting. Then pass the jobId as `workspace` in every call, and finish with \
        report_job."),
    tool::<ReportJob>(reported,
        "Report on a ProBridge job to the agent that waits for it, which sees nothing else of \
        this chat. Any status but `working` ends the job, so call it last."),
]);
