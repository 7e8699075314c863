//! The Chromium suite with this system's window driver, and the real binary on the same page.

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod binary;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod daemon;
#[cfg(target_os = "linux")]
mod x11;

/// Other systems have no window driver to test.
fn main() -> std::process::ExitCode {
    std::cfg_select! {
        target_os = "linux" => {
            probridge_e2e::run(probridge_atspi::AtspiTree::default, &[binary::CASES, x11::CASES].concat())
        }
        target_os = "macos" => probridge_e2e::run(probridge_macos::MacTree::default, binary::CASES),
        _ => std::process::ExitCode::SUCCESS,
    }
}
