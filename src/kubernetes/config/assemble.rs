//! From one cluster and one user of a kubeconfig to the settings of a connection.

use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, engine::general_purpose::STANDARD};
use http::Uri;
use kube::{
    Config,
    config::{AuthInfo, Cluster},
};

use super::proxy;

pub fn config(cluster: &Cluster, mut user: AuthInfo) -> Result<Config> {
    let server = given(&cluster.server).context("its cluster has no server")?;
    let mut config = Config::new(server_url(&server)?);
    let authority = data_or_file(
        "certificate-authority",
        cluster.certificate_authority_data.as_deref(),
        &cluster.certificate_authority,
    )?;
    if let Some(exec) = &mut user.exec
        && exec.provide_cluster_info
    {
        exec.cluster = Some(cluster.try_into()?);
    }
    config.root_cert = authority.as_deref().map(certificates).transpose().context("certificate-authority")?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    config.tls_server_name = given(&cluster.tls_server_name);
    config.proxy_url = proxy::choose(&config.cluster_url, given(&cluster.proxy_url), |name| env::var(name).ok())?;
    config.auth_info = user;
    Ok(config)
}

/// For kubectl, an empty field is the same as none.
fn given(field: &Option<String>) -> Option<String> {
    field.clone().filter(|text| !text.is_empty())
}

fn server_url(server: &str) -> Result<Uri> {
    let text = if server.contains("://") { server.to_owned() } else { format!("https://{server}") };
    match text.parse::<Uri>() {
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) => Ok(url),
        _ => bail!("{server:?} is not the address of a server; write https://HOST:PORT"),
    }
}

/// The PEM text that a kubeconfig has under `field-data`, or else in the file that it names under `field`.
pub fn data_or_file(field: &str, data: Option<&str>, file: &Option<String>) -> Result<Option<Vec<u8>>> {
    if let Some(data) = data.filter(|data| !data.is_empty()) {
        let Ok(text) = STANDARD.decode(data.replace(char::is_whitespace, "")) else {
            bail!("{field}-data is not base64");
        };
        return Ok(Some(text));
    }
    let Some(path) = given(file) else { return Ok(None) };
    fs::read(&path).map(Some).context(path)
}

pub fn certificates(pem_text: &[u8]) -> Result<Vec<Vec<u8>>> {
    let blocks = pem::parse_many(pem_text).unwrap_or_default();
    let certificates: Vec<_> =
        blocks.into_iter().filter(|block| block.tag() == "CERTIFICATE").map(pem::Pem::into_contents).collect();
    ensure!(!certificates.is_empty(), "it has no PEM certificate");
    Ok(certificates)
}
