//! The keys and certificates that a login can offer.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use russh::keys::agent::AgentIdentity;
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Certificate, PrivateKey, PublicKey, decode_secret_key};

use super::route::Route;
use super::{cache, questions};

const DEFAULT_FILES: &[&str] =
    &["~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk"];

#[derive(Clone)]
pub struct Identity {
    pub public: KeyData,
    /// `None`: the agent signs.
    pub private: Option<Arc<PrivateKey>>,
    pub certificate: Option<Certificate>,
    pub name: String,
}

#[derive(Default)]
pub struct Identities {
    pub usable: Vec<Identity>,
    /// The name and text of each key that needs a passphrase.
    pub locked: Vec<(String, String)>,
    /// Whether there is a key that the system's ssh may be able to use, such as one on a hardware token.
    pub has_foreign: bool,
    /// Why keys were passed over.
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub enum Content {
    Open(Arc<PrivateKey>),
    Locked(String, Option<KeyData>),
    /// Encrypted in a way that only OpenSSH knows.
    LockedForSystem,
    /// People name a public key in order to pick one of the agent's.
    Public(KeyData),
    Exposed,
    Foreign,
}

impl Identities {
    /// Certificates first, then the keys that were named, then the agent's others.
    pub fn gather(route: &Route, in_agent: Vec<AgentIdentity>) -> Self {
        let mut found = Self::default();
        let mut in_agent: Vec<_> = in_agent.into_iter().map(Identity::of_agent).collect();
        let are_named = !route.options.all("identityfile").is_empty();
        let mut certificates = route.paths("certificatefile", &[]);
        let finds_certificates = certificates.is_empty();

        if let Some(text) = &route.login.private_key {
            found.add(route, "ansible_private_key".into(), Content::of(text.reveal()), None, &mut in_agent);
        }
        for path in route.paths("identityfile", DEFAULT_FILES) {
            let name = path.display().to_string();
            let content =
                cache::parsed(&route.cache.key_files, &path, Content::of_file).map(|content| Content::clone(&content));
            let beside = || Some(PublicKey::read_openssh_file(suffixed(&path, ".pub")).ok()?.key_data().clone());
            match content {
                Some(open @ Content::Open(_)) => found.add(route, name, open, None, &mut in_agent),
                Some(other) => found.add(route, name, other, beside(), &mut in_agent),
                None if !are_named => continue,
                None => match beside() {
                    Some(public) => found.add(route, name, Content::Public(public), None, &mut in_agent),
                    None => found.notes.push(format!("{name} cannot be read")),
                },
            }
            certificates.extend(finds_certificates.then(|| suffixed(&path, "-cert.pub")));
        }
        if route.options.flag("identitiesonly") != Some(true) {
            let at = if are_named || route.login.private_key.is_some() { found.usable.len() } else { 0 };
            found.usable.splice(at..at, in_agent.drain(..));
        }
        for (path, certificate) in
            certificates.iter().filter_map(|path| Some((path, Certificate::read_file(path).ok()?)))
        {
            if let Some(key) = found.usable.iter().chain(&in_agent).find(|key| key.public == *certificate.public_key())
            {
                let name = path.display().to_string();
                found.usable.push(Identity { certificate: Some(certificate), name, ..key.clone() });
            }
        }
        found.usable.sort_by_key(|identity| identity.certificate.is_none());
        found
    }

    fn add(
        &mut self,
        route: &Route,
        name: String,
        content: Content,
        beside: Option<KeyData>,
        in_agent: &mut Vec<Identity>,
    ) {
        let content = match content {
            Content::Locked(text, public) => match route.cache.unlocked_keys.lock().get(&text) {
                Some(Some(key)) => Content::Open(key.clone()),
                _ => Content::Locked(text, public),
            },
            other => other,
        };
        let public = match &content {
            Content::Open(key) => Some(key.public_key().key_data().clone()),
            Content::Locked(_, Some(public)) | Content::Public(public) => Some(public.clone()),
            _ => beside,
        };
        let mut held: Vec<_> = in_agent.extract_if(.., |held| Some(&held.public) == public.as_ref()).collect();
        match (content, public) {
            (Content::Open(key), Some(public)) => {
                held.retain(|held| held.certificate.is_some());
                held.push(Identity { public, private: Some(key), certificate: None, name });
            }
            _ if !held.is_empty() => {}
            (Content::Locked(text, _), _) => {
                self.notes.push(format!("{name} needs its passphrase"));
                self.locked.push((name, text));
            }
            (Content::LockedForSystem, _) => {
                self.notes
                    .push(format!("{name} needs its passphrase, and OpenSSH's client for its kind of encryption"));
                self.has_foreign = true;
            }
            (Content::Exposed, _) => self.notes.push(format!("{name} was ignored, since others can read it")),
            (Content::Public(_), _) => self.notes.push(format!("no agent has the key for {name}")),
            _ => {
                self.notes.push(format!("{name} is not a key that the built-in client can use"));
                self.has_foreign = true;
            }
        }
        self.usable.extend(held);
    }
}

impl Identity {
    fn of_agent(identity: AgentIdentity) -> Self {
        let public = identity.public_key().key_data().clone();
        let certificate = match identity {
            AgentIdentity::Certificate { certificate, .. } => Some(certificate),
            AgentIdentity::PublicKey { .. } => None,
        };
        Self { name: format!("the agent's {} key", public.algorithm()), public, private: None, certificate }
    }
}

impl Content {
    fn of_file(text: &str, status: &Metadata) -> Self {
        let is_exposed = status.uid() == nix::unistd::getuid().as_raw() && status.mode() & 0o077 != 0;
        match Self::of(text) {
            Self::Open(_) | Self::Locked(..) | Self::LockedForSystem if is_exposed => Self::Exposed,
            content => content,
        }
    }

    fn of(text: &str) -> Self {
        let is_on_token = |key: &PrivateKey| key.algorithm().as_str().starts_with("sk-");
        match PrivateKey::from_openssh(text) {
            Ok(key) if is_on_token(&key) => Self::Foreign,
            Ok(key) if key.cipher().as_str() == "3des-cbc" => Self::LockedForSystem,
            Ok(key) if key.is_encrypted() => Self::Locked(text.into(), Some(key.public_key().key_data().clone())),
            Ok(key) => Self::Open(key.into()),
            Err(_) if text.contains("ENCRYPTED") && is_known_encryption(text) => Self::Locked(text.into(), None),
            Err(_) if text.contains("ENCRYPTED") => Self::LockedForSystem,
            Err(_) => match (decode_secret_key(text, None), PublicKey::from_openssh(text.trim())) {
                (Ok(key), _) => Self::Open(key.into()),
                (_, Ok(public)) => Self::Public(public.key_data().clone()),
                _ => Self::Foreign,
            },
        }
    }
}

/// Whether russh can open this PEM key. For any other, it answers the right passphrase as it does a wrong one.
fn is_known_encryption(pem: &str) -> bool {
    /// The object identifiers that PKCS #8 has for HMAC with SHA-256 and for the family of AES.
    const USUAL: [&[u8]; 2] =
        [b"\x06\x08\x2a\x86\x48\x86\xf7\x0d\x02\x09", b"\x06\x09\x60\x86\x48\x01\x65\x03\x04\x01"];
    let Some((_, body)) = pem.split_once("-----BEGIN ENCRYPTED PRIVATE KEY-----") else {
        return pem.contains("BEGIN RSA PRIVATE KEY") && pem.contains("DEK-Info: AES-128-CBC,");
    };
    let encoded: String = body.split_whitespace().take_while(|line| !line.starts_with('-')).collect();
    let der = BASE64_STANDARD.decode(encoded).unwrap_or_default();
    USUAL.iter().all(|id| der.windows(id.len()).any(|found| found == *id))
}

fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Opens keys with the login's passphrase, or else with the user's, once for the run. True if any is open now.
pub async fn unlock(route: &Route, locked: &[(String, String)], may_ask: bool) -> bool {
    let mut any = false;
    for (name, text) in locked {
        let terminal = questions::hold_terminal(route).await;
        let known = route.cache.unlocked_keys.lock().get(text).cloned();
        let mut key = known.clone().flatten();
        if key.is_none()
            && let Some(passphrase) = &route.login.passphrase
        {
            key = decrypt(text, passphrase.reveal()).await;
        }
        let asks = may_ask && known.is_none() && questions::can_ask(route);
        for _ in 0..3 {
            if key.is_some() || !asks {
                break;
            }
            let answer = terminal.ask(format!("Passphrase for the key {name}: "), true).await;
            let Some(passphrase) = answer.filter(|answer| !answer.is_empty()) else { break };
            key = decrypt(text, &passphrase).await;
        }
        any |= key.is_some();
        if key.is_some() || asks {
            route.cache.unlocked_keys.lock().insert(text.clone(), key);
        }
    }
    any
}

async fn decrypt(text: &str, passphrase: &str) -> Option<Arc<PrivateKey>> {
    let (text, passphrase) = (text.to_owned(), passphrase.to_owned());
    let key = tokio::task::spawn_blocking(move || decode_secret_key(&text, Some(&passphrase))).await;
    key.ok()?.ok().map(Arc::new)
}
