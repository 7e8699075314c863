//! A job as agents are shown it, with a sentence on what to do next.

use probridge::{JobList, JobStatus, NextAction};
use serde_json::{Value, json};

/// A job's status as the agent tools and `--json` give it.
pub fn status_json(status: &JobStatus) -> Value {
    let mut json = json!(status);
    json["next"] = sentence(status.next).into();
    json
}

/// A page of jobs, each as in [`status_json`].
pub fn list_json(list: &JobList) -> Value {
    let mut json = json!(list);
    json["jobs"] = list.jobs.iter().map(status_json).collect();
    json
}

pub(super) fn sentence(next: NextAction) -> &'static str {
    match next {
        NextAction::TellUser => {
            "Pass `attention.message` on to the user, then wait with gpt56_pro_status."
        }
        NextAction::Wait => {
            "Wait with gpt56_pro_status and a long `waitSeconds`, again and again until it ends; do not start it anew."
        }
        NextAction::ReadReport => {
            "Read the report and check its claims; gpt56_pro_followup continues the same chat."
        }
        NextAction::ReadNextPage => {
            "The report goes on: ask for the status again with `cursor` set to `nextCursor`."
        }
        NextAction::AnswerQuestion => "Answer the question in the report with gpt56_pro_followup.",
        NextAction::ReadPartialReport => {
            "Read the report that ChatGPT left, and check the workspace for changes."
        }
        NextAction::FixError => {
            "Deal with `error.message`, then start the job again if it is still wanted."
        }
        NextAction::AskUserToStop => {
            "ChatGPT may still be working, and cancelling does not revoke the project's grant: ask the user to press Stop in the app."
        }
        NextAction::CheckWorkspace => {
            "ChatGPT has stopped, though cancelling does not revoke the project's grant; check the workspace for changes that it had made."
        }
        NextAction::Nothing => "Nothing more to do: no message was sent.",
        NextAction::Unknown => {
            "Wait with gpt56_pro_status until the job ends, then read its report."
        }
    }
}
