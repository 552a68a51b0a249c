//! From the settings of a connection to a client. The `kube` crate's own builder takes no TLS settings, and does not
//! log in to a SOCKS proxy.

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderValue, Uri};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::{
    client::legacy::{
        self,
        connect::{
            Connection, HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
    },
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::{ConfigExt, retry::RetryPolicy},
};
use rustls::ClientConfig;
use tower::{BoxError, Service, ServiceBuilder, retry::RetryLayer};

use super::tls;

/// It may run the kubeconfig's login program.
pub fn connect(config: Config) -> Result<Client> {
    let tls = tls::settings(&config)?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let Some(proxy) = config.proxy_url.clone() else { return client(config, tls, tcp) };

    let login = proxy_login(&proxy);
    if proxy.scheme_str().is_some_and(|scheme| scheme.starts_with("socks")) {
        let mut socks = SocksV5::new(proxy, tcp);
        if let Some((user, password)) = login {
            socks = socks.with_auth(user, password);
        }
        return client(config, tls, socks);
    }
    let to_proxy = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http().enable_http1();
    let mut tunnel = Tunnel::new(proxy, to_proxy.wrap_connector(tcp));
    if let Some((user, password)) = login {
        let credentials = STANDARD.encode(format!("{user}:{password}"));
        tunnel = tunnel.with_auth(HeaderValue::try_from(format!("Basic {credentials}"))?);
    }
    client(config, tls, tunnel)
}

/// The user and the password in a proxy's address.
fn proxy_login(proxy: &Uri) -> Option<(String, String)> {
    let (login, _host) = proxy.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(user), decode(password)))
}

/// `transport` opens a stream of bytes to the API server.
fn client<T>(config: Config, tls: ClientConfig, transport: T) -> Result<Client>
where
    T: Service<Uri> + Clone + Send + Sync + 'static,
    T::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin,
    T::Future: Send,
    T::Error: Into<BoxError>,
{
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    let mut connector = TimeoutConnector::new(https.enable_http1().wrap_connector(transport));
    connector.set_connect_timeout(config.connect_timeout);
    connector.set_read_timeout(config.read_timeout);
    connector.set_write_timeout(config.write_timeout);

    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.default_retry.then(|| RetryLayer::new(RetryPolicy::server_retry())))
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(legacy::Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector));
    Ok(Client::new(service, config.default_namespace))
}
