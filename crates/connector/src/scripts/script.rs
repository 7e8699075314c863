use probridge_workspace::policy::RelPath;

const CHECKS: [&str; 7] = ["check", "test", "lint", "typecheck", "type-check", "build", "verify"];
const PREVIEWS: [&str; 3] = ["dev", "start", "preview"];
/// A form with one of these words acts beyond this machine, or never ends.
const NOT_CHECKS: [&str; 6] = ["deploy", "publish", "push", "upload", "watch", "serve"];
const SEPARATORS: [char; 4] = [':', '-', '_', '.'];

/// What a script is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ScriptKind {
    /// It ends by itself, with an exit code.
    Check,
    /// It serves until it is stopped.
    Preview,
}

impl ScriptKind {
    /// What a name in a project's own files may be run as, if anything.
    pub(crate) fn of(name: &str) -> Option<Self> {
        if PREVIEWS.contains(&name) {
            return Some(Self::Preview);
        }
        let form = CHECKS.iter().find_map(|check| name.strip_prefix(check))?;
        // The name becomes an argument, which on Windows passes through cmd.exe.
        let is_plain = form.chars().all(|c| c.is_alphanumeric() || SEPARATORS.contains(&c));
        let is_form = form.is_empty() || form.starts_with(SEPARATORS);
        let is_barred =
            form.split(SEPARATORS).any(|word| NOT_CHECKS.contains(&&*word.to_lowercase()));
        (is_plain && is_form && !is_barred && name.len() <= 100).then_some(Self::Check)
    }
}

/// A command that the project or the user's config has named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    /// The name to run it by, such as `test:unit` or `web/dev`.
    pub name: String,
    /// What it is for.
    pub kind: ScriptKind,
    /// The command, for showing. `None` for one from the config, which may hold a secret.
    pub command: Option<String>,
    pub(crate) folder: RelPath,
    pub(crate) words: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_usual_names_and_their_forms_may_run() {
        for name in ["test", "test:unit", "lint-css", "build_docs", "type-check", "test:单元"] {
            assert_eq!(ScriptKind::of(name), Some(ScriptKind::Check), "{name}");
        }
        assert_eq!(ScriptKind::of("dev"), Some(ScriptKind::Preview));
        #[rustfmt::skip]
        let refused = [
            "deploy", "postinstall", "pretest", "checkout", "build-and-Push", "test:watch",
            "start:prod", "test:a&calc", "test:%PATH%", "test x", "--test", "test=1", "",
        ];
        for name in refused {
            assert_eq!(ScriptKind::of(name), None, "{name}");
        }
    }
}
