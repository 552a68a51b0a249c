//! The certificates that kubectl takes, and that the `kube` crate's own settings refuse.

use std::{error::Error as StdError, io, sync::Arc};

use anyhow::{Context, Result, bail};
use kube::{Config, client::ConfigExt};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, InconsistentKeys, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
};
use secrecy::ExposeSecret;

use super::assemble::{certificates, data_or_file};

const KINDS_OF_KEY: &str = "RSA with 2048 to 4096 bits, ECDSA with P-256 or P-384, or Ed25519";

/// It may run the kubeconfig's login program.
pub fn settings(config: &Config) -> Result<ClientConfig> {
    let user = &config.auth_info;
    let chain = data_or_file("client-certificate", user.client_certificate_data.as_deref(), &user.client_certificate)?;
    let key_data = user.client_key_data.as_ref().map(ExposeSecret::expose_secret);
    let key = data_or_file("client-key", key_data, &user.client_key)?;

    let mut without_files = config.clone();
    let user = &mut without_files.auth_info;
    (user.client_certificate, user.client_certificate_data) = (None, None);
    (user.client_key, user.client_key_data) = (None, None);
    let mut tls = without_files.rustls_client_config().map_err(of_login_program)?;

    match (chain, key) {
        (Some(chain), Some(key)) => tls.client_auth_cert_resolver = Arc::new(identity(&tls, &chain, &key)?),
        (None, None) => {}
        _ => bail!("its user needs both client-certificate and client-key"),
    }
    // In a pod the crate has a verifier of its own, which follows the file of the authority.
    if let (Some(roots), None, false) = (&config.root_cert, &config.root_cert_file, config.accept_invalid_certs) {
        let verifier = Verifier::new(&tls, roots)?;
        tls.dangerous().set_certificate_verifier(Arc::new(verifier));
    }
    Ok(tls)
}

/// Only the crate gets to see the certificate that a login program prints.
fn of_login_program(error: kube::Error) -> anyhow::Error {
    if !matches!(error, kube::Error::RustlsTls(kube::client::RustlsTlsError::InvalidPrivateKey(_))) {
        return error.into();
    }
    anyhow::anyhow!(
        "its login program must give a certificate of X.509 version 3, with a key that is {KINDS_OF_KEY}. A version 1 \
         certificate works only as client-certificate"
    )
}

/// The certificate is only sent. rustls cannot parse one of version 1, as MicroK8s issues, and need not.
fn identity(tls: &ClientConfig, chain: &[u8], key: &[u8]) -> Result<SingleCertAndKey> {
    let chain = certificates(chain).context("client-certificate")?.into_iter().map(CertificateDer::from).collect();
    let Ok(key) = PrivateKeyDer::from_pem_slice(key) else { bail!("client-key has no unencrypted PEM key") };
    let Ok(key) = tls.crypto_provider().key_provider.load_private_key(key) else {
        bail!("client-key is of a kind that cannot be used here; get a certificate for a key that is {KINDS_OF_KEY}");
    };
    let identity = CertifiedKey::new(chain, key);
    if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        bail!("client-key does not belong to client-certificate");
    }
    Ok(identity.into())
}

/// As kubectl does, it also trusts a server whose own certificate is listed as an authority.
#[derive(Debug)]
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    authorities: Vec<CertificateDer<'static>>,
}

impl Verifier {
    fn new(tls: &ClientConfig, roots: &[Vec<u8>]) -> Result<Self> {
        let authorities: Vec<_> = roots.iter().cloned().map(CertificateDer::from).collect();
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(authorities.clone());
        Ok(Self {
            usual: WebPkiServerVerifier::builder_with_provider(store.into(), tls.crypto_provider().clone()).build()?,
            authorities,
        })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // The dates are checked before either of these is found, and the name after.
            Err(error) if lacks_only_an_issuer(&error) && self.authorities.iter().any(|own| own == certificate) => {
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            answer => answer,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

/// No known authority has signed the certificate, or it is an authority itself.
fn lacks_only_an_issuer(error: &Error) -> bool {
    match error {
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => true,
        Error::InvalidCertificate(CertificateError::Other(other)) => {
            matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
        }
        _ => false,
    }
}

/// Why no TLS session came about and what to do, if that is why a request has failed.
pub fn refusal(mut error: &(dyn StdError + 'static)) -> Option<String> {
    let error = loop {
        if let Some(error) = error.downcast_ref::<Error>() {
            break error;
        }
        // The source of an I/O error skips the error that it wraps.
        error = match error.downcast_ref::<io::Error>() {
            Some(wrapper) => wrapper.get_ref()?,
            None => error.source()?,
        };
    };
    Some(match error {
        _ if lacks_only_an_issuer(error) => {
            "its certificate is not signed by the certificate-authority of the kubeconfig; correct that".into()
        }
        Error::InvalidCertificate(why @ CertificateError::NotValidForNameContext { .. }) => {
            format!("{why}; set tls-server-name to one of its names")
        }
        Error::InvalidCertificate(
            why @ (CertificateError::ExpiredContext { .. } | CertificateError::NotValidYetContext { .. }),
        ) => format!("{why}; renew it, or correct this machine's clock"),
        other => format!("{other}. The server's certificates need X.509 version 3, and keys that are {KINDS_OF_KEY}"),
    })
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};

    use super::*;

    /// As `openssl req -x509` makes it.
    fn self_signed(edit: impl FnOnce(&mut CertificateParams)) -> CertificateDer<'static> {
        let mut certificate = CertificateParams::new(["api.example".to_owned()]).unwrap();
        certificate.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        edit(&mut certificate);
        certificate.self_signed(&KeyPair::generate().unwrap()).unwrap().into()
    }

    fn refusal_of(server: &CertificateDer, authority: &CertificateDer, name: &'static str) -> Option<String> {
        let mut config = Config::new("https://api.example".parse().unwrap());
        config.root_cert = Some(vec![authority.to_vec()]);
        let verifier = Verifier::new(&settings(&config).unwrap(), &[authority.to_vec()]).unwrap();
        let error = verifier.verify_server_cert(server, &[], &name.try_into().unwrap(), &[], UnixTime::now()).err()?;
        Some(refusal(&io::Error::other(error)).unwrap())
    }

    #[test]
    fn a_server_that_is_its_own_authority_still_needs_its_name_and_its_dates() {
        let server = self_signed(|_| ());
        assert_eq!(refusal_of(&server, &server, "api.example"), None);
        assert!(refusal_of(&server, &server, "other.example").unwrap().contains("tls-server-name"));
        assert!(refusal_of(&self_signed(|_| ()), &server, "api.example").unwrap().contains("not signed by"));

        let expired = self_signed(|certificate| certificate.not_after = date_time_ymd(2001, 1, 1));
        assert!(refusal_of(&expired, &expired, "api.example").unwrap().contains("renew it"));
    }
}
