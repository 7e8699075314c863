//! Python projects: the tools that their files mention, run in the project's own environment.

use super::{Candidate, Folder};
use crate::scripts::ScriptError;

#[rustfmt::skip]
const PROJECT_FILES: [&str; 9] = [
    "pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", "requirements.txt",
    "requirements-dev.txt", "Pipfile", "manage.py",
];
/// Each script's name, its module and arguments, and a file that configures it.
const TOOLS: [(&str, &[&str], &str); 4] = [
    ("lint", &["ruff", "check"], "ruff.toml"),
    ("lint", &["flake8"], ".flake8"),
    ("typecheck", &["mypy", "."], "mypy.ini"),
    ("typecheck", &["pyright"], "pyrightconfig.json"),
];

pub(super) fn candidates(folder: &Folder) -> Result<Vec<Candidate>, ScriptError> {
    let files = PROJECT_FILES.iter().filter_map(|name| folder.read(&[name]).transpose());
    let files = files.collect::<Result<Vec<_>, _>>()?;
    // Test files alone mark a project only at the root, or each `tests` folder would be one.
    let has_tests = || ["", "tests", "test"].iter().any(|inner| has_test_files(folder, inner));
    if files.is_empty() && !(folder.path.is_root() && has_tests()) {
        return Ok(Vec::new());
    }
    let mentions = |word: &str| {
        files
            .iter()
            .any(|text| text.split(|c: char| !c.is_alphanumeric()).any(|other| other == word))
    };
    let python = interpreter(folder);
    let python: Vec<_> = python.iter().map(String::as_str).collect();
    let candidate =
        |name, args: &[&[&str]]| Candidate::new(name, &[python.clone(), args.concat()].concat());

    let mut candidates = Vec::new();
    let uses_pytest = mentions("pytest") || folder.has("pytest.ini") || folder.has("conftest.py");
    if folder.has("manage.py") && !uses_pytest {
        candidates.push(candidate("test", &[&["manage.py", "test"]]));
    } else if uses_pytest || has_tests() {
        candidates.push(candidate("test", &[&["-m", "pytest"]]));
    }
    if folder.has("manage.py") {
        candidates.push(candidate("check", &[&["manage.py", "check"]]));
        candidates.push(candidate("dev", &[&["manage.py", "runserver"]]));
    }
    for (name, args, config) in TOOLS {
        if mentions(args[0]) || folder.has(config) {
            candidates.push(candidate(name, &[&["-m"], args]));
        }
    }
    Ok(candidates)
}

fn has_test_files(folder: &Folder, inner: &str) -> bool {
    let entries = folder.absolute().join(inner).read_dir().into_iter().flatten().flatten();
    let mut names = entries.take(2000).filter_map(|entry| entry.file_name().into_string().ok());
    names.any(|name| {
        (name.starts_with("test_") && name.ends_with(".py")) || name.ends_with("_test.py")
    })
}

/// The words that start the project's Python.
fn interpreter(folder: &Folder) -> Vec<String> {
    let inside = if cfg!(windows) { r"Scripts\python.exe" } else { "bin/python" };
    let folders = folder.up_to_repo();
    let mut environments = folders.iter().enumerate().flat_map(|(depth, _)| {
        [".venv", "venv"].map(|name| {
            let up = std::iter::repeat_n("..", depth);
            up.chain([name, inside]).collect::<std::path::PathBuf>()
        })
    });
    if let Some(python) = environments.find(|python| folder.absolute().join(python).exists()) {
        return vec![python.display().to_string()];
    }
    let managers = [("uv.lock", "uv"), ("poetry.lock", "poetry"), ("Pipfile.lock", "pipenv")];
    let manager = managers.into_iter().find(|(lock, manager)| {
        folders.iter().any(|above| above.join(lock).exists()) && folder.is_installed(manager)
    });
    // On Windows `python3` is usually a stub that opens the Store.
    let names = if cfg!(windows) { ["py", "python"] } else { ["python3", "python"] };
    let words = match manager {
        Some((_, manager)) => vec![manager, "run", "python"],
        None => vec![names.into_iter().find(|name| folder.is_installed(name)).unwrap_or("python")],
    };
    words.into_iter().map(String::from).collect()
}
