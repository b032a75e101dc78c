//! Which algorithms are offered, cheapest first, within what ssh_config allows.

use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Algorithm, HashAlg};
use russh::{Preferred, cipher, kex, mac};

use super::pattern;
use super::route::Route;
use super::trust::Trust;

/// A group exchange takes a second of CPU, so every curve comes before it.
const KEY_EXCHANGES: &str = "curve25519-sha256,curve25519-sha256@libssh.org,mlkem768x25519-sha256,\
    ecdh-sha2-nistp256,ecdh-sha2-nistp384,ecdh-sha2-nistp521,diffie-hellman-group14-sha256,\
    diffie-hellman-group16-sha512,diffie-hellman-group-exchange-sha256,diffie-hellman-group18-sha512";
const CIPHERS: &str =
    "aes128-gcm@openssh.com,aes256-gcm@openssh.com,chacha20-poly1305@openssh.com,aes128-ctr,aes192-ctr,aes256-ctr";
const MACS: &str = "hmac-sha2-256-etm@openssh.com,hmac-sha2-512-etm@openssh.com,hmac-sha2-256,hmac-sha2-512,\
    hmac-sha1-etm@openssh.com,hmac-sha1";
const SIGNATURES: &str = "ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521,\
    sk-ssh-ed25519@openssh.com,sk-ecdsa-sha2-nistp256@openssh.com,rsa-sha2-512,rsa-sha2-256";

pub fn preferred(route: &Route, trust: &Trust) -> Preferred {
    let mut exchanges = known::<kex::Name>(&allowed(route, "kexalgorithms", KEY_EXCHANGES));
    exchanges.extend([kex::EXTENSION_SUPPORT_AS_CLIENT, kex::EXTENSION_OPENSSH_STRICT_KEX_AS_CLIENT]);
    let names = signatures(route, "hostkeyalgorithms");
    let mut keys: Vec<_> = names.iter().filter_map(|name| Algorithm::new(name).ok()).filter(is_host_key).collect();
    keys.sort_by_key(|algorithm| !trust.knows_kind(algorithm));
    let certified = names.iter().filter_map(|name| Algorithm::new_certificate(name).ok()).filter(is_host_key);
    Preferred {
        kex: exchanges.into(),
        key: keys.into(),
        host_key_certificates: if trust.has_authority() { certified.collect() } else { Default::default() },
        cipher: known::<cipher::Name>(&allowed(route, "ciphers", CIPHERS)).into(),
        mac: known::<mac::Name>(&allowed(route, "macs", MACS)).into(),
        ..Preferred::DEFAULT
    }
}

fn is_host_key(algorithm: &Algorithm) -> bool {
    matches!(algorithm, Algorithm::Ed25519 | Algorithm::Ecdsa { .. } | Algorithm::Rsa { .. })
}

pub fn may_log_in_with(route: &Route, algorithm: &Algorithm, certified: bool) -> bool {
    let name = if certified { algorithm.to_certificate_type() } else { algorithm.to_string() };
    route.options.get("pubkeyacceptedalgorithms").is_none()
        || signatures(route, "pubkeyacceptedalgorithms").contains(&name)
}

pub fn may_sign_certificates(route: &Route, algorithm: &Algorithm) -> bool {
    allowed(route, "casignaturealgorithms", SIGNATURES).contains(&algorithm.to_string())
}

pub fn is_long_enough(route: &Route, key: &KeyData) -> bool {
    let required = route.options.get("requiredrsasize").and_then(|bits| bits.parse().ok()).unwrap_or(1024);
    key.rsa().is_none_or(|key| key.key_size() >= required)
}

/// The hash to sign with, and the one to try when all else has failed. `None` is SHA-1.
///
/// A server that announces none most likely knows only SHA-1. Some announce those that they refuse.
pub fn rsa_hashes(route: &Route, announced: Option<Option<HashAlg>>, certified: bool) -> Vec<Option<HashAlg>> {
    let mut hashes = match announced {
        Some(Some(HashAlg::Sha512)) => vec![Some(HashAlg::Sha512), Some(HashAlg::Sha256), None],
        Some(Some(hash)) => vec![Some(hash), None],
        Some(None) => vec![None],
        None => vec![None, Some(HashAlg::Sha256)],
    };
    hashes.retain(|&hash| may_log_in_with(route, &Algorithm::Rsa { hash }, certified));
    hashes.dedup_by_key(|hash| hash.is_some());
    hashes
}

/// With certificates, and with ssh-rsa last, for servers that have nothing else.
fn signatures(route: &Route, keyword: &str) -> Vec<String> {
    static DEFAULTS: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let certified = SIGNATURES.split(',').map(|name| name.trim_end_matches("@openssh.com"));
        certified.fold(format!("{SIGNATURES},ssh-rsa"), |list, name| format!("{list},{name}-cert-v01@openssh.com"))
    });
    allowed(route, keyword, &DEFAULTS)
}

/// A stated list replaces the defaults, or with `+`, `^` or `-` adds to their end or start or takes from them.
fn allowed(route: &Route, keyword: &str, defaults: &str) -> Vec<String> {
    let stated = route.options.get(keyword).unwrap_or(defaults);
    let list = match stated.split_at_checked(1) {
        Some(("+", more)) => format!("{defaults},{more}"),
        Some(("^", more)) => format!("{more},{defaults}"),
        Some(("-", unwanted)) => {
            let kept = defaults.split(',').filter(|name| !pattern::list_matches(unwanted.split(','), name));
            return kept.map(String::from).collect();
        }
        _ => stated.into(),
    };
    let mut names = Vec::new();
    for word in list.split(',') {
        if word.contains(['*', '?']) {
            names.extend(defaults.split(',').filter(|name| pattern::matches(word, name)).map(String::from));
        } else {
            names.push(word.into());
        }
    }
    names
}

/// russh can also name the algorithms that protect nothing; OpenSSH cannot.
fn known<N: for<'a> TryFrom<&'a str>>(names: &[String]) -> Vec<N> {
    let protecting = names.iter().filter(|name| *name != "none" && *name != "clear");
    protecting.filter_map(|name| N::try_from(name).ok()).collect()
}
