//! Runs a window driver against a stand-in ChatGPT page in a real Chromium.
//!
//! The page, in `fixtures/chatgpt`, counts the messages that it gets and the model and effort that
//! each had, and the cases judge by that count. To test your own [`Tree`], make a test target with
//! `harness = false` whose `main` is:
//!
//! ```no_run
//! # fn example<MyTree: probridge_chat_ui::Tree + Default + 'static>() -> std::process::ExitCode {
//! probridge_e2e::run(MyTree::default, &[])
//! # }
//! ```
#![allow(clippy::print_stdout, reason = "its output is for the developer")]

mod browser;
mod cases;
mod desktop;
mod faults;
mod rig;
mod site;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use probridge_chat_ui::Tree;

pub use browser::{Browser, Launch};
pub use rig::{Rig, eventually, followup, new_job};
pub use site::{File, Message, Site, State};

/// A test's name, and its body, which panics to fail.
pub type Case = (&'static str, fn(&mut Rig));

/// Lists functions as [`Case`]s.
#[macro_export]
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        &[$((concat!(module_path!(), "::", stringify!($case)), $case)),*]
    };
}

thread_local! {
    /// One browser serves all cases, which run one at a time on the main thread.
    static RIG: RefCell<Option<Rig>> = const { RefCell::new(None) };
}

/// Runs the suite for a driver of the desktop app, and `extra`, with the usual test arguments. All
/// are ignored tests, since they need Chromium.
pub fn run<T: Tree + 'static>(make_tree: fn() -> T, extra: &[Case]) -> ExitCode {
    let cases = [cases::common(), cases::in_the_app(), extra.into()].concat();
    run_cases(cases, move || Rig::new(Launch::App, move |_| make_tree()))
}

/// As [`run`], for a driver of a browser. `make_tree` is given its user data folder.
pub fn run_in_browser<T: Tree + 'static>(make_tree: fn(PathBuf) -> T, extra: &[Case]) -> ExitCode {
    let cases = [cases::common(), cases::in_a_browser(), extra.into()].concat();
    run_cases(cases, move || Rig::new(Launch::Open, make_tree))
}

fn run_cases(cases: Vec<Case>, new_rig: impl Fn() -> Rig + Copy + Send + 'static) -> ExitCode {
    let mut arguments = Arguments::from_args();
    arguments.test_threads = Some(1);
    let mut trials: Vec<_> = cases
        .into_iter()
        .map(|(path, case)| {
            let name =
                path.split_once("::").map_or(path, |(_, rest)| rest.trim_start_matches("cases::"));
            let body = move || {
                let mut rig = RIG.take().unwrap_or_else(new_rig);
                let outcome = catch_unwind(AssertUnwindSafe(|| case(&mut rig)));
                // After a failure the browser may be in any state, so the next case gets a new one.
                outcome.map(|()| RIG.set(Some(rig))).map_err(|panic| resume_unwind(panic))
            };
            Trial::test(name, body).with_ignored_flag(true)
        })
        .collect();

    let runs = |trial: &Trial| !arguments.is_filtered_out(trial) && !arguments.is_ignored(trial);
    let running = trials.iter().filter(|trial| runs(trial)).count();
    if let Some(share) = desktop::Share::of_this_process() {
        trials.retain(runs);
        trials = share.take(trials);
    } else if cfg!(target_os = "linux") && running > 0 && !arguments.list {
        return desktop::rerun_on_own_displays(running);
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    RIG.take();
    conclusion.exit_code()
}
