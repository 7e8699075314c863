//! The agent tools, described for a model that has never seen them.

use std::time::Duration;

use probridge::Problem;
use probridge_core::text::excerpt;
use rmcp::model::{JsonObject, Tool, ToolAnnotations, object};
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) const INSTRUCTIONS: &str = "Hands hard tasks to ChatGPT Pro on the user's own plan. Start a job with \
    gpt56_pro_start, wait for it with gpt56_pro_status, and continue its chat with gpt56_pro_followup. Jobs take \
    minutes, spend a scarce message each, and outlive this session. Every result's `next` says what to do now.";

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub(super) enum Call {
    Start {
        prompt: String,
        files: Option<Vec<String>>,
        model: Option<String>,
        effort: Option<String>,
    },
    Status {
        job_id: String,
        wait_seconds: Option<f64>,
        cursor: Option<String>,
        poll: Option<u64>,
    },
    Followup {
        job_id: String,
        prompt: String,
        files: Option<Vec<String>>,
        effort: Option<String>,
    },
    Cancel {
        job_id: String,
    },
    List {
        cursor: Option<String>,
    },
}

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum CallError {
    #[error("The arguments do not fit the tool's schema: {0}. Correct them and call again.")]
    InvalidArguments(String),
}

/// Truncates the cause, since a parse error may quote megabytes of input.
pub(super) fn invalid_arguments(cause: impl ToString) -> Problem {
    Problem::of(&CallError::InvalidArguments(excerpt(&cause.to_string(), 300)))
}

impl Call {
    /// `None` when there is no such tool.
    pub fn parse(tool: &str, arguments: JsonObject) -> Option<Result<Self, Problem>> {
        let name = tool.strip_prefix("gpt56_pro_")?;
        ["start", "status", "followup", "cancel", "list"].contains(&name).then(|| {
            let tagged = JsonObject::from_iter([(name.into(), arguments.into())]);
            serde_json::from_value(tagged.into()).map_err(invalid_arguments)
        })
    }
}

/// The tool list of a server whose status calls wait up to `max_wait`.
pub fn list(max_wait: Duration) -> Vec<Tool> {
    let max_wait = max_wait.as_secs();
    let text = |description: &str| json!({ "type": "string", "description": description });
    let job_id = text("The job's id, pro_…");
    let cursor = text("`nextCursor` from the last result, for its next page");
    let effort = text("Only if the user asks for another level, as in ChatGPT's picker");
    let files = |description: &str| json!({ "type": "array", "items": { "type": "string" }, "description": description });
    let spends = ToolAnnotations::new()
        .read_only(false)
        .destructive(true)
        .idempotent(false)
        .open_world(true);
    let stops =
        ToolAnnotations::new().read_only(false).destructive(true).idempotent(true).open_world(true);
    let reads = ToolAnnotations::new()
        .read_only(true)
        .destructive(false)
        .idempotent(true)
        .open_world(false);
    vec![
        tool(
            "gpt56_pro_start",
            "Hand a task to ChatGPT Pro, a slow and very strong model, in a new chat. Use it for hard problems: a \
             stubborn bug, a design, a deep review, a second opinion. Not for quick work: a job takes 5 to 60 minutes \
             and spends one of the user's scarce Pro messages. With a connector, ChatGPT can read and edit this \
             workspace. Returns `jobId` at once; then wait with gpt56_pro_status. Repeating the request of a job that \
             has not ended returns that job, with `duplicate: true`.",
            json!({ "prompt": text(
                "The whole task. ChatGPT sees none of your conversation, so give the goal, the paths that matter, what \
                 was tried, whether it may edit files, and what to report"
            ), "files": files(
                "Files to attach as they are now: paths, folders or globs from the workspace's root; a leading ! excludes. \
                 Attach what ChatGPT must read. Ignored files and secrets are left out; 2 MiB at most"
            ), "model": text("Only if the user names one, as in ChatGPT's picker"), "effort": effort }),
            &["prompt"],
            &spends,
        ),
        tool(
            "gpt56_pro_status",
            format!(
                "Get a job's `state`, and wait for its `report`. Pass `waitSeconds: {max_wait}` and call again while the \
                 state is queued, sending or running; the call returns early when the job ends or newly needs a person. \
                 Ended states: completed, blocked (the report is a question; answer with gpt56_pro_followup), failed \
                 (see `error`), cancelled. Pass any `attention.message` on to the user, then keep waiting. A long report \
                 comes in pages. The report is ChatGPT's own account: check it, against `changedFiles` and `checks` where those are given."
            ),
            json!({
                "jobId": job_id,
                "waitSeconds": { "type": "number", "description": format!("How long to wait. Default 0, at most {max_wait}") },
                "poll": { "type": "integer", "description": "As `next` says, so that no two calls are identical" },
                "cursor": cursor,
            }),
            &["jobId"],
            &reads,
        ),
        tool(
            "gpt56_pro_followup",
            "Continue a job's chat, where ChatGPT remembers the earlier rounds: answer its question or ask for more. \
             Name the chat's latest round, once that has ended. Spends one Pro message. Returns a new `jobId` to wait \
             on with gpt56_pro_status.",
            json!({ "jobId": job_id, "prompt": text("What to say next"), "files": files("As in gpt56_pro_start"), "effort": effort }),
            &["jobId", "prompt"],
            &spends,
        ),
        tool(
            "gpt56_pro_cancel",
            "Cancel a job that is no longer wanted. A queued job is never sent; for a sent one, Stop is pressed where \
             that is possible, and `chatgptMayBeWorking` says whether ChatGPT may still be at work. Edits stay. Do not \
             cancel a job because it is slow.",
            json!({ "jobId": job_id }),
            &["jobId"],
            &stops,
        ),
        tool(
            "gpt56_pro_list",
            "List this workspace's `jobs`, newest first, with each one's id, state and `summary`. Use it to find a job \
             from an earlier session before you start the same task again.",
            json!({ "cursor": cursor }),
            &[],
            &reads,
        ),
    ]
}

fn tool(
    name: &'static str,
    description: impl Into<String>,
    properties: Value,
    required: &[&str],
    hints: &ToolAnnotations,
) -> Tool {
    let schema = json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
    Tool::new(name, description.into(), object(schema)).with_annotations(hints.clone())
}
