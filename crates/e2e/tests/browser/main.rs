//! The Chromium suite with the browser driver, and the real binary on the same page.
#![allow(clippy::print_stdout, reason = "its output is for the developer")]

#[path = "../chromium/binary.rs"]
mod binary;
#[cfg(target_os = "linux")]
mod consent;
#[path = "../chromium/daemon.rs"]
mod daemon;
mod soak;
mod uploads;

use probridge_browser::BrowserTree;

fn main() -> std::process::ExitCode {
    let extra = [
        binary::CASES,
        soak::CASES,
        uploads::CASES,
        #[cfg(target_os = "linux")]
        consent::CASES,
    ];
    let tree = |folder: std::path::PathBuf| BrowserTree::new(move || Some(folder.clone()));
    probridge_e2e::run_in_browser(tree, &extra.concat())
}
