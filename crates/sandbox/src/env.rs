//! The environment that a script gets.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use crate::Host;
use crate::host::canonical_name;
use crate::toolchains::{CACHE_VARIABLES, DOWNLOADS, FOLDER_VARIABLES};

pub(crate) type Variables = BTreeMap<String, OsString>;

/// Settings that hold no secret, beside [`FOLDER_VARIABLES`] and the `LC_` family.
#[rustfmt::skip]
const KEPT: &[&str] = &[
    "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ", "TMPDIR", "XDG_CONFIG_HOME",
    "XDG_DATA_HOME", "RUSTFLAGS", "RUSTDOCFLAGS", "CARGO_BUILD_JOBS", "CARGO_NET_OFFLINE", "CC",
    "CXX", "AR", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH", "SDKROOT",
    "DEVELOPER_DIR", "MACOSX_DEPLOYMENT_TARGET", "GOFLAGS", "GOPRIVATE", "GOTOOLCHAIN",
    "CGO_ENABLED", "PYENV_VERSION", "RUSTUP_TOOLCHAIN", "NO_PROXY", "no_proxy",
];
#[rustfmt::skip]
const KEPT_ON_WINDOWS: &[&str] = &[
    "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP", "OS", "USERNAME",
    "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA",
    "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432", "COMMONPROGRAMFILES", "COMPUTERNAME",
    "NUMBER_OF_PROCESSORS", "PROCESSOR_ARCHITECTURE", "PSMODULEPATH", "INCLUDE", "LIB", "LIBPATH",
    "VCINSTALLDIR", "VSINSTALLDIR",
];
/// Addresses, kept unless they hold a login.
#[rustfmt::skip]
const ADDRESSES: &[&str] = &[
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy", "GOPROXY",
    "NPM_CONFIG_REGISTRY", "npm_config_registry", "COREPACK_NPM_REGISTRY", "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
];
/// ProBridge's and the tunnel's own, which not even `pass_env` passes.
const OWN_PREFIXES: [&str; 3] = ["PROBRIDGE_", "CONTROL_PLANE_", "MCP_"];
/// No one is there to answer a prompt, watch a browser, or wait for a buffer to fill.
const UNATTENDED: [(&str, &str); 10] = [
    ("CI", "true"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("BROWSER", "none"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PYTHONUNBUFFERED", "1"),
    ("PYTHONIOENCODING", "utf-8"),
    ("COREPACK_ENABLE_DOWNLOAD_PROMPT", "0"),
    ("npm_config_update_notifier", "false"),
    // Otherwise cmd.exe takes a project's `node.cmd` for Node.
    ("NoDefaultCurrentDirectoryInExePath", "1"),
];

impl Host {
    /// The variables that a program needs to work, and none that may hold a secret.
    pub fn clean_variables(&self) -> BTreeMap<String, OsString> {
        let is_kept = |name: &str, value: &OsString| {
            KEPT.contains(&name)
                || FOLDER_VARIABLES.contains(&name)
                || name.starts_with("LC_")
                || (cfg!(windows) && KEPT_ON_WINDOWS.contains(&name))
                || (ADDRESSES.contains(&name) && !value.as_encoded_bytes().contains(&b'@'))
        };
        let mut variables = self.variables.clone();
        variables.retain(|name, value| is_kept(name, value));
        variables.extend(UNATTENDED.map(|(name, value)| (canonical_name(name), value.into())));
        variables
            .insert("PATH".into(), std::env::join_paths(self.search_path()).unwrap_or_default());
        variables
    }
}

/// The variables that a project's `pass_env` names.
pub(crate) fn passed(host: &Host, names: &[String]) -> Variables {
    let names = names.iter().map(|name| canonical_name(name));
    (names.filter(|name| !OWN_PREFIXES.iter().any(|ours| name.starts_with(ours))))
        .filter_map(|name| Some((name.clone(), host.variable(&name)?.into())))
        .collect()
}

/// The variables that send a confined script's writes to folders of its own.
pub(crate) fn redirected(host: &Host, cache: &Path, temp: &Path) -> Variables {
    let own = CACHE_VARIABLES.iter().map(|(name, folder)| (*name, cache.join(folder)));
    // Moving the cache folder must not lose the browsers and environments installed in it.
    let installed = DOWNLOADS.iter().filter_map(|(name, folder)| {
        let path = host.path_variable(name).or_else(|| Some(host.caches()?.join(folder)))?;
        path.is_dir().then_some((*name, path))
    });
    let mut variables: Variables = (own.chain(installed).chain([("TMPDIR", temp.into())]))
        .map(|(name, path)| (name.into(), path.into()))
        .collect();
    variables.insert("NPM_CONFIG_USERCONFIG".into(), "/dev/null".into());
    variables.extend(go_proxy(host).map(|proxy| ("GOPROXY".into(), proxy.into())));
    variables
}

/// The user's module cache has the layout of a proxy, so Go can fill its own from it offline.
fn go_proxy(host: &Host) -> Option<String> {
    let downloads = host.folder("GOPATH", "go")?.join("pkg/mod/cache/download");
    let local = url::Url::from_file_path(&downloads).ok().filter(|_| downloads.is_dir())?;
    let next = host.variable("GOPROXY").and_then(|list| list.to_str());
    let next = next.filter(|list| !list.contains('@')).unwrap_or("https://proxy.golang.org,direct");
    Some(format!("{local},{next}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_logins_and_our_own_variables_stay_behind() {
        let host = Host::new(
            [
                ("LANG", "zh_CN.UTF-8"),
                ("CARGO_HOME", "/opt/cargo"),
                ("CARGO_REGISTRY_TOKEN", "t"),
                ("OPENAI_API_KEY", "k"),
                ("SSH_AUTH_SOCK", "/s"),
                ("PROBRIDGE_HOME", "/p"),
                ("DATABASE_URL", "d"),
                ("HTTP_PROXY", "http://proxy.invalid"),
                ("HTTPS_PROXY", "http://me:pass@proxy.invalid"),
            ]
            .map(|(name, value)| (name.into(), value.into())),
        );
        let mut kept = host.clean_variables();
        kept.retain(|name, _| host.variables.contains_key(name));
        assert_eq!(kept.keys().collect::<Vec<_>>(), ["CARGO_HOME", "HTTP_PROXY", "LANG"]);
        let passed = passed(&host, &["DATABASE_URL", "PROBRIDGE_HOME", "UNSET"].map(String::from));
        assert_eq!(passed.keys().collect::<Vec<_>>(), ["DATABASE_URL"]);
    }
}
