//! Whether a server is the host that it claims to be. russh's own check knows no markers and no patterns.

use std::path::PathBuf;

use fleetplay_value::Error;
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKeyOrCertificate};

use super::known_hosts::{self, KnownKey, Marker};
use super::route::Route;
use super::with_files;
use super::{algorithms, pattern, questions};
use crate::link::Unreachable;

/// What is known of one host's keys.
pub struct Trust {
    /// For certificates.
    host: String,
    /// For known_hosts.
    name: String,
    entries: Vec<KnownKey>,
    /// A key that is listed without a port counts for every port.
    portless: Vec<KnownKey>,
    own_file: Option<PathBuf>,
}

pub enum Verdict {
    Trusted,
    /// The key has changed, but the user has turned checking off. Such a host gets no password and no agent.
    Tolerated,
    Ask(KeyData),
    Refused(Unreachable),
}

#[derive(PartialEq)]
enum Checking {
    Strict,
    Ask,
    AcceptNew,
    Off,
}

impl Trust {
    pub fn load(route: &Route) -> Self {
        let alias = route.options.get("hostkeyalias").map(str::to_ascii_lowercase);
        let has_port = alias.is_none() && route.port != 22;
        let host = alias.unwrap_or_else(|| route.hostname.clone());
        let name = if has_port { format!("[{host}]:{}", route.port) } else { host.clone() };
        let mut files = route.paths("userknownhostsfile", &["~/.ssh/known_hosts", "~/.ssh/known_hosts2"]);
        let own_file = files.first().cloned();
        files.extend(route.paths("globalknownhostsfile", &["/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"]));
        let portless = if has_port { known_hosts::entries(&files, &host, &route.cache) } else { Vec::new() };
        Self { entries: known_hosts::entries(&files, &name, &route.cache), portless, host, name, own_file }
    }

    /// A server must be asked for a kind of key that is on file, or it would seem to have changed.
    pub fn knows_kind(&self, algorithm: &Algorithm) -> bool {
        let is_same = |known: Algorithm| known == *algorithm || (known.is_rsa() && algorithm.clone().is_rsa());
        let listed = if self.entries.is_empty() { &self.portless } else { &self.entries };
        listed.iter().any(|entry| entry.marker == Marker::Plain && is_same(entry.key.algorithm()))
    }

    pub fn has_authority(&self) -> bool {
        self.everything().any(|entry| entry.marker == Marker::Authority)
    }

    pub fn judge(&self, route: &Route, shown: &PublicKeyOrCertificate) -> Verdict {
        let (key, certificate) = match shown {
            PublicKeyOrCertificate::PublicKey { key, .. } => (key.key_data(), None),
            PublicKeyOrCertificate::Certificate(certificate) => (certificate.public_key(), Some(certificate)),
        };
        let refuse = |why: String| Unreachable::new(format!("Host key verification failed for {route}: {why}"));
        let signer = certificate.map(Certificate::signature_key);
        if let Some(entry) = self.find(Marker::Revoked, key).or_else(|| self.find(Marker::Revoked, signer?)) {
            return Verdict::Refused(refuse(format!("its key is revoked in {}:{}", entry.file.display(), entry.line)));
        }
        if !algorithms::is_long_enough(route, key) {
            return Verdict::Refused(refuse("its RSA key is shorter than RequiredRSASize".into()));
        }
        let is_exempt = route.options.flag("nohostauthenticationforlocalhost") == Some(true)
            && (route.hostname == "localhost"
                || route.hostname.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback()));
        let is_listed = |entry: &KnownKey| entry.marker == Marker::Plain && entry.key == *key;
        if is_exempt || self.entries.iter().any(is_listed) || certificate.is_some_and(|it| self.vouches_for(route, it))
        {
            return Verdict::Trusted;
        }
        let checking = checking(route);
        if let Some(KnownKey { file, line, .. }) = self.entries.iter().find(|entry| entry.marker == Marker::Plain) {
            let why = format!("its key has changed: {} is not the one in {}:{line}", describe(key), file.display());
            if checking == Checking::Off {
                route.context.warn(Error::new(format!("{route}: {why}; going on, since host key checking is off")));
                return Verdict::Tolerated;
            }
            let remove = format!("ssh-keygen -f {} -R '{}'", file.display(), self.name);
            let hint = format!("somebody may be in between. If the host was rebuilt, forget the old key: {remove}");
            return Verdict::Refused(refuse(why).with_hint(hint));
        }
        match checking {
            _ if self.portless.iter().any(is_listed) => Verdict::Trusted,
            Checking::AcceptNew | Checking::Off => {
                self.remember(route, key);
                Verdict::Trusted
            }
            Checking::Ask if questions::can_ask(route) => Verdict::Ask(key.clone()),
            Checking::Ask | Checking::Strict => Verdict::Refused(unknown(route, key)),
        }
    }

    fn everything(&self) -> impl Iterator<Item = &KnownKey> {
        self.entries.iter().chain(&self.portless)
    }

    fn find(&self, marker: Marker, key: &KeyData) -> Option<&KnownKey> {
        self.everything().find(|entry| entry.marker == marker && entry.key == *key)
    }

    fn vouches_for(&self, route: &Route, certificate: &Certificate) -> bool {
        let (signer, names) = (certificate.signature_key(), certificate.valid_principals());
        let now = u64::try_from(jiff::Timestamp::now().as_second()).unwrap_or(0);
        self.find(Marker::Authority, signer).is_some()
            && algorithms::may_sign_certificates(route, &certificate.signature().algorithm())
            && certificate.validate_at(now, [&signer.fingerprint(HashAlg::Sha256)]).is_ok()
            && certificate.cert_type().is_host()
            && certificate.critical_options().is_empty()
            && (names.is_empty() || names.iter().any(|name| pattern::matches(name, &self.host)))
    }

    fn remember(&self, route: &Route, key: &KeyData) {
        let Some(file) = &self.own_file else { return };
        let is_hashed = route.options.flag("hashknownhosts") == Some(true);
        if let Err(error) = with_files(|| known_hosts::add(file, &self.name, key, is_hashed)) {
            route.context.warn(Error::new(format!("cannot add host keys to {}: {error}", file.display())));
        }
    }
}

/// Asks the user about a new host, unless that was done while this one waited for its turn.
pub async fn confirm(route: &Route, key: &KeyData) -> Result<(), Unreachable> {
    let terminal = questions::hold_terminal(route).await;
    let trust = with_files(|| Trust::load(route));
    if trust.find(Marker::Plain, key).is_some() {
        return Ok(());
    }
    let mut question =
        format!("{route} is a new host. Its key is {}.\nTrust it (yes/no/[fingerprint])? ", describe(key));
    loop {
        match terminal.ask(question, false).await.as_deref().map(str::trim) {
            Some(yes) if yes.eq_ignore_ascii_case("yes") || yes == key.fingerprint(HashAlg::Sha256).to_string() => {
                break;
            }
            Some(no) if no.eq_ignore_ascii_case("no") || no.is_empty() => return Err(unknown(route, key)),
            Some(_) => question = "Type 'yes', 'no' or the fingerprint: ".into(),
            None => return Err(unknown(route, key)),
        }
    }
    trust.remember(route, key);
    Ok(())
}

/// The verdict as a step of the login.
pub fn explain(shown: &PublicKeyOrCertificate, verdict: &Verdict) -> String {
    let (form, key) = match shown {
        PublicKeyOrCertificate::PublicKey { key, .. } => ("key", key.key_data()),
        PublicKeyOrCertificate::Certificate(certificate) => ("certificate", certificate.public_key()),
    };
    let verdict = match verdict {
        Verdict::Trusted => "trusted",
        Verdict::Tolerated => "changed, but checking is off",
        Verdict::Ask(_) => "new, so it needs your consent",
        Verdict::Refused(_) => "refused",
    };
    format!("host {form} {}: {verdict}", describe(key))
}

fn unknown(route: &Route, key: &KeyData) -> Unreachable {
    Unreachable::new(format!("Host key verification failed for {route}: its key is unknown ({})", describe(key)))
        .with_hint(
            "add it to ~/.ssh/known_hosts, for instance by logging in once, or set StrictHostKeyChecking=accept-new",
        )
}

fn describe(key: &KeyData) -> String {
    format!("{} {}", key.algorithm(), key.fingerprint(HashAlg::Sha256))
}

fn checking(route: &Route) -> Checking {
    match (route.options.flag("stricthostkeychecking"), route.options.get("stricthostkeychecking")) {
        (Some(false), _) => Checking::Off,
        (None, Some(word)) if word.eq_ignore_ascii_case("accept-new") => Checking::AcceptNew,
        (None, None | Some("ask")) => Checking::Ask,
        _ => Checking::Strict,
    }
}
