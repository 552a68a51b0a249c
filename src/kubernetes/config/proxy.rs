//! Which proxy leads to the API server, by the rules of kubectl.

use std::net::IpAddr;

use anyhow::{Context, Result};
use http::Uri;
use ipnet::IpNet;

const SOCKS_PORT: u16 = 1080;

/// `own` is the cluster's `proxy-url`, to which NO_PROXY does not apply. `variable` reads the environment.
pub fn choose(server: &Uri, own: Option<String>, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Uri>> {
    if let Some(text) = own {
        return parse_setting("proxy-url", &text).map(Some);
    }
    let in_either_case = |name: &str| {
        let values = [variable(name), variable(&name.to_lowercase())];
        values.into_iter().flatten().find(|value| !value.is_empty())
    };
    if is_direct(server, &in_either_case("NO_PROXY").unwrap_or_default()) {
        return Ok(None);
    }
    let name = if server.scheme_str() == Some("http") { "HTTP_PROXY" } else { "HTTPS_PROXY" };
    let Some(text) = in_either_case(name) else { return Ok(None) };
    parse_setting(name, &text).map(Some)
}

/// The text may hold a password, so the error does not quote it.
fn parse_setting(name: &str, text: &str) -> Result<Uri> {
    parse(text.trim()).with_context(|| {
        format!(
            "{name} is not an http://, https:// or socks5:// address; in a password, write /, ? and # as %2F, %3F \
             and %23"
        )
    })
}

fn parse(text: &str) -> Option<Uri> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
    // The host follows the last `@`.
    let (login, host) = rest.split_at(rest.rfind('@').unwrap_or(0));
    // A password with one of these would make a host of the user's name.
    if login.contains(['/', '?', '#']) {
        return None;
    }
    let url: Uri = format!("{}://{}{host}", scheme.to_lowercase(), login.replace('@', "%40")).parse().ok()?;
    match url.scheme_str()? {
        "socks5" | "socks5h" if url.port().is_none() => {
            format!("socks5://{}:{SOCKS_PORT}", url.authority()?).parse().ok()
        }
        "http" | "https" | "socks5" | "socks5h" => Some(url),
        _ => None,
    }
}

/// Whether the server is on this machine, or NO_PROXY names it.
fn is_direct(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        return true;
    }
    let default_port = if server.scheme_str() == Some("http") { 80 } else { 443 };
    let port = server.port_u16().unwrap_or(default_port);
    no_proxy.to_lowercase().split(',').any(|entry| covers(entry.trim(), &host, port))
}

/// Whether one entry of NO_PROXY names this server.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    let address = host.parse::<IpAddr>().ok();
    if let Ok(network) = entry.parse::<IpNet>() {
        return address.is_some_and(|address| network.contains(&address));
    }
    // The end of an IPv6 address may look like a port.
    let is_address = entry.parse::<IpAddr>().is_ok();
    let name = if is_address { entry } else { entry.strip_suffix(&format!(":{port}")).unwrap_or(entry) };
    let name = name.trim_matches(['[', ']']);
    if let Some(address) = address {
        return name.parse() == Ok(address);
    }
    let domain = name.strip_prefix('*').unwrap_or(name);
    if domain.is_empty() {
        return false;
    }
    if domain.starts_with('.') {
        return host.ends_with(domain);
    }
    host == name || host.ends_with(&format!(".{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, own: Option<&str>, variables: &[(&str, &str)]) -> Result<Option<String>> {
        let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        Ok(choose(&server.parse().unwrap(), own.map(Into::into), variable)?.map(|url| url.to_string()))
    }

    #[test]
    fn no_proxy_is_read_as_kubectl_reads_it() {
        for (server, direct, proxied) in [
            (
                "https://api.corp.example:6443",
                "corp.example|.corp.example|*.corp.example|API.corp.example:6443",
                "orp.example",
            ),
            (
                "https://corp.example",
                "corp.example:443|*|a,, corp.example ,|<local>,*",
                ".corp.example|corp.example:80|,|",
            ),
            ("https://10.1.2.3:6443", "10.0.0.0/8|10.1.2.3|10.1.2.3:6443", "10.2.0.0/16|2.3|10.1.2.3:1|10.*"),
            ("https://[fd00::1]:6443", "fd00::/8|fd00:0::1|[fd00::1]:6443", "fd00::1:6443|fd00::2"),
            ("https://localhost:6443", "|other", "never"),
            ("https://127.0.0.2:6443", "|other", "never"),
        ] {
            let with = |list| chosen(server, None, &[("HTTPS_PROXY", "proxy:3128"), ("no_proxy", list)]).unwrap();
            direct.split('|').for_each(|list| assert_eq!(with(list), None, "{server} {list}"));
            for list in proxied.split('|').filter(|list| *list != "never") {
                assert_eq!(with(list).as_deref(), Some("http://proxy:3128/"), "{server} {list}");
            }
        }
    }

    #[test]
    fn the_kubeconfig_wins_and_each_scheme_has_its_variable() {
        let variables = [("https_proxy", "ftp://a:secret@b"), ("HTTP_PROXY", "http://plain"), ("NO_PROXY", "direct")];
        let with = |server, own| chosen(server, own, &variables);
        assert_eq!(with("https://direct", Some("socks5://own")).unwrap().unwrap(), "socks5://own:1080/");
        assert_eq!(with("http://api", None).unwrap().unwrap(), "http://plain/");
        assert_eq!(with("https://direct", None).unwrap(), None);
        assert_eq!(with("https://api", Some("me:p@ss:w@own:1")).unwrap().unwrap(), "http://me:p%40ss:w@own:1/");
        assert!(["http://me:1/x@own", "http://me:1#x@own"].iter().all(|own| with("https://api", Some(own)).is_err()));
        let error = with("https://api", None).unwrap_err().to_string();
        assert!(error.starts_with("HTTPS_PROXY is not") && !error.contains("secret"), "{error}");
    }
}
