//! A disk that is really full, and folders that are really read-only, in a mount namespace.

use std::process::Command;

use probridge_testkit::Scratch;
use serde_json::Value;

use crate::{BINARY, scratch, text};

/// Runs a script with these mounts, and gives each line that it prints as JSON. Its daemon dies with it.
fn with_mounts(scratch: &Scratch, mounts: &[&str], script: &str) -> Vec<Value> {
    let mut command = Command::new("bwrap");
    command
        .args(["--dev-bind", "/", "/", "--unshare-pid", "--die-with-parent", "--proc", "/proc"])
        .args(mounts);
    command.args(["sh", "-c", &format!("run() {{ \"$0\" --json \"$@\"; }}\n{script}"), BINARY]);
    scratch.enclose(command.current_dir(scratch.project("shop")));
    let output = command.output().unwrap();
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn a_full_disk_is_a_clear_error_and_no_job_or_report_is_lost() {
    let scratch = scratch();
    let state = scratch.state();
    let script = r#"
        echo 'driver = "manual"' > "$PROBRIDGE_HOME/config.toml"
        job=$(run ask --no-wait First | grep -o 'pro_[0-9a-z]*' | head -1)
        run next > /dev/null
        cat /dev/zero > "$PROBRIDGE_HOME/filler" 2> /dev/null
        run ask --no-wait Second
        printf -- '---\njob: %s\nstatus: completed\n---\nKept\n<!-- end of report -->\n' "$job" > ".chatgpt-pro-jobs/$job.md"
        run show "$job"
        rm "$PROBRIDGE_HOME/filler"
        run show "$job"
        run jobs
    "#;
    let printed = with_mounts(
        &scratch,
        &["--size", "2000000", "--tmpfs", state.path().to_str().unwrap()],
        script,
    );
    let [refused, unreadable, shown, list] = &printed[..] else { panic!("{printed:?}") };
    for error in [&refused["error"], &unreadable["error"]] {
        assert!(
            error["code"] == "store_unusable" && text(&error["message"]).contains("full"),
            "{error}"
        );
    }
    assert_eq!((text(&shown["report"]), list["jobs"].as_array().unwrap().len()), ("Kept", 1));
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn a_read_only_folder_is_named() {
    let scratch = scratch();
    for folder in [scratch.project("shop"), scratch.state().path().into()] {
        let folder = folder.to_str().unwrap();
        let printed =
            with_mounts(&scratch, &["--ro-bind", folder, folder], "run ask --no-wait Go; run jobs");
        let job = &printed[1]["jobs"][0];
        let message = text(&printed[0].get("error").unwrap_or(&job["attention"])["message"]);
        assert!(message.contains(folder) && message.contains("Read-only"), "{message}");
    }
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn a_brief_that_cannot_be_written_is_one_attention_however_often_it_is_tried() {
    let scratch = scratch();
    let folder = scratch.project("shop/.chatgpt-pro-jobs");
    std::fs::write(folder.join(".gitignore"), "*\n").unwrap();
    let folder = folder.to_str().unwrap();
    let script = r#"run ask --no-wait "$(seq 2000)"; run next; run jobs; run next; run jobs"#;
    let printed = with_mounts(&scratch, &["--ro-bind", folder, folder], script);
    let [first, second] = [2, 4].map(|line| &printed[line]["jobs"][0]["attention"]);
    assert!(text(&first["message"]).contains("Read-only"), "{first}");
    assert_eq!(first, second);
}
