//! Where a preview listens.
//!
//! The system says which ports the preview's own processes hold, so that another program on a taken
//! port is never taken for it. Its output then supplies the scheme and the path.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use listeners::{Protocol, SocketState};
use url::{Host, Url};

/// The TCP addresses that these processes listen on, and that loopback reaches.
pub(crate) fn listening(process_ids: &[u32]) -> Vec<SocketAddr> {
    let all = listeners::get_all().unwrap_or_default().into_iter();
    let own = all.filter(|listener| {
        listener.protocol == Protocol::TCP
            && listener.state == SocketState::Listen
            && process_ids.contains(&listener.process.pid)
    });
    let mut addresses: Vec<_> = own.map(|listener| listener.socket).collect();
    addresses.retain(|address| is_local(address.ip()));
    addresses.sort_by_key(|address| (address.port(), address.is_ipv6()));
    addresses
}

/// The first local URL in the output whose port is one of these.
pub(crate) fn printed(output: &str, addresses: &[SocketAddr]) -> Option<Url> {
    let words = output.split(|c: char| c.is_whitespace() || "\"'<>(),│|".contains(c));
    let urls = words.filter_map(|word| {
        Url::parse(word[word.find("http")?..].trim_end_matches(['.', ';', '!'])).ok()
    });
    urls.filter(|url| matches!(url.scheme(), "http" | "https")).find_map(|mut url| {
        let address =
            addresses.iter().find(|own| Some(own.port()) == url.port_or_known_default())?;
        let ip = match url.host()? {
            Host::Domain(name) => {
                return (name.rsplit('.').next() == Some("localhost")).then_some(url);
            }
            Host::Ipv4(ip) => IpAddr::from(ip),
            Host::Ipv6(ip) => IpAddr::from(ip),
        };
        url.set_ip_host(reachable(address.ip())).ok()?;
        is_local(ip).then_some(url)
    })
}

/// The URL of a server that has printed none.
pub(crate) fn assumed(address: SocketAddr) -> String {
    format!("http://{}/", SocketAddr::new(reachable(address.ip()), address.port()))
}

fn is_local(ip: IpAddr) -> bool {
    ip.to_canonical().is_loopback() || ip.is_unspecified()
}

fn reachable(ip: IpAddr) -> IpAddr {
    match ip.to_canonical() {
        IpAddr::V4(ip) if ip.is_unspecified() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(ip) if ip.is_unspecified() => std::net::Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_a_local_url_on_an_own_port_counts() {
        let own = ["0.0.0.0:5174".parse().unwrap()];
        let url = |output| printed(output, &own).map(String::from);
        let vite = "http://localhost:5173/ is in use\n  ➜  Local:   https://localhost:5174/app/\n";
        assert_eq!(url(vite).unwrap(), "https://localhost:5174/app/");
        assert_eq!(url("Serving (http://0.0.0.0:5174/).").unwrap(), "http://127.0.0.1:5174/");
        assert_eq!(url("Docs: http://docs.invalid:5174/ http://localhost:80"), None);
        assert_eq!(assumed("[::]:8000".parse().unwrap()), "http://[::1]:8000/");
    }

    proptest! {
        #[test]
        fn any_output_gives_a_local_url_on_the_own_port_or_none(
            output in r"(?s)((https?://)?(localhost|0\.0\.0\.0|\[::\]|other\.invalid)?(:5174|:80)?([ @/\\.(]|.)?){0,5}",
        ) {
            let own = ["0.0.0.0:5174".parse().unwrap()];
            if let Some(url) = printed(&output, &own) {
                let host = url.host_str().unwrap();
                prop_assert!(["localhost", "127.0.0.1"].contains(&host) || host.ends_with(".localhost"), "{url}");
                prop_assert_eq!(url.port(), Some(5174));
            }
            let announced = format!("{output} http://localhost:5174/");
            prop_assert!(printed(&announced, &own).is_some());
        }
    }
}
