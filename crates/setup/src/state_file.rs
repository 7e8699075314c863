//! Small, versioned JSON files in the state folder.

use std::io;
use std::path::Path;

use probridge_config::user_file::UserFile;
use probridge_core::Problem;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::SetupError;
use crate::error::{file_problem, problem};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Problem> {
    let file = UserFile::read(path).map_err(problem)?;
    if !file.exists() {
        return Ok(None);
    }
    let detail = match serde_json::from_str(file.text()) {
        Ok(Versioned { version: VERSION, content }) => return Ok(Some(content)),
        Ok(Versioned { version, .. }) => format!("it is of version {version}, not {VERSION}"),
        Err(error) => error.to_string(),
    };
    Err(SetupError::SetupRecordUnreadable { path: path.into(), detail }.into())
}

pub fn save(path: &Path, content: &impl Serialize) -> Result<(), Problem> {
    let text = serde_json::to_string_pretty(&Versioned { version: VERSION, content })
        .map_err(|error| file_problem("write", path)(error.into()))?;
    write(path, &text).map(drop)
}

/// Gives a file this text, privately and atomically. Says whether that changed it.
pub fn write(path: &Path, text: &str) -> Result<bool, Problem> {
    let file = UserFile::read(path).map_err(problem)?;
    let differs = !file.exists() || file.text() != text;
    if differs {
        file.save(text).map_err(problem)?;
    }
    Ok(differs)
}

/// Removes a file, and says whether there was one.
pub fn remove(path: &Path) -> Result<bool, Problem> {
    match std::fs::remove_file(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(false),
        result => result.map(|()| true).map_err(file_problem("remove", path)),
    }
}
