//! What docs/embedding.md promises.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;

use probridge::daemon::{Client, Server};
use probridge::{Bridge, NextAction, Query, ReportStatus, Task};
use probridge_jobs::daemon::ConnectorClient;
use probridge_testkit::{Instructions, PATIENCE, Scratch, StandIn};

#[test]
fn the_page_shows_the_example_as_it_is() {
    let example = include_str!("../examples/embed.rs");
    let code = &example[example.find("use std").unwrap()..];
    assert!(include_str!("../../../docs/embedding.md").contains(code));
}

#[test]
fn the_example_runs_a_job() {
    // Cargo builds examples with the tests, beside the folder that this test is in.
    let test = std::env::current_exe().unwrap();
    let example = test.parent().unwrap().with_file_name("examples").join("embed");
    let scratch = Scratch::new();
    let mut command = Command::new(example);
    scratch.enclose(
        command.arg(scratch.state().path()).arg(scratch.project("shop")).arg("Review this"),
    );
    let mut child =
        command.stdout(Stdio::piped()).spawn().expect("`cargo test` builds the example");
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let message: Vec<_> =
        lines.by_ref().take_while(|line| !line.starts_with("=== End of task")).collect();
    Instructions::read(&message.join("\n")).write_report("completed", "It is fine.");
    assert_eq!(lines.last().unwrap(), "The job is completed: It is fine.");
    assert!(child.wait().unwrap().success());
}

#[tokio::test]
async fn a_program_serves_its_own_driver_to_clients() {
    let scratch = Scratch::new();
    let client = Client::without_starting(scratch.state());
    let task = Task::new(scratch.project("shop"), "Hello");
    assert_eq!(client.start(task.clone()).await.unwrap_err().code, "daemon_not_running");

    let builder = Bridge::builder(scratch.state(), Arc::new(StandIn::prompt()));
    let server =
        Server::bind(builder.window_lock(scratch.home().join("lock")).open().unwrap()).unwrap();
    let serving = tokio::spawn(server.run(std::future::pending()));
    let job = client.start(task).await.unwrap().job_id;
    assert_eq!(
        client.status(Query::waiting(&job, PATIENCE, None)).await.unwrap().report.unwrap(),
        "Done: Hello"
    );
    assert_eq!(client.wait(&job).await.unwrap().next, NextAction::ReadReport);
    // Longer than a line that the daemon takes.
    let far_too_long = "x".repeat(30 << 20);
    let replied = client.reply(&job, far_too_long.clone()).await;
    let reported = ConnectorClient(Client::without_starting(scratch.state()))
        .report(job, ReportStatus::Completed, far_too_long)
        .await;
    assert_eq!(
        [replied, reported].map(|refused| refused.unwrap_err().code),
        ["reply_too_large", "invalid_report"]
    );
    assert!(!client.stop().await.unwrap().unwrap().replaceable);
    serving.await.unwrap();
}

#[cfg(unix)]
#[tokio::test]
async fn a_client_outlasts_a_shutdown_however_another_version_words_it() {
    use std::io::Write;

    use serde_json::{Value, json};

    let scratch = Scratch::new();
    let socket = scratch.state().path().join("daemon.sock");
    let listener = std::os::unix::net::UnixListener::bind(socket).unwrap();
    let hello =
        json!({ "pid": 1, "version": "9.0.0", "builtAt": 0, "protocol": 1, "replaceable": true });
    let closing = json!({ "code": "shut_down", "message": "Other words." });
    let answers = [
        ("result", hello),
        ("error", json!({ "code": 1, "message": "refused", "data": closing })),
        ("result", Value::Null),
    ];
    let daemon = std::thread::spawn(move || {
        let stream = listener.accept().unwrap().0;
        for ((key, answer), line) in answers.into_iter().zip(BufReader::new(&stream).lines()) {
            let call: Value = serde_json::from_str(&line.unwrap()).unwrap();
            let answer = json!({ "jsonrpc": "2.0", "id": call["id"], key: answer });
            writeln!(&stream, "{answer}").unwrap();
        }
        stream
    });
    assert_eq!(Client::without_starting(scratch.state()).resume().await, Ok(()));
    daemon.join().unwrap();
}
