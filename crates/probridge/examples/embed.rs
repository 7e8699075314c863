//! Embeds the queue with the manual driver: prints a message to paste, and waits for its report.
#![allow(clippy::print_stdout)]

use std::sync::Arc;
use std::time::Duration;

use probridge::driver::ManualDriver;
use probridge::{Bridge, Need, Settings, StateDir, Task};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [state, workspace, prompt] = &arguments[..] else {
        return Err("usage: embed STATE_FOLDER WORKSPACE PROMPT".into());
    };

    let settings = Settings { job_timeout: Duration::from_mins(45), ..Settings::default() };
    let bridge =
        Bridge::builder(StateDir::at(state), Arc::new(ManualDriver)).settings(settings).open()?;
    let mut events = bridge.events().await?;
    let job = bridge.start(Task::new(workspace, prompt)).await?.job_id;

    while let Some(event) = events.recv().await {
        match event.job.attention {
            _ if event.job.job_id != job => {}
            Some(attention) if attention.code == Need::PasteNeeded => {
                let handover = bridge.hand_over(Some(job.clone())).await?;
                println!("Paste this into ChatGPT:\n\n{}\n", handover.message);
            }
            Some(attention) => println!("{}", attention.message),
            None if event.job.state.has_ended() => break,
            None => {}
        }
    }

    let status = bridge.status(&job).await?;
    println!("The job is {}: {}", status.state, status.report.unwrap_or_default());
    bridge.shutdown().await;
    Ok(())
}
