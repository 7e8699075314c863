//! The names that are secret or never writable wherever they occur, in lower case.

use crate::policy::{Access, Kind};

/// Folders that are denied with all that they hold. A file of the same name is denied too.
#[rustfmt::skip]
pub const SECRET_FOLDERS: &[&str] = &[
    ".git", ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".gcloud", ".password-store", ".secrets",
    ".chatgpt-pro-subagent",
];

/// Files that are denied, beside the `.env` family.
#[rustfmt::skip]
pub const SECRET_NAMES: &[&str] = &[
    ".envrc", ".dev.vars", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf",
    ".htpasswd", ".git-credentials", ".dockercfg", ".dockerconfigjson", ".s3cfg", ".boto",
    ".terraformrc", ".claude.json", "kubeconfig", ".bash_history", ".zsh_history", ".psql_history",
    ".mysql_history", ".flaskenv", "secring.gpg",
];

/// Endings of keys, certificates and stores of secrets.
#[rustfmt::skip]
pub const SECRET_EXTENSIONS: &[&str] = &[
    "pem", "key", "crt", "cer", "cert", "der", "p7b", "p8", "p12", "pfx", "pkcs12", "ppk", "jks",
    "keystore", "keytab", "keychain", "keychain-db", "kdbx", "ovpn", "mobileprovision", "tfstate",
    "tfvars", "kubeconfig", "token", "secret", "secrets", "credentials",
];

/// Folders of settings from which editors, agents and git start programs without asking.
#[rustfmt::skip]
pub const READ_ONLY_FOLDERS: &[&str] = &[
    ".claude", ".codex", ".vscode", ".cursor", ".gemini", ".opencode", ".windsurf", ".zed", ".idea",
    ".devcontainer", ".direnv", ".husky", ".githooks", ".lefthook", ".cargo", ".kiro", ".roo",
    ".mise", ".lefthook-local",
];

/// Files from which editors, agents, shells and git start programs without asking.
#[rustfmt::skip]
pub const READ_ONLY_FILES: &[&str] = &[
    ".mcp.json", "opencode.json", "opencode.jsonc", ".devcontainer.json", ".gitconfig",
    ".gitmodules", ".lfsconfig", ".pre-commit-config.yaml", "mise.toml", ".mise.toml",
    "mise.local.toml", ".exrc", ".nvimrc", ".nvim.lua", ".dir-locals.el", ".aider.conf.yml",
];

/// Tools' logins, as (folder, name), whose names alone are too common to deny.
#[rustfmt::skip]
const SECRETS_IN_FOLDERS: &[(&str, &str)] = &[
    (".docker", "config.json"), (".codex", "auth.json"), (".composer", "auth.json"),
    ("opencode", "auth.json"), (".config", "gh"), (".config", "gcloud"), (".m2", "settings.xml"),
];
const READ_ONLY_IN_FOLDERS: &[(&str, &str)] =
    &[(".github", "hooks"), (".config", "mise"), ("mise", "config.toml"), ("mise", "conf.d")];
/// What follows `env.` in the name of an environment file.
const STAGES: &[&str] = &["local", "dev", "development", "test", "staging", "prod", "production"];
const TEMPLATE_WORDS: &[&str] = &["example", "sample", "template", "tmpl", "tpl", "dist"];
const BACKUP_ENDINGS: &[&str] = &["~", ".bak", ".backup", ".old", ".orig", ".save", ".swp", ".tmp"];
const SSH_KEYS: &[&str] = &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
/// A data file whose name ends in one of these words is a secret. Source code of that name is not.
#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "secret", "secrets", "credential", "credentials", "creds", "token", "apikey", "api_key",
    "api-key", "api_keys", "api-keys", "private_key", "private-key", "privatekey", "passwords",
];
const SECRET_JSON_PARTS: &[&str] =
    &["client_secret", "service-account", "service_account", "serviceaccount", "adminsdk"];
#[rustfmt::skip]
pub(crate) const DATA_EXTENSIONS: &[&str] = &[
    "", "json", "yaml", "yml", "toml", "ini", "cfg", "conf", "txt", "xml", "csv", "properties",
    "plist", "enc", "pickle",
];
#[rustfmt::skip]
const BUILD_FILES: &[&str] = &[
    "package.json", "cargo.toml", "pyproject.toml", "pom.xml", "cmakelists.txt", "makefile",
    "dockerfile", "build", "readme", "license", ".gitignore", ".gitkeep",
];

/// Classifies a folded name. `folder` is the folded name of its parent, and `among_secrets` says
/// whether some folder above it [`holds_secrets`].
pub(crate) fn classify(folder: &str, name: &str, kind: Kind, among_secrets: bool) -> Access {
    if is_secret_folder(folder, name)
        || is_short_alias(name)
        || (kind == Kind::File && (is_secret_file(name, among_secrets) || is_login(folder, name)))
    {
        Access::Denied
    } else if READ_ONLY_FOLDERS.contains(&name)
        || READ_ONLY_FILES.contains(&name)
        || READ_ONLY_IN_FOLDERS.contains(&(folder, name))
        || is_hook_settings(name)
        || name.ends_with(".code-workspace")
        // Git takes any folder with such a file for a bare repository, and obeys its config.
        || (kind == Kind::File && name == "head")
    {
        Access::ReadOnly
    } else {
        Access::Open
    }
}

fn is_hook_settings(name: &str) -> bool {
    let rest = name
        .trim_start_matches('.')
        .strip_prefix("lefthook")
        .map(|rest| rest.trim_start_matches("-local"));
    matches!(rest, Some(".yml" | ".yaml" | ".toml" | ".json" | ".jsonc"))
        || name.starts_with(".huskyrc")
}

/// `auth.json` holds a login, except as a translation in a folder such as `en` or `pt-br`.
fn is_login(folder: &str, name: &str) -> bool {
    name == "auth.json" && words(folder).next().is_none_or(|language| language.len() != 2)
}

/// The name that a backup or a numbered copy was made from.
fn original(name: &str) -> Option<&str> {
    let numbered = name.rsplit_once('.').filter(|(_, number)| number.parse::<u64>().is_ok());
    BACKUP_ENDINGS.iter().find_map(|end| name.strip_suffix(end)).or(numbered.map(|(name, _)| name))
}

pub(crate) fn is_secret_folder(folder: &str, name: &str) -> bool {
    SECRET_FOLDERS.contains(&name)
        || name.ends_with(".git")
        || SECRETS_IN_FOLDERS.contains(&(folder, name))
}

/// Whether the data files below a folder of this name are secret, though its source code is not.
pub(crate) fn holds_secrets(folder: &str) -> bool {
    matches!(folder, "secrets" | "credentials" | ".credentials" | ".env" | ".envs" | ".tokens")
}

fn is_secret_file(name: &str, among_secrets: bool) -> bool {
    let mut name = name.trim_matches('#');
    while let Some(original) = original(name) {
        name = original;
    }
    let (stem, extension) =
        name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or((name, ""));
    let names_a_template = || words(stem).any(|word| TEMPLATE_WORDS.contains(&word));
    if TEMPLATE_WORDS.contains(&extension) {
        return false;
    }
    if STAGES.contains(&extension) && stem.split('.').any(|part| part == "env") {
        return true;
    }
    if extension == "env" {
        return !names_a_template();
    }
    if let Some(rest) = name.strip_prefix(".env")
        && !rest.starts_with(char::is_alphabetic)
    {
        return !words(rest).next_back().is_some_and(|word| TEMPLATE_WORDS.contains(&word));
    }
    SECRET_EXTENSIONS.contains(&extension)
        || SECRET_NAMES.contains(&name)
        || name.starts_with(".dev.vars.")
        || name.starts_with(".envrc.")
        || (extension != "pub" && SSH_KEYS.iter().any(|key| name.starts_with(key)))
        || (DATA_EXTENSIONS.contains(&extension)
            && ((among_secrets && !is_build_file(name)) || is_secret_data(stem, extension))
            && !names_a_template())
}

/// A package may be called `secrets`, and must still build.
fn is_build_file(name: &str) -> bool {
    BUILD_FILES.contains(&name) || name.starts_with("tsconfig.")
}

fn is_secret_data(stem: &str, extension: &str) -> bool {
    let ends_in_secret_word = |part: &str| {
        let mut starts = SECRET_WORDS.iter().filter_map(|word| part.strip_suffix(word));
        part == "tokens" || starts.any(|start| !start.ends_with(char::is_alphanumeric))
    };
    let is_telling = |word| match word {
        "secret" | "secrets" | "credential" | "credentials" => true,
        "token" | "password" => extension == "txt",
        _ => false,
    };
    // A space comes before what a browser or a file manager adds to a copy's name.
    stem.split(['.', ' ']).any(ends_in_secret_word)
        || words(stem).any(is_telling)
        || stem.ends_with(".tfvars")
        || (extension == "json" && SECRET_JSON_PARTS.iter().any(|part| stem.contains(part)))
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(['.', '-', '_'])
}

/// Whether this could be the 8.3 alias of a guarded name, such as `GIT~1`. On Windows an alias can
/// be a hash that resembles nothing, so there every name of that shape counts.
fn is_short_alias(name: &str) -> bool {
    let Some((start, rest)) = name.split_once('~') else { return false };
    let (number, extension) = rest.split_once('.').unwrap_or((rest, ""));
    if number.parse::<u32>().is_err() || start.len() + number.len() > 7 || extension.len() > 3 {
        return false;
    }
    let shortens = |long: &&str| {
        let stem = long.trim_start_matches('.').split('.').next().unwrap_or_default();
        stem.get(..6).unwrap_or(stem) == start
    };
    let lists = [SECRET_FOLDERS, SECRET_NAMES, SECRET_WORDS, SSH_KEYS, READ_ONLY_FOLDERS];
    cfg!(windows)
        || start.starts_with("env")
        || lists.into_iter().chain([READ_ONLY_FILES]).flatten().any(shortens)
}
