//! The commands that look at the ChatGPT window. They go through the daemon, which holds the permission.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use probridge::Error;
use probridge::driver::OfferedModel;
use serde_json::json;

use crate::jobs::daemon;
use crate::output::{Outcome, Output};

/// `probridge inspect`.
pub async fn inspect(file: Option<PathBuf>, output: Output) -> Outcome {
    let tree = daemon()?.inspect().await?;
    let path = file.unwrap_or_else(|| {
        format!("chatgpt-window-{}.json", jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S"))
            .into()
    });
    let saved = probridge_core::files::private().write(true).create_new(true).open(&path);
    saved.and_then(|mut file| writeln!(file, "{tree:#}")).map_err(|cause| Error::FileUnusable {
        action: "create",
        path: path.clone(),
        cause,
    })?;
    output.data(&json!({ "path": path }), || {
        format!(
            "Saved the window's tree, without your text, to {}. Look it over before you share it.",
            path.display()
        )
    })
}

/// `probridge doctor --ui`.
pub async fn rehearse(output: Output) -> Outcome {
    let rehearsal = daemon()?.rehearse().await?;
    let failed = rehearsal.failed.as_ref();
    let data = json!({
        "passed": rehearsal.passed,
        "offered": rehearsal.offered,
        "failed": failed.map(|(step, problem)| json!({ "step": step, "error": problem })),
    });
    output.data(&data, || {
        let passed = rehearsal.passed.iter().map(|step| format!("ok      {step}\n"));
        let failed = failed.map(|(step, problem)| {
            format!("FAILED  {step}\n        {}: {problem}\n", problem.code)
        });
        let heading = rehearsal.offered.first().map(|_| "This account offers:\n".into());
        let offered = heading.into_iter().chain(rehearsal.offered.iter().map(offer));
        passed.chain(failed).chain(offered).chain(["Nothing was sent.".into()]).collect()
    })?;
    Ok(if failed.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn offer(OfferedModel { model, efforts, disabled }: &OfferedModel) -> String {
    let disabled = disabled.iter().map(|effort| format!("{effort} (disabled)"));
    let efforts: Vec<_> = efforts.iter().cloned().chain(disabled).collect();
    let efforts =
        if efforts.is_empty() { "no effort can be selected".into() } else { efforts.join(", ") };
    format!("  {model}: {efforts}\n")
}
