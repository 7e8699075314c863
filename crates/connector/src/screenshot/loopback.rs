use std::net::{Ipv4Addr, Ipv6Addr};

use probridge_core::text::excerpt;
use url::{Host, Url};

use crate::screenshot::ScreenshotError;

/// Makes every other host fail to resolve, addresses included, for whatever a page loads.
pub(crate) const RESOLVER_RULES: &str =
    "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1";

/// An http or https URL on `localhost`, a name under it, 127.0.0.1 or `[::1]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopbackUrl(Url);

impl LoopbackUrl {
    /// Reads a URL as a browser does. With no scheme it is http.
    pub fn parse(given: &str) -> Result<Self, ScreenshotError> {
        let given = given.trim();
        let has_scheme =
            given.split_once("://").is_some_and(|(start, _)| !start.contains(['/', '?', '#']));
        let full = if has_scheme { given.into() } else { format!("http://{given}") };
        let is_loopback = |url: &Url| match url.host() {
            // Browsers answer these names themselves, and ask no resolver.
            Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
            Some(Host::Ipv4(ip)) => ip == Ipv4Addr::LOCALHOST,
            Some(Host::Ipv6(ip)) => ip == Ipv6Addr::LOCALHOST,
            None => false,
        };
        (Url::parse(&full).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https") && is_loopback(url))
            .map(Self)
            .ok_or_else(|| ScreenshotError::UrlNotLoopback { given: excerpt(given, 200) })
    }

    /// The URL in its normal form, which is the one to give a browser.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_host_that_a_browser_would_use_is_the_one_judged() {
        let normal = |given| LoopbackUrl::parse(given).map(|url| url.as_str().to_owned()).ok();
        assert_eq!(normal(" localhost:5173").unwrap(), "http://localhost:5173/");
        assert_eq!(normal("localhost/?to=http://a").unwrap(), "http://localhost/?to=http://a");
        assert_eq!(normal("HTTPS://App.Localhost/a b").unwrap(), "https://app.localhost/a%20b");
        assert_eq!(normal("http://[0::1]:80/").unwrap(), "http://[::1]/");
        #[rustfmt::skip]
        let refused = [
            "http://localhost.invalid/", "http://localhost@other.invalid/", "http://notlocalhost/",
            "http://other.invalid\\@localhost/", "http://other.invalid#localhost", "file:///notes",
            "file://localhost/notes", "view-source:http://localhost/", "chrome://version",
            "data:text/html,x", "javascript:1", "--flag", "",
        ];
        for given in refused {
            assert_eq!(normal(given), None, "{given}");
        }
    }

    proptest! {
        #[test]
        fn whatever_is_accepted_names_a_loopback_host_and_reads_the_same_again(
            given in r"(?s)(https?://)?(localhost|127\.0\.0\.1|\[::1\]|other\.invalid|0x7f|%2e|:80|://|[@:/\\.#?\t。]|.){0,6}",
        ) {
            if let Ok(url) = LoopbackUrl::parse(&given) {
                let (scheme, rest) = url.as_str().split_once("://").unwrap();
                let authority = rest.split('/').next().unwrap().rsplit('@').next().unwrap();
                let host = authority.rsplit_once(':').filter(|_| !authority.ends_with(']'));
                let host = host.map_or(authority, |(host, _port)| host);
                prop_assert!(["http", "https"].contains(&scheme));
                prop_assert!(["localhost", "127.0.0.1", "[::1]"].contains(&host) || host.ends_with(".localhost"), "{url:?}");
                prop_assert_eq!(LoopbackUrl::parse(url.as_str()).ok(), Some(url));
            }
        }
    }
}
