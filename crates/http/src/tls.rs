//! TLS, trusting what the host trusts.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, Error, InconsistentKeys, InvalidMessage,
    RootCertStore, SignatureScheme, StreamOwned,
};

use super::error::{lacking, reason};

/// Where Debian, Red Hat, SUSE and Alpine keep theirs.
const BUNDLES: &[&str] = &[
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
const FOLDERS: &[&str] = &["/etc/ssl/certs", "/etc/pki/tls/certs"];
const ABILITIES: &str = "The native client has TLS 1.2 and 1.3 with ECDHE and AES-GCM or ChaCha20, and takes version 3 \
    certificates that are no CA's, with RSA from 2048 bits, Ed25519, or P-256 or P-384 with SHA-256 or SHA-384";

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
    /// Shakes hands at once, so that a failure is known to have come before the request.
    pub(super) fn connect<S: Read + Write>(&self, host: &str, mut stream: S) -> io::Result<impl Read + Write + use<S>> {
        let provider = Arc::new(provider());
        let verifier = Arc::new(self.verifier(&provider)?);
        let config = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
        let config = config.map_err(io::Error::other)?.dangerous().with_custom_certificate_verifier(verifier);
        let config = match &self.client_cert {
            Some(chain) => config.with_client_cert_resolver(Arc::new(self.identity(chain, &provider)?)),
            None => config.with_no_client_auth(),
        };
        let name = ServerName::try_from(host.to_owned()).map_err(|why| lacking(format!("{host}: {why}")))?;
        let mut connection = ClientConnection::new(Arc::new(config), name).map_err(io::Error::other)?;
        while connection.is_handshaking() {
            connection.complete_io(&mut stream).map_err(judge)?;
        }
        Ok(StreamOwned::new(connection, stream))
    }

    fn identity(&self, chain: &Path, provider: &CryptoProvider) -> io::Result<SingleCertAndKey> {
        let path = self.client_key.as_deref().unwrap_or(chain);
        let key = PrivateKeyDer::from_pem_file(path).map_err(|error| unusable(path, error))?;
        let key = provider.key_provider.load_private_key(key).map_err(|_| {
            lacking(format!("the key in {} is not RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519", path.display()))
        })?;
        let identity = CertifiedKey::new(certificates(chain)?, key);
        match identity.keys_match() {
            Err(why @ (Error::InconsistentKeys(InconsistentKeys::KeyMismatch) | Error::NoCertificatesPresented)) => {
                Err(unusable(chain, why))
            }
            // One of version 1 cannot be parsed here, and only the server needs to.
            _ => Ok(identity.into()),
        }
    }

    fn verifier(&self, provider: &Arc<CryptoProvider>) -> io::Result<Verifier> {
        let schemes = provider.signature_verification_algorithms.supported_schemes();
        if self.insecure {
            return Ok(Verifier { usual: None, schemes, has_folder: false });
        }
        let trusted = self.ca_path.as_deref().map_or_else(|| Ok(system_certificates()), certificates)?;
        let none = || lacking("no certificate in PEM form is trusted here: install ca-certificates, or set ca_path");
        Ok(Verifier { usual: Some(Trust::of(trusted).ok_or_else(none)?), schemes, has_folder: self.ca_path.is_none() })
    }
}

/// OpenSSL gets through many a handshake that failed here, unless it was for one of these reasons.
fn judge(error: io::Error) -> io::Error {
    use CertificateError::{
        ExpiredContext, NotValidForName, NotValidForNameContext, NotValidYetContext, UnknownIssuer,
    };
    let is_final = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(Error::InvalidCertificate(why)) => matches!(
            why,
            UnknownIssuer
                | ExpiredContext { .. }
                | NotValidYetContext { .. }
                | NotValidForName
                | NotValidForNameContext { .. }
        ),
        Some(Error::InvalidMessage(InvalidMessage::InvalidContentType)) => true,
        _ => matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut),
    };
    if is_final { error } else { lacking(format!("{}. {ABILITIES}", reason(&error))) }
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

/// Only those that `openssl rehash` has named: OpenSSL trusts no other file that lies there.
fn hashed_in(folder: &&str) -> Vec<CertificateDer<'static>> {
    let is_hashed = |file: &PathBuf| {
        let parts = file.file_name().and_then(|name| name.to_str()?.split_once('.'));
        parts.is_some_and(|(hash, n)| hash.len() == 8 && hex::decode(hash).is_ok() && n.parse::<u32>().is_ok())
    };
    let files = Path::new(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(is_hashed).flat_map(|file| certificates(&file)).flatten().collect()
}

fn system_certificates() -> Vec<CertificateDer<'static>> {
    let stated = ["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let bundle = BUNDLES.iter().map(PathBuf::from).find(|bundle| bundle.is_file());
    stated.chain(bundle).flat_map(|path| certificates(&path)).flatten().collect()
}

#[derive(Debug)]
struct Trust {
    checks: Arc<WebPkiServerVerifier>,
    certificates: Vec<CertificateDer<'static>>,
}

impl Trust {
    fn of(certificates: Vec<CertificateDer<'static>>) -> Option<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let checks = WebPkiServerVerifier::builder_with_provider(roots.into(), provider().into()).build().ok()?;
        Some(Self { checks, certificates })
    }

    /// Like OpenSSL, it also accepts a self-signed certificate that is itself trusted.
    fn verify(&self, own: &CertificateDer, chain: &[CertificateDer], name: &ServerName, now: UnixTime) -> Verdict {
        let parsed = webpki::EndEntityCert::try_from(own).ok();
        let verdict = match self.checks.verify_server_cert(own, chain, name, &[], now) {
            // The dates are checked before this objection is raised, and the name after it.
            Err(Error::InvalidCertificate(CertificateError::Other(why)))
                if why.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
                    && parsed.as_ref().is_some_and(|own| own.issuer() == own.subject()) =>
            {
                if !self.certificates.contains(own) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                rustls::client::verify_server_name(&ParsedCertificate::try_from(own)?, name)
            }
            verdict => verdict.map(drop),
        };
        let is_nameless = parsed.is_some_and(|own| own.valid_dns_names().next().is_none());
        match verdict {
            Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. }))
                if is_nameless && matches!(name, ServerName::DnsName(_)) =>
            {
                Err(Error::General("the certificate has no DNS name in a subjectAltName".into()))
            }
            verdict => verdict,
        }
    }
}

/// The usual checks, or none.
#[derive(Debug)]
struct Verifier {
    usual: Option<Trust>,
    /// Whether the system's folder counts. Its many files are read only for an issuer that the bundle lacks.
    has_folder: bool,
    schemes: Vec<SignatureScheme>,
}

type Verdict = Result<(), Error>;
type Signed = Result<HandshakeSignatureValid, Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(usual) = &self.usual else { return Ok(ServerCertVerified::assertion()) };
        let mut verdict = usual.verify(own, chain, name, now);
        if self.has_folder
            && verdict == Err(CertificateError::UnknownIssuer.into())
            && let Some(wider) = Trust::of(FOLDERS.iter().flat_map(hashed_in).collect())
        {
            verdict = wider.verify(own, chain, name, now);
        }
        verdict.map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(&self, message: &[u8], own: &CertificateDer, signed: &DigitallySignedStruct) -> Signed {
        let verdict = self.usual.as_ref().map(|usual| usual.checks.verify_tls12_signature(message, own, signed));
        verdict.unwrap_or(Ok(HandshakeSignatureValid::assertion()))
    }

    fn verify_tls13_signature(&self, message: &[u8], own: &CertificateDer, signed: &DigitallySignedStruct) -> Signed {
        let verdict = self.usual.as_ref().map(|usual| usual.checks.verify_tls13_signature(message, own, signed));
        verdict.unwrap_or(Ok(HandshakeSignatureValid::assertion()))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.schemes.clone()
    }
}
