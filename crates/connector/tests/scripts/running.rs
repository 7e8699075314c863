use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use probridge_connector::scripts::{Ending, Outcome, Recorder, Run, Started};

use super::*;

fn soon() -> Instant {
    Instant::now() + Duration::from_secs(60)
}

/// A project whose check `it` and preview `dev` are the stand-in with these arguments.
fn standing_in(top_keys: &str, args: &[&str]) -> Project {
    let project = Project::with(&[]);
    let program = format!("stand-in{}", std::env::consts::EXE_SUFFIX);
    let (built, placed) = (env!("CARGO_BIN_EXE_stand-in-script"), project.bin.join(program));
    // Not a copy: Linux will not run a file that a child of another test has open for writing.
    #[cfg(unix)]
    std::os::unix::fs::symlink(built, placed).unwrap();
    #[cfg(windows)]
    fs::copy(built, placed).unwrap();
    let words = [&["stand-in"], args].concat();
    project.configure(top_keys, &format!("checks.it = {words:?}\npreviews.dev = {words:?}"));
    project
}

fn try_start(project: &Project, name: &str, recorder: Recorder) -> Result<Started, Problem> {
    let script =
        project.get(name, if name == "dev" { ScriptKind::Preview } else { ScriptKind::Check })?;
    Ok(project.runner.start(&project.workspace(), script, recorder)?)
}

fn unrecorded() -> Recorder {
    Recorder { tag: None, record: Box::new(|_, _| {}) }
}

fn start(project: &Project, name: &str) -> Arc<Run> {
    try_start(project, name, unrecorded()).unwrap().run
}

fn ending(run: &Run) -> Ending {
    run.wait(soon(), |_| false).outcome.expect("it ends").ending
}

fn output(run: &Run) -> String {
    assert_eq!(ending(run), Ending::Exited(0), "{}", run.log.summary().text);
    run.log.summary().text
}

fn printed_port(run: &Run) -> u16 {
    run.wait(soon(), |_| run.log.summary().text.ends_with('\n'));
    let port = url::Url::parse(&run.log.summary().text).unwrap().port().unwrap();
    assert!(TcpListener::bind(("127.0.0.1", port)).is_err());
    port
}

/// A preview whose server is its launcher's child, and that server's port.
fn serving(top_keys: &str) -> (Project, Arc<Run>, u16) {
    let project = standing_in(top_keys, &["launch", "serve", "http://localhost:PORT/"]);
    let run = start(&project, "dev");
    let port = printed_port(&run);
    (project, run, port)
}

#[track_caller]
fn assert_ended(run: &Run, expected: Ending, port: u16) {
    assert_eq!((ending(run), run.status().url), (expected, None));
    TcpListener::bind(("127.0.0.1", port)).expect("the port is free");
}

#[test]
fn a_check_runs_in_its_folder_with_its_arguments_as_they_are() {
    let project = standing_in("", &["echo", "a b", "$HOME & %OS%", "测试"]);
    assert_eq!(output(&start(&project, "it")), "我的 project\na b|$HOME & %OS%|测试\n");
}

#[test]
fn a_check_that_asks_a_question_is_not_left_waiting() {
    assert_eq!(output(&start(&standing_in("", &["ask"]), "it")), "read 0 bytes\n");
}

#[test]
fn a_flood_on_one_line_keeps_its_start_and_end() {
    let text = output(&start(&standing_in("", &["flood"]), "it"));
    assert_eq!(text.replace('x', ""), "START\n[8370184 bytes left out]\nEND");
}

#[test]
fn a_repeated_call_joins_and_each_tag_hears_of_the_end_once() {
    let project = standing_in("", &["slow"]);
    let (sender, recorded) = mpsc::channel();
    let calls = ["job-a", "job-a", "job-b"].map(|tag| {
        let sender = sender.clone();
        let record =
            move |_: &Run, outcome: &Outcome| sender.send((tag, outcome.exit_code())).unwrap();
        try_start(&project, "it", Recorder { tag: Some(tag.into()), record: Box::new(record) })
            .unwrap()
    });
    assert_eq!(calls.each_ref().map(|call| call.is_joined), [false, true, true]);
    let run = project.runner.get(&project.workspace(), &calls[2].run.id).unwrap();
    assert!(Arc::ptr_eq(&run, &calls[0].run));
    assert!(run.wait(soon(), |_| run.log.total() > 0).outcome.is_none());

    project.write("go", "");
    assert_eq!(ending(&run), Ending::Exited(3));
    assert_eq!(Vec::from_iter(recorded.try_iter()), [("job-a", Some(3)), ("job-b", Some(3))]);
    assert_ne!(start(&project, "it").id, run.id, "one that has ended is run afresh");

    project.write("inner/file", "");
    let other = project.gate.resolve(project.root.join("inner").to_str().unwrap()).unwrap();
    assert_eq!(
        Problem::from(project.runner.get(&other, &run.id).err().unwrap()).code,
        "unknown_process"
    );
}

#[test]
fn a_preview_reports_its_own_port_and_not_one_that_is_taken() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let wanted = format!("http://{}/ is in use", taken.local_addr().unwrap());
    for (printed, path) in [("http://127.0.0.1:PORT/app", "/app"), ("no URL", "/")] {
        let project = standing_in("", &["serve", &wanted, printed]);
        let url = start(&project, "dev").wait(soon(), |status| status.url.is_some()).url.unwrap();
        let url = url::Url::parse(&url).unwrap();
        let own = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
        assert_ne!(own.peer_addr().unwrap(), taken.local_addr().unwrap());
        assert_eq!(url.path(), path);
    }
}

#[test]
fn stopping_ends_the_whole_tree() {
    let (_project, run, port) = serving("");
    run.stop();
    assert_ended(&run, Ending::Stopped, port);
}

#[test]
fn a_server_does_not_outlive_its_launcher() {
    let (project, run, port) = serving("");
    project.write("go", "");
    assert_ended(&run, Ending::Exited(0), port);
}

#[test]
fn a_revoked_grant_or_a_new_deny_root_ends_it() {
    let (project, run, port) = serving("");
    fs::write(
        project.gate.state().config_path(),
        format!("[[projects]]\npath = {:?}", project.root),
    )
    .unwrap();
    assert_ended(&run, Ending::AccessChanged, port);

    let (project, run, port) = serving("");
    project.configure(&format!("deny_roots = [{:?}]", project.root.join("data")), "");
    assert_ended(&run, Ending::AccessChanged, port);
}

#[test]
fn shutting_down_ends_it_and_starts_no_more() {
    let (project, run, port) = serving("");
    project.runner.shutdown();
    assert!(run.status().outcome.is_some());
    assert_ended(&run, Ending::Stopped, port);
    assert_eq!(try_start(&project, "it", unrecorded()).err().unwrap().code, "shutting_down");
}

#[test]
fn checks_and_previews_have_their_own_time_limits() {
    let project =
        standing_in("check_timeout_minutes = 0.005\npreview_timeout_minutes = 0.01", &["slow"]);
    assert_eq!(ending(&start(&project, "it")), Ending::TimedOut(Duration::from_millis(300)));
    assert_eq!(ending(&start(&project, "dev")), Ending::TimedOut(Duration::from_millis(600)));
}

#[test]
fn too_many_scripts_and_a_missing_program_are_refused() {
    let project = standing_in("", &[]);
    let checks: Vec<_> =
        (0..9).map(|number| format!("checks.n{number} = ['stand-in', 'slow']")).collect();
    project.configure("", &format!("checks.lost = ['no-such-tool']\n{}", checks.join("\n")));
    let refusal = |name| try_start(&project, name, unrecorded()).err().unwrap();
    assert_eq!(refusal("lost").code, "program_missing");
    let runs: Vec<_> = (0..8).map(|number| start(&project, &format!("n{number}"))).collect();
    let Problem { code, message } = refusal("n8");
    assert!(code == "too_many_processes" && message.contains(&runs[0].id), "{message}");
    runs[0].stop();
    assert_ne!(start(&project, "n0").id, runs[0].id, "one that is stopping makes room for itself");
}

#[cfg(windows)]
#[test]
fn cmd_and_bat_wrappers_start_and_their_arguments_stay_text() {
    let project = standing_in("", &[]);
    let wrapper = "@\"%~dp0stand-in.exe\" echo %*\r\n";
    fs::write(project.bin.join("npm.cmd"), wrapper).unwrap();
    // npm also installs a shell script of the bare name, which Windows cannot run.
    fs::write(project.bin.join("npm"), "#!/bin/sh").unwrap();
    project.write("npm.cmd", "@echo planted\r\n");
    project.write("package.json", r#"{"scripts": {"test:unit": "x"}}"#);
    assert_eq!(output(&start(&project, "test:unit")), "我的 project\nrun|test:unit\n");

    fs::write(project.bin.join("tool.bat"), wrapper).unwrap();
    project.configure(
        "",
        "checks.it = ['tool', 'a&echo injected', 'b c']\nchecks.bad = ['tool', \"a\\nb\"]",
    );
    assert_eq!(output(&start(&project, "it")), "我的 project\na&echo injected|b c\n");
    assert_eq!(try_start(&project, "bad", unrecorded()).err().unwrap().code, "start_failed");
}

#[cfg(windows)]
#[test]
fn a_job_object_ends_what_a_cmd_wrapper_started() {
    let project = standing_in("", &[]);
    let wrapper = "@\"%~dp0stand-in.exe\" launch serve http://localhost:PORT/\r\n";
    fs::write(project.bin.join("npm.cmd"), wrapper).unwrap();
    project.write("package.json", r#"{"scripts": {"dev": "x"}}"#);
    project.configure("", "");
    let run = start(&project, "dev");
    let port = printed_port(&run);
    run.stop();
    assert_ended(&run, Ending::Stopped, port);
}

#[cfg(windows)]
#[test]
fn a_workspace_is_the_same_in_any_letter_case_and_needs_consent() {
    let project = standing_in("", &["slow"]);
    let run = start(&project, "it");
    let path = project.root.to_str().unwrap();
    for spelling in [path.to_lowercase(), path.to_uppercase().replace('\\', "/")] {
        assert!(project.runner.get(&project.gate.resolve(&spelling).unwrap(), &run.id).is_ok());
    }
    let config = format!("[[projects]]\npath = {path:?}\nrun = true\nchecks.other = ['stand-in']");
    fs::write(project.gate.state().config_path(), config).unwrap();
    assert_eq!(ending(&run), Ending::AccessChanged);
    assert_eq!(
        try_start(&project, "other", unrecorded()).err().unwrap().code,
        "confinement_unavailable"
    );
}
