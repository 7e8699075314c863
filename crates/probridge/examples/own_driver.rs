//! A queue with its own driver, which counts a message's list items in place of ChatGPT.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use probridge::driver::{
    DriverError, Observation, Outgoing, Reply, SendOutcome, UiDriver, Verified, Watch, async_trait,
};
use probridge::{Bridge, Connector, Error, JobId, JobStatus, Settings, StateDir, Target, Task};

#[derive(Default)]
struct Counter {
    answers: Mutex<HashMap<JobId, String>>,
}

#[async_trait]
impl UiDriver for Counter {
    fn name(&self) -> &str {
        "counter"
    }

    async fn prepare(&self, _: &Outgoing) -> Result<Verified, DriverError> {
        Ok(Verified { model: "Counter".into(), effort: "Pro".into() })
    }

    async fn send(&self, outgoing: &Outgoing) -> SendOutcome {
        let items = outgoing.text.lines().filter(|line| line.starts_with("- ")).count();
        self.answers.lock().unwrap().insert(outgoing.job.clone(), format!("{items} items"));
        SendOutcome::Landed { title: None }
    }

    async fn observe(&self, watch: &Watch) -> Result<Observation, DriverError> {
        let text = self.answers.lock().unwrap().get(&watch.chat.job).cloned();
        Ok(Observation { title: None, reply: Reply::Ended { text } })
    }
}

async fn ask(state: &Path, workspace: &Path, prompt: &str) -> Result<JobStatus, Error> {
    // With no connector, the reply that the driver reads is the report.
    let target = Target { connector: Connector::None, read_reply: true, ..Target::default() };
    let bridge = Bridge::builder(StateDir::at(state), Arc::new(Counter::default()))
        .settings(Settings { target, ..Settings::default() })
        .window_lock(state.join("window.lock"))
        .open()?;
    let job = bridge.start(Task::new(workspace, prompt)).await?;
    let status = bridge.wait(&job.job_id).await?;
    bridge.shutdown().await;
    Ok(status)
}

#[tokio::main]
#[allow(clippy::print_stdout, reason = "it is an example")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let state = std::env::args().nth(1).ok_or("usage: own_driver STATE_FOLDER")?;
    let status = ask(state.as_ref(), ".".as_ref(), "Count these:\n- tea\n- milk").await?;
    println!("The job is {}: {}", status.state, status.report.unwrap_or_default());
    Ok(())
}

#[tokio::test]
async fn the_drivers_answer_is_the_report() {
    let scratch = probridge_testkit::Scratch::new();
    let status = ask(scratch.state().path(), &scratch.project("shop"), "- a\n- b\n- c").await;
    assert_eq!(status.unwrap().report.unwrap(), "3 items");
}
