//! Finds the API server and the login as kubectl does. The `kube` crate reads proxy settings and
//! logins in its own way, so a kubeconfig that works for kubectl may fail there.

mod assemble;
mod connect;
mod file;
mod oidc;
mod proxy;
mod tls;

use std::{fs, path::PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use kube::{
    Config,
    config::{AuthInfo, Cluster, Context, Kubeconfig},
};
use secrecy::{ExposeSecret, SecretString};

pub use self::{
    connect::connect,
    file::{Section, choices},
    tls::refusal as tls_refusal,
};

#[derive(clap::Args)]
#[group(id = "kubeconfig-flags")]
pub struct Flags {
    /// The kubeconfig file. Default: $KUBECONFIG, then ~/.kube/config.
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use.
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig cluster to use.
    #[arg(long, global = true, value_name = "NAME")]
    cluster: Option<String>,
    /// The kubeconfig user to use.
    #[arg(long, global = true, value_name = "NAME")]
    user: Option<String>,
    /// The address of the API server.
    #[arg(short, long, global = true, value_name = "URL")]
    server: Option<String>,
    /// A bearer token for the API server.
    #[arg(long, global = true, value_name = "TOKEN")]
    token: Option<SecretString>,
    /// The CA certificate that verifies the API server.
    #[arg(long, global = true, value_name = "FILE")]
    certificate_authority: Option<String>,
    /// A client certificate to log in with.
    #[arg(long, global = true, value_name = "FILE", requires = "client_key")]
    client_certificate: Option<String>,
    /// The key of that certificate.
    #[arg(long, global = true, value_name = "FILE", requires = "client_certificate")]
    client_key: Option<String>,
    /// The name to expect in the API server's certificate.
    #[arg(long, global = true, value_name = "NAME")]
    tls_server_name: Option<String>,
    /// Do not verify the API server's certificate.
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    insecure_skip_tls_verify: Option<bool>,
    /// A user or service account to impersonate.
    #[arg(long = "as", global = true, value_name = "USER")]
    as_user: Option<String>,
    /// A group to impersonate. May be repeated.
    #[arg(long, global = true, value_name = "GROUP")]
    as_group: Vec<String>,
}

impl Flags {
    /// `None` if there is no file at all.
    pub fn kubeconfig(&self) -> Result<Option<Kubeconfig>> {
        file::read(self.kubeconfig.as_deref())
    }

    pub async fn config(&self) -> Result<Config> {
        let mut config = self.read()?;
        if oidc::has_expired(&config.auth_info) {
            oidc::refresh(self.login_for_kubectl()).await?;
            config = self.read()?;
        }
        // The crate panics on a token that cannot be a header.
        let token = config.auth_info.token.as_ref().map_or("", |token| token.expose_secret());
        ensure!(
            !token.contains(char::is_control),
            "the token has a line break or another control character; remove it"
        );
        Ok(config)
    }

    /// The flags that make kubectl choose the same login.
    fn login_for_kubectl(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for (flag, name) in [("context", &self.context), ("cluster", &self.cluster), ("user", &self.user)] {
            if let Some(name) = name {
                flags.push(format!("--{flag}={name}"));
            }
        }
        if let Some(path) = &self.kubeconfig {
            flags.push(format!("--kubeconfig={}", path.display()));
        }
        flags
    }

    fn read(&self) -> Result<Config> {
        let file = self.kubeconfig()?;
        let has_file = file.is_some();
        let file = file.unwrap_or_default();
        let context = self.chosen_context(&file)?;
        let cluster = self.chosen_cluster(&file, context)?;
        let user = self.chosen_user(&file, context)?;

        if cluster.is_none() && self.server.is_none() {
            let Ok(mut config) = Config::incluster() else {
                if has_file {
                    let contexts = choices(Section::Context.names(&file));
                    bail!("the kubeconfig has no current context, so give --context{contexts}");
                }
                bail!("no cluster is configured; set KUBECONFIG, or give --kubeconfig");
            };
            config.auth_info = self.override_user(config.auth_info);
            return Ok(config);
        }
        let cluster = self.override_cluster(cluster.unwrap_or_default());
        let user = self.override_user(user.unwrap_or_default());
        let mut config = assemble::config(&cluster, user).context("the kubeconfig cannot be used")?;
        if let Some(namespace) = context.and_then(|context| context.namespace.as_ref())
            && !namespace.is_empty()
        {
            config.default_namespace = namespace.clone();
        }
        Ok(config)
    }

    fn chosen_context<'a>(&self, file: &'a Kubeconfig) -> Result<Option<&'a Context>> {
        let name = self.context.as_ref().or(file.current_context.as_ref());
        let Some(name) = name.filter(|name| !name.is_empty()) else { return Ok(None) };
        Section::Context.require(file, name)?;
        let entry = file.contexts.iter().find(|entry| entry.name == *name);
        Ok(entry.and_then(|entry| entry.context.as_ref()))
    }

    fn chosen_cluster(&self, file: &Kubeconfig, context: Option<&Context>) -> Result<Option<Cluster>> {
        let Some(name) = self.cluster.as_ref().or(context.map(|context| &context.cluster)) else { return Ok(None) };
        // --server can stand in for the context's cluster.
        if self.cluster.is_some() || self.server.is_none() {
            Section::Cluster.require(file, name)?;
        }
        let entry = file.clusters.iter().find(|entry| entry.name == *name);
        Ok(entry.and_then(|entry| entry.cluster.clone()))
    }

    fn chosen_user(&self, file: &Kubeconfig, context: Option<&Context>) -> Result<Option<AuthInfo>> {
        if let Some(name) = &self.user {
            Section::User.require(file, name)?;
        }
        let Some(name) = self.user.as_ref().or(context.and_then(|context| context.user.as_ref())) else {
            return Ok(None);
        };
        let entry = file.auth_infos.iter().find(|entry| entry.name == *name);
        Ok(entry.and_then(|entry| entry.auth_info.clone()))
    }

    /// The kubeconfig's cluster, with what the flags change.
    fn override_cluster(&self, mut cluster: Cluster) -> Cluster {
        if self.server.is_some() {
            cluster.server = self.server.clone();
            cluster.tls_server_name = None;
        }
        if self.certificate_authority.is_some() {
            cluster.certificate_authority = self.certificate_authority.clone();
            cluster.certificate_authority_data = None;
            cluster.insecure_skip_tls_verify = None;
        }
        if self.insecure_skip_tls_verify.is_some() {
            cluster.insecure_skip_tls_verify = self.insecure_skip_tls_verify;
        }
        if self.tls_server_name.is_some() {
            cluster.tls_server_name = self.tls_server_name.clone();
        }
        cluster
    }

    /// The kubeconfig's user, with what the flags change.
    fn override_user(&self, mut user: AuthInfo) -> AuthInfo {
        if self.token.is_some() {
            user.token = self.token.clone();
            user.token_file = None;
            user.auth_provider = None;
            user.exec = None;
            user.username = None;
        }
        if self.client_certificate.is_some() {
            user.client_certificate = self.client_certificate.clone();
            user.client_certificate_data = None;
            user.client_key = self.client_key.clone();
            user.client_key_data = None;
        }
        // The crate follows a file that is rotated, but takes a newline for a part of the token.
        if let Some(path) = &user.token_file
            && let Ok(text) = fs::read_to_string(path)
        {
            let token = text.trim();
            user.token = if token == text { None } else { Some(token.into()) };
        }
        if self.as_user.is_some() {
            user.impersonate = self.as_user.clone();
        }
        if !self.as_group.is_empty() {
            user.impersonate_groups = Some(self.as_group.clone());
        }
        user
    }
}
