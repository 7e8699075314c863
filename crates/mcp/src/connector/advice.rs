//! Tells the model what to do next about a script.

use probridge_connector::{Ending, Process, ScriptKind};

/// What toolchains print for a port that is taken, and for what the sandbox refuses, in lower case.
const PORT_TAKEN: [&str; 4] =
    ["eaddrinuse", "already in use", "addrinuse", "only one usage of each socket"];
const REFUSED: [&str; 6] = [
    "read-only file system",
    "erofs",
    "permission denied",
    "eacces",
    "operation not permitted",
    "eperm",
];

/// Empty when there is nothing to say.
pub(super) fn next_step(process: &Process) -> String {
    let joined = "It was running before this call, so it may have missed later edits.";
    let set_aside = "The paths in setAside appeared while it ran and are never writable, so they \
        were renamed or removed. Tell the user.";
    let parts = [
        if process.joined && process.url.is_none() { joined } else { "" },
        &about_state(process),
        if process.set_aside.is_empty() { "" } else { set_aside },
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

fn about_state(process: &Process) -> String {
    let (kind, output) = (process.kind, process.output.to_lowercase());
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| output.contains(phrase));
    match &process.ending {
        None if kind == ScriptKind::Check => "It is still running. Call read_process_log with waitSeconds.".into(),
        None if process.url.is_none() => "It is not listening yet. Call read_process_log with waitSeconds.".into(),
        Some(Ending::TimedOut(limit)) => format!(
            "It was stopped at its limit of {} s. The user can raise `{kind}_timeout_minutes` in config.toml.",
            limit.as_secs_f64()
        ),
        Some(Ending::AccessChanged) => "It was stopped because the user narrowed the project's access.".into(),
        Some(Ending::GuardLost(path)) => format!(
            "It was killed because the user replaced the guarded file {}. Tell the user that it \
             could reach that file for an instant, and start it again.",
            path.display()
        ),
        Some(Ending::Exited(1..)) if says(&PORT_TAKEN) => {
            "Its port is taken. Stop your other preview, or change the port; do not take the other server for this one.".into()
        }
        Some(Ending::Exited(1..)) if !process.unconfined && says(&REFUSED) => {
            "Scripts are confined: they cannot write outside the workspace or read secrets. If that is the cause, \
             ask the user to install the dependencies, or to add the file to `expose` in config.toml.".into()
        }
        Some(Ending::Exited(0)) if kind == ScriptKind::Preview => {
            "It exited, and whatever it left in the background was stopped. A preview must stay in the foreground.".into()
        }
        None | Some(Ending::Exited(_) | Ending::Stopped) => String::new(),
    }
}
