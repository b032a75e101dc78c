//! TLS, trusting what the host trusts.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

/// Where Debian, Red Hat, SUSE and Alpine keep theirs.
const BUNDLES: &[&str] = &[
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

#[derive(Clone, Debug, Default)]
pub struct Tls {
    /// Accepts any certificate.
    pub insecure: bool,
    /// A file or folder of certificates to trust instead of the system's.
    pub ca_path: Option<PathBuf>,
    pub client_cert: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
}

impl Tls {
    pub(super) fn start(&self, host: &str) -> io::Result<ClientConnection> {
        let provider = Arc::new(provider());
        let verifier = Arc::new(self.verifier(&provider)?);
        let config = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.map_err(io::Error::other)?.dangerous().with_custom_certificate_verifier(verifier);
        let config = match &self.client_cert {
            Some(chain) => {
                let key = self.client_key.as_ref().unwrap_or(chain);
                let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unusable(key, error))?;
                config.with_client_auth_cert(certificates(chain)?, key).map_err(|error| unusable(chain, error))?
            }
            None => config.with_no_client_auth(),
        };
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        ClientConnection::new(Arc::new(config), name).map_err(io::Error::other)
    }

    fn verifier(&self, provider: &Arc<CryptoProvider>) -> io::Result<Verifier> {
        let schemes = provider.signature_verification_algorithms.supported_schemes();
        if self.insecure {
            return Ok(Verifier { usual: None, trusted: Vec::new(), schemes });
        }
        let trusted = self.ca_path.as_deref().map_or_else(|| Ok(system_certificates()), certificates)?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
        let none = |_| io::Error::other("no certificate is trusted here: install ca-certificates, or set ca_path");
        Ok(Verifier { usual: Some(usual.map_err(none)?), trusted, schemes })
    }
}

#[expect(deprecated, reason = "the provider with post-quantum key exchange would make the agent much larger")]
pub(super) fn provider() -> CryptoProvider {
    ring::default_provider()
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("cannot use {}: {why}", path.display()))
}

fn certificates(path: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    if let Ok(entries) = path.read_dir() {
        let files = entries.flatten().map(|entry| entry.path()).filter(|file| file.is_file());
        return Ok(files.flat_map(|file| certificates(&file)).flatten().collect());
    }
    let text = std::fs::read(path).map_err(|error| unusable(path, error))?;
    Ok(CertificateDer::pem_slice_iter(&text).flatten().collect())
}

fn system_certificates() -> Vec<CertificateDer<'static>> {
    let stated = ["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let bundle = BUNDLES.iter().map(PathBuf::from).find(|bundle| bundle.is_file());
    stated.chain(bundle).flat_map(|path| certificates(&path)).flatten().collect()
}

/// The usual checks, or none. Like OpenSSL, it also accepts a self-signed certificate that is itself trusted.
#[derive(Debug)]
struct Verifier {
    usual: Option<Arc<WebPkiServerVerifier>>,
    trusted: Vec<CertificateDer<'static>>,
    schemes: Vec<SignatureScheme>,
}

type Signed = Result<HandshakeSignatureValid, Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(usual) = &self.usual else { return Ok(ServerCertVerified::assertion()) };
        match usual.verify_server_cert(own, chain, name, ocsp, now) {
            // The dates are checked before this objection is raised, and the name after it.
            Err(Error::InvalidCertificate(CertificateError::Other(why)))
                if why.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) =>
            {
                if !self.trusted.contains(own) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                rustls::client::verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(&self, message: &[u8], own: &CertificateDer, signed: &DigitallySignedStruct) -> Signed {
        let verdict = self.usual.as_ref().map(|usual| usual.verify_tls12_signature(message, own, signed));
        verdict.unwrap_or(Ok(HandshakeSignatureValid::assertion()))
    }

    fn verify_tls13_signature(&self, message: &[u8], own: &CertificateDer, signed: &DigitallySignedStruct) -> Signed {
        let verdict = self.usual.as_ref().map(|usual| usual.verify_tls13_signature(message, own, signed));
        verdict.unwrap_or(Ok(HandshakeSignatureValid::assertion()))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.schemes.clone()
    }
}
