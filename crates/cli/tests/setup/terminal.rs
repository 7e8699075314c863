//! The questions, answered on a real terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, tcgetattr};

use crate::tunnel_client::GOOD_KEY;
use crate::user::{Running, TUNNEL_ID, User, wait_for};

/// Types each answer once its question shows and echo is off. Gives the outcome and the screen.
fn converse(user: &User, args: &[&str], answers: &[(&str, &str)]) -> (bool, String) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let mut keyboard = File::from(openpt(flags).unwrap());
    unlockpt(&keyboard).unwrap();
    let terminal = ioctl_tiocgptpeer(&keyboard, flags).unwrap();
    let [input, output] = [(); 2].map(|()| terminal.try_clone().unwrap());
    let mut running =
        Running(user.command(args).stdin(input).stdout(output).stderr(terminal).spawn().unwrap());

    let screen = Arc::new(Mutex::new(String::new()));
    let (mut source, sink) = (keyboard.try_clone().unwrap(), screen.clone());
    let reader = std::thread::spawn(move || {
        let mut bytes = [0; 4096];
        while let Ok(count @ 1..) = source.read(&mut bytes) {
            sink.lock().unwrap().push_str(&String::from_utf8_lossy(&bytes[..count]));
        }
    });
    for (question, answer) in answers {
        let echoes = || tcgetattr(&keyboard).unwrap().local_modes.contains(LocalModes::ECHO);
        wait_for(|| (screen.lock().unwrap().contains(question) && !echoes()).then_some(()));
        keyboard.write_all(answer.as_bytes()).unwrap();
    }
    let ended_well = running.has_ended_well();
    reader.join().unwrap();
    (ended_well, screen.lock().unwrap().clone())
}

#[test]
fn setup_asks_for_the_route_and_the_driver_and_acts_only_on_a_yes() {
    let user = User::new();
    let answer = |keys, consent| {
        let answers = [("no jobs", keys), ("or Brave", keys), ("Make these", consent)];
        converse(&user, &["setup", "--host", "codex"], &answers)
    };
    let (ended_well, screen) = answer("\r", "n\r");
    assert!(
        !ended_well
            && screen.contains("connector = \"none\"")
            && screen.contains("driver = \"manual\""),
        "{screen}"
    );
    assert!(screen.find("OpenAI's terms").unwrap() < screen.find("Who sends").unwrap());
    assert!(!user.state.exists() && !user.home.join(".codex").exists());

    let (ended_well, screen) = answer("j\r", "\r");
    assert!(ended_well && screen.contains("Left to do"), "{screen}");
    assert_eq!(
        user.read(user.state.join("config.toml")),
        "driver = \"browser\"\nconnector = \"builtin\"\n"
    );
    assert!(user.home.join(".codex/config.toml").exists());
}

#[test]
fn the_key_is_not_shown_as_it_is_typed() {
    let user = User::new();
    let (id, key) = (format!("{TUNNEL_ID}\r"), format!("{GOOD_KEY}\r"));
    let (ended_well, screen) =
        converse(&user, &["tunnel", "setup"], &[("Tunnel id", &id), ("(hidden)", &key)]);
    assert!(ended_well && screen.contains(TUNNEL_ID) && !screen.contains(GOOD_KEY), "{screen}");
    assert_eq!(user.read(user.state.join("tunnel/key")), GOOD_KEY);
}
