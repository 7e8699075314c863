//! `probridge daemon`.

use std::io::Write;
use std::process::ExitCode;

use probridge::daemon::{self, Client, DaemonError, Server};
use probridge::{Bridge, Error, Problem, StateDir};
use probridge_core::text::excerpt;
use serde_json::json;

use crate::access::serve::stop_signal;
use crate::jobs::state_dir;
use crate::output::{Outcome, Output};

const LOG_LINE_CHARS: usize = 4_000;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the daemon in the foreground. Other commands start it when they need it
    Run {
        #[arg(long, hide = true)]
        detach: bool,
        #[arg(long, hide = true)]
        detached: bool,
        #[cfg(windows)]
        #[arg(long, hide = true)]
        open_log: bool,
    },
    /// Say whether the daemon is running, and give its pid
    Status,
    /// Stop the daemon. Jobs are kept, and go on when it next starts
    Stop,
}

pub async fn run(command: Command, output: Output) -> Outcome {
    let state = state_dir()?;
    let client = Client::without_starting(state.clone());
    #[cfg(windows)]
    if let Command::Run { open_log: true, .. } = command {
        // A daemon with no log is better than none.
        let _ = daemon::Launcher::redirect_stderr(&state);
    }
    match command {
        Command::Run { detach: true, .. } => {
            daemon::detach().map(|()| ExitCode::SUCCESS).map_err(|cause| {
                let problem =
                    DaemonError::DaemonDidNotStart { cause, log: state.path().join("daemon.log") }
                        .into();
                daemon::announce_start(Err(&problem));
                problem
            })
        }
        Command::Run { detached, .. } => serve(state, detached, output).await,
        Command::Status => match client.running().await? {
            Some(hello) => {
                let driver = client.driver_status().await.ok().map(|driver| driver.name);
                let (pid, version) = (hello.pid, hello.build.version);
                let data = json!({ "running": true, "pid": pid, "version": version, "driver": driver, "stateFolder": state.path() });
                output
                    .data(&data, || format!("The daemon is running: pid {pid}, version {version}."))
            }
            None => {
                output.data(&json!({ "running": false }), || "The daemon is not running.".into())
            }
        },
        Command::Stop => {
            let pid = client.stop().await?.map(|hello| hello.pid);
            output.data(&json!({ "stopped": pid.is_some(), "pid": pid }), || match pid {
                Some(pid) => format!("Stopped the daemon (pid {pid})."),
                None => "The daemon is not running.".into(),
            })
        }
    }
}

async fn serve(state: StateDir, detached: bool, output: Output) -> Outcome {
    if detached {
        daemon::leave_session();
    }
    env_logger::Builder::new()
        .filter_module("probridge", log::LevelFilter::Info)
        // A warning may quote the app or git, and the log is read on a terminal.
        .format(|log, record| {
            let text = excerpt(&record.args().to_string(), LOG_LINE_CHARS);
            writeln!(log, "[{} {:5} {}] {text}", log.timestamp(), record.level(), record.target())
        })
        .init();
    let asked_to_end = stop_signal();
    let listening = listen(&state);
    if detached {
        daemon::announce_start(listening.as_ref().map(drop));
    }
    let server = match listening {
        // A service manager would restart a failure for ever, and what it wants is already so.
        Err(problem)
            if (Error::StateFolderBusy { path: state.path().into() }).is_kind_of(&problem) =>
        {
            output.note(&problem.message);
            return Ok(ExitCode::SUCCESS);
        }
        listening => listening?,
    };
    log::info!(
        "version {} is listening, with pid {}",
        env!("CARGO_PKG_VERSION"),
        std::process::id()
    );
    server.run(asked_to_end).await;
    Ok(ExitCode::SUCCESS)
}

fn listen(state: &StateDir) -> Result<Server, Problem> {
    let folder = state.clone();
    let bridge = Bridge::builder_choosing(state.clone(), move |choice| {
        probridge::driver::chosen(choice, &folder)
    })
    .open()?;
    Ok(Server::bind(bridge)?.replaceable().with_notifications())
}
