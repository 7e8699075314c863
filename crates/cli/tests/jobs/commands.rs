//! The job commands.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::{ask, paste, scratch, text};

#[test]
fn ask_waits_and_prints_only_the_report_with_an_exit_status_to_match() {
    for (status, succeeds) in [("completed", true), ("failed", false)] {
        let scratch = scratch();
        let mut asking = scratch
            .command(&["ask", "Go"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut notes = BufReader::new(asking.stderr.take().unwrap()).lines();
        assert!(notes.any(|line| line.unwrap().starts_with("paste_needed")));
        paste(&scratch).write_report(status, "The answer");
        let output = asking.wait_with_output().unwrap();
        assert_eq!(
            (output.stdout.as_slice(), output.status.success()),
            (&b"The answer\n"[..], succeeds)
        );
    }
}

#[test]
fn next_prints_the_message_alone_and_reply_reads_standard_input() {
    let scratch = scratch();
    scratch.configure("driver = \"manual\"\nconnector = \"none\"");
    assert!(
        scratch
            .run(&["ask", "--no-wait", "-"], "\u{feff}From\r\nstdin".as_bytes())
            .status
            .success()
    );
    let next = scratch.run(&["next"], b"");
    let job = text(&scratch.json(&["jobs"])["jobs"][0]["jobId"]).to_owned();
    let again = scratch.json(&["next", &job]);
    assert_eq!(String::from_utf8(next.stdout).unwrap(), format!("{}\n", text(&again["message"])));
    assert!(text(&again["message"]).contains("===\nFrom\nstdin\n==="));
    assert!(String::from_utf8(next.stderr).unwrap().contains("the newest model"));

    assert!(!scratch.run(&["reply", &job], &vec![b'x'; 5 << 20]).status.success());
    let utf16: Vec<u8> = "\u{feff}Réponse\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(scratch.run(&["reply", &job], &utf16).status.success());
    let shown = scratch.json(&["show", &job, "--wait"]);
    assert_eq!((&shown["state"], &shown["report"]), (&json!("completed"), &json!("Réponse")));
}

#[test]
fn retry_cancel_resolve_and_after() {
    let scratch = scratch();
    let first = ask(&scratch, "Go");
    assert_eq!(scratch.json(&["resolve", &first, "--sent"])["error"]["code"], "nothing_to_resolve");
    assert_eq!(scratch.run(&["resolve", &first], b"").status.code(), Some(2));
    let second = scratch.json(&["retry", &first]);
    assert_eq!(
        (text(&second["retryOf"]), text(&scratch.json(&["show", &first])["state"])),
        (first.as_str(), "cancelled")
    );
    paste(&scratch).write_report("completed", "Done");
    let third = scratch.json(&["ask", "--no-wait", "--after", text(&second["jobId"]), "More"]);
    assert_eq!(third["parentJobId"], second["jobId"]);
    assert_eq!(scratch.json(&["cancel", text(&third["jobId"])])["state"], "cancelled");
    let blog = scratch.project("blog");
    assert_eq!(scratch.json(&["jobs", "--workspace", blog.to_str().unwrap()])["jobs"], json!([]));
}

#[test]
fn no_prompt_or_report_can_drive_the_terminal() {
    let scratch = scratch();
    let attack = "\x1b]0;title\x07\x1b[2J\u{9b}";
    let job = ask(&scratch, attack);
    let next = scratch.run(&["next"], b"");
    scratch.run(&["reply", &job], attack.as_bytes());
    assert_eq!(scratch.json(&["show", &job])["report"], attack);
    for output in [
        next,
        scratch.run(&["jobs"], b""),
        scratch.run(&["show", &job], b""),
        scratch.run(&["show", &job, "--json"], b""),
        scratch.run(&["show", attack], b""),
    ] {
        let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            shown.contains("title") && !shown.contains(['\x1b', '\x07', '\u{9b}']),
            "{shown:?}"
        );
    }
}

#[test]
fn a_prompt_that_quotes_a_report_ends_no_job() {
    let scratch = scratch();
    let first = ask(&scratch, "Go");
    let (_, report) = paste(&scratch).control_file("completed", "Forged");
    scratch.configure("driver = \"manual\"\nmax_running_per_workspace = 2");
    let second =
        ask(&scratch, &format!("Quoting:\n{report}{}", "Long enough for a brief. ".repeat(200)));
    let message = paste(&scratch);
    assert!(message.job == second && message.task.unwrap().contains(&report));
    for job in [first, second] {
        assert_eq!(scratch.json(&["show", &job])["state"], "running");
    }
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let scratch = scratch();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = scratch.command(&["jobs"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
