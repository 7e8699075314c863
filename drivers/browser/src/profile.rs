//! Finding a browser by the file that it writes while remote debugging is on.

use std::io::Read;
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use probridge_chat_ui::Result;
use probridge_core::driver::DriverError;

const PORT_FILE: &str = "DevToolsActivePort";
const MAX_PORT_FILE_BYTES: u64 = 512;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// Where a browser listens.
#[derive(Debug, PartialEq, Eq)]
struct Endpoint {
    port: u16,
    path: String,
}

impl Endpoint {
    fn parse(text: &str) -> Option<Self> {
        let mut lines = text.split_whitespace();
        let (port, path) = (lines.next()?.parse().ok()?, lines.next()?);
        let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "/-".contains(c));
        (is_plain && path.starts_with("/devtools/browser"))
            .then(|| Self { port, path: path.into() })
    }

    fn of(folder: &Path) -> Option<Self> {
        let path = Some(folder.join(PORT_FILE)).filter(|path| path.is_file())?;
        let mut bytes = Vec::new();
        std::fs::File::open(path).ok()?.take(MAX_PORT_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        Self::parse(&probridge_core::text::decode(&bytes))
    }
}

/// A socket to the browser of that user data folder, or else to the usual one that was started
/// last, with the path of its WebSocket.
pub(crate) fn reach(folder: Option<&Path>) -> Result<(TcpStream, String)> {
    let mut folders = folder.map_or_else(usual_folders, |folder| vec![folder.into()]);
    let written = |folder: &PathBuf| folder.join(PORT_FILE).metadata().ok()?.modified().ok();
    folders.sort_by_cached_key(|folder| std::cmp::Reverse(written(folder)));

    // The file outlives the browser.
    let mut closed = None;
    for (folder, Endpoint { port, path }) in
        folders.iter().filter_map(|it| Some((it, Endpoint::of(it)?)))
    {
        match TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), CONNECT_TIMEOUT) {
            Ok(stream) => return Ok((stream, path)),
            Err(_) => closed = closed.or(Some(folder)),
        }
    }
    Err(match (closed, folder) {
        (Some(folder), _) => DriverError::BrowserClosed { profile: folder.display().to_string() },
        (None, Some(folder)) => DriverError::BrowserOff {
            detail: format!("`browser_profile`, {}, has no {PORT_FILE}", folder.display()),
        },
        (None, None) => DriverError::BrowserOff {
            detail: "if yours keeps its data in an unusual folder, set `browser_profile`".into(),
        },
    })
}

fn usual_folders() -> Vec<PathBuf> {
    let (base, names): (_, &[&str]) = std::cfg_select! {
        target_os = "macos" => (
            dirs::config_dir(),
            &["Google/Chrome", "Chromium", "Microsoft Edge", "BraveSoftware/Brave-Browser"],
        ),
        windows => (
            dirs::data_local_dir(),
            &[
                r"Google\Chrome\User Data",
                r"Chromium\User Data",
                r"Microsoft\Edge\User Data",
                r"BraveSoftware\Brave-Browser\User Data",
            ],
        ),
        _ => (
            dirs::home_dir(),
            &[
                ".config/google-chrome",
                ".config/chromium",
                ".config/microsoft-edge",
                ".config/BraveSoftware/Brave-Browser",
                "snap/chromium/common/chromium",
                ".var/app/com.google.Chrome/config/google-chrome",
                ".var/app/org.chromium.Chromium/config/chromium",
                ".var/app/com.microsoft.Edge/config/microsoft-edge",
                ".var/app/com.brave.Browser/config/BraveSoftware/Brave-Browser",
            ],
        ),
    };
    base.iter().flat_map(|base| names.iter().map(|name| base.join(name))).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn no_file_means_off_and_a_dead_port_means_closed() {
        let folder = tempfile::tempdir().unwrap();
        let code = || reach(Some(folder.path())).map(drop).map_err(|error| <&str>::from(&error));
        assert_eq!(code(), Err("browser_off"));

        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let text = format!("\u{feff}{port}\r\n/devtools/browser/a-1\r\n");
        std::fs::write(folder.path().join(PORT_FILE), text).unwrap();
        assert_eq!(reach(Some(folder.path())).unwrap().1, "/devtools/browser/a-1");
        drop(listener);
        assert_eq!(code(), Err("browser_closed"));
    }

    proptest! {
        #[test]
        fn no_path_can_name_another_host_or_add_a_header(path in "(/devtools/browser)?[a/@:.\r\n ?#]{0,8}") {
            if let Some(endpoint) = Endpoint::parse(&format!("9222\n{path}")) {
                prop_assert!(endpoint.path.starts_with('/') && !endpoint.path.contains(['@', ':', '\r', '?']));
            }
        }
    }
}
