//! A project's script, for tests. Its first argument says how it behaves.
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "its output is what is tested")]

use std::io::{self, Write};
use std::net::TcpListener;
use std::process::{Command, ExitCode};
use std::time::Duration;

fn wait_for_file(name: &str) {
    while !std::path::Path::new(name).exists() {
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn main() -> io::Result<ExitCode> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["echo", ref words @ ..] => {
            let folder = std::env::current_dir()?;
            println!("\x1b[32m{}\x1b[0m", folder.file_name().unwrap_or_default().display());
            eprintln!("{}", words.join("|"));
        }
        ["ask"] => println!("read {} bytes", io::stdin().read_line(&mut String::new())?),
        ["flood"] => write!(io::stdout(), "START{}END", "x".repeat(8 << 20))?,
        ["slow"] => {
            println!("waiting");
            wait_for_file("go");
            return Ok(3.into());
        }
        // A launcher, whose child is the server.
        ["launch", ref rest @ ..] => {
            let _server = Command::new(std::env::current_exe()?).args(rest).spawn()?;
            wait_for_file("go");
        }
        ["serve", ref printed @ ..] => {
            let listener = TcpListener::bind("127.0.0.1:0")?;
            println!(
                "{}",
                printed.join("\n").replace("PORT", &listener.local_addr()?.port().to_string())
            );
            wait_for_file("never");
        }
        _ => return Ok(2.into()),
    }
    Ok(ExitCode::SUCCESS)
}
