//! A scripted model on loopback. It calls one tool, then repeats the last result as its answer.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use probridge_core::JobId;
use serde_json::{Value, json};
use tokio::sync::Notify;

/// More than the five identical calls at which Gemini CLI ends a run.
const QUICK_POLLS: usize = 6;

pub enum Script {
    /// Starts a job.
    Start,
    /// Follows up on a job.
    FollowUp(JobId),
    /// Asks for a job's status [`QUICK_POLLS`] times without waiting, then waits as long as the
    /// tool's description allows, until the job ends.
    Wait(JobId),
}

/// What the model answers.
pub enum Turn<'a> {
    Call { name: &'a Value, namespace: &'a Value, arguments: Value },
    Say(String),
}

/// One request, whichever API it came by.
pub struct Request<'a> {
    /// Each tool that the model may call directly, with its namespace.
    pub tools: Vec<(&'a Value, &'a Value)>,
    /// The results of its calls so far.
    pub results: Vec<&'a Value>,
}

pub struct Model {
    script: Script,
    began_waiting: Notify,
    pub requests: AtomicU64,
}

impl Model {
    pub fn new(script: Script) -> Arc<Self> {
        Arc::new(Self { script, began_waiting: Notify::new(), requests: AtomicU64::new(0) })
    }

    /// Returns once the host has been told to make the first long call.
    pub async fn began_waiting(&self) {
        self.began_waiting.notified().await;
    }

    pub fn answer<'a>(&self, Request { tools, results }: Request<'a>) -> Turn<'a> {
        let last = results
            .last()
            .map(|result| result.as_str().map_or_else(|| result.to_string(), String::from));
        let poll = last.as_deref().and_then(|result| number_after("`poll: ", result));
        if let (Some(result), None) = (last, poll) {
            return Turn::Say(result);
        }
        let wanted = match self.script {
            Script::Start => "gpt56_pro_start",
            Script::FollowUp(_) => "gpt56_pro_followup",
            Script::Wait(_) => "gpt56_pro_status",
        };
        let is_wanted =
            |tool: &Value| tool["name"].as_str().is_some_and(|name| name.ends_with(wanted));
        let Some(&(tool, namespace)) = tools.iter().find(|(tool, _)| is_wanted(tool)) else {
            let names: Vec<_> = tools.iter().map(|(tool, _)| &tool["name"]).collect();
            return Turn::Say(format!("{wanted} is not among {}", json!(names)));
        };
        let mut arguments = match &self.script {
            Script::Start => json!({ "prompt": "Find the bug." }),
            Script::FollowUp(job) => json!({ "jobId": job, "prompt": "And the fix?" }),
            Script::Wait(job) if results.len() < QUICK_POLLS => json!({ "jobId": job }),
            Script::Wait(job) => {
                self.began_waiting.notify_one();
                let seconds = number_after("`waitSeconds: ", tool["description"].as_str().unwrap());
                json!({ "jobId": job, "waitSeconds": seconds.unwrap() })
            }
        };
        if let Some(poll) = poll {
            arguments["poll"] = poll.into();
        }
        Turn::Call { name: &tool["name"], namespace, arguments }
    }
}

fn number_after(label: &str, text: &str) -> Option<u64> {
    text.split_once(label)?.1.split_once('`')?.0.parse().ok()
}
