//! The one place that prints.

use std::io::{self, Write};
use std::process::ExitCode;

use probridge_core::Problem;
use probridge_core::text::{printable, printable_json};
use serde::Serialize;

/// How a command ends.
pub type Outcome = Result<ExitCode, Problem>;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum OutputError {
    #[error("Cannot write the output: {0}. Check where it is redirected to.")]
    OutputFailed(io::Error),
}

/// Prints as JSON or for people. Either way the text is unable to drive the terminal.
#[derive(Clone, Copy)]
pub struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints a command's result on standard output: `data` with `--json`, else `for_people`.
    pub fn data(self, data: &impl Serialize, for_people: impl FnOnce() -> String) -> Outcome {
        let text = if self.json {
            printable_json(&serde_json::to_string(data).expect("results are plain data"))
        } else {
            printable(for_people().trim_end())
        };
        match writeln!(io::stdout().lock(), "{text}") {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Problem::of(&OutputError::OutputFailed(cause)))
            }
            _ => Ok(ExitCode::SUCCESS),
        }
    }

    /// Tells the person something on standard error, so that it stays out of piped data.
    pub fn note(self, text: &str) {
        let _ = writeln!(io::stderr().lock(), "{}", printable(text));
    }

    /// Reports why a command failed.
    pub fn failure(self, problem: &Problem) -> ExitCode {
        if self.json {
            let _ = self.data(&serde_json::json!({ "error": problem }), String::new);
        } else {
            self.note(&format!("error ({}): {problem}", problem.code));
        }
        ExitCode::FAILURE
    }
}
