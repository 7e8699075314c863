//! The clipboard. Text is copied so that it outlasts the command. On X11 the owner must stay alive to serve it, so
//! a process of its own holds it until something else is copied.

use std::io::{self, Read, Write};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use arboard::Clipboard;

/// Says whether the text is now on the clipboard.
pub fn copy(text: &str) -> bool {
    let start_holder = || -> io::Result<()> {
        let mut holder = Command::new(std::env::current_exe()?)
            .arg("hold-clipboard")
            .current_dir(std::env::temp_dir())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        holder.stdin.take().expect("it was piped").write_all(text.as_bytes())?;
        holder.stdout.take().expect("it was piped").read_exact(&mut [0])
    };
    start_holder().is_ok()
}

/// The text that is on the clipboard, if there is any.
pub fn text() -> Option<String> {
    Clipboard::new().ok()?.get_text().ok().filter(|text| !text.trim().is_empty())
}

/// The holder: copies its standard input, and prints a line once that is done.
pub fn hold() -> ExitCode {
    probridge::daemon::leave_session();
    let hold = || -> Result<(), Box<dyn std::error::Error>> {
        let text = io::read_to_string(io::stdin())?;
        let mut clipboard = Clipboard::new()?;
        clipboard.set_text(&text)?;
        writeln!(io::stdout())?;
        // Polled, since the library's own wait outlives the display.
        while cfg!(target_os = "linux") && clipboard.get_text()? == text {
            std::thread::sleep(Duration::from_millis(500));
        }
        Ok(())
    };
    hold().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
