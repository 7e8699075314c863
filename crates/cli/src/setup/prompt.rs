//! Questions on a terminal.

use std::io::{self, IsTerminal, Read};

use dialoguer::{Confirm, Input, Password, Select};
use probridge_config::DriverChoice;
use probridge_core::Problem;
use probridge_setup::tunnel::TunnelKey;
use probridge_setup::{Route, System};
use strum::VariantArray;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PromptError {
    #[error("There is no terminal to ask on. Add {flag}.")]
    FlagNeeded { flag: &'static str },
    #[error("Cancelled. Nothing was changed.")]
    Declined,
    #[error("Cannot read your answer: {0}. Try again, or use the flags that `--help` lists.")]
    AnswerUnreadable(io::Error),
}

impl From<PromptError> for Problem {
    fn from(error: PromptError) -> Self {
        Self::of(&error)
    }
}

impl From<dialoguer::Error> for PromptError {
    fn from(error: dialoguer::Error) -> Self {
        Self::AnswerUnreadable(error.into())
    }
}

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// `flag` is what to pass instead, when there is no terminal.
pub fn require_terminal(flag: &'static str) -> Result<(), PromptError> {
    if has_terminal() { Ok(()) } else { Err(PromptError::FlagNeeded { flag }) }
}

pub fn confirm(question: &str) -> Result<(), PromptError> {
    let agreed =
        Confirm::new().with_prompt(question).wait_for_newline(true).default(true).interact()?;
    if agreed { Ok(()) } else { Err(PromptError::Declined) }
}

pub fn route(current: Route) -> Result<Route, PromptError> {
    let options: Vec<_> = Route::VARIANTS.iter().map(|&route| (route, route.summary())).collect();
    select("How will ChatGPT reach your projects?", &options, current)
}

pub fn driver(system: System, current: DriverChoice) -> Result<DriverChoice, PromptError> {
    let options = [
        (DriverChoice::Manual, "You: `probridge next` gives you each one to paste"),
        (DriverChoice::Browser, "ProBridge, in your own Chrome, Chromium, Edge or Brave"),
        (DriverChoice::Auto, "ProBridge, in the ChatGPT desktop app"),
        (DriverChoice::Atspi, "ProBridge, through AT-SPI (experimental)"),
    ];
    let is_offered = |&(driver, _): &(_, _)| match driver {
        DriverChoice::Auto => system.has_native_driver(),
        DriverChoice::Atspi => current == driver,
        DriverChoice::Manual | DriverChoice::Browser => true,
    };
    select(
        "Who sends the messages?",
        &Vec::from_iter(options.into_iter().filter(is_offered)),
        current,
    )
}

/// `current` is selected at first, or the first option if `current` is not among them.
fn select<T: Copy + PartialEq>(
    question: &str,
    options: &[(T, &str)],
    current: T,
) -> Result<T, PromptError> {
    let chosen = Select::new()
        .with_prompt(question)
        .items(options.iter().map(|(_, label)| label))
        .default(options.iter().position(|&(value, _)| value == current).unwrap_or(0))
        .interact_opt()?;
    chosen.map(|index| options[index].0).ok_or(PromptError::Declined)
}

pub fn tunnel_id() -> Result<String, PromptError> {
    require_terminal("the tunnel's id, as in `probridge tunnel setup --id tunnel_...`")?;
    Ok(Input::new().with_prompt("Tunnel id").interact_text()?)
}

/// Hidden on a terminal, and otherwise all of standard input.
pub fn tunnel_key() -> Result<String, PromptError> {
    if io::stdin().is_terminal() {
        return Ok(Password::new().with_prompt("The tunnel's key (hidden)").interact()?);
    }
    let mut bytes = Vec::new();
    // Enough to pass the limit in UTF-16 with a byte-order mark, which PowerShell may send.
    let mut input = io::stdin().take(2 * (TunnelKey::MAX_BYTES as u64 + 2));
    input.read_to_end(&mut bytes).map_err(PromptError::AnswerUnreadable)?;
    Ok(probridge_core::text::decode(&bytes).into())
}
