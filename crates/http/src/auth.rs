//! Basic and Digest logins.

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetplay_pycompat::checksum;

use super::message::{Headers, parameter};

pub type Login = (String, String);

pub fn basic((user, password): &Login) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// The `Authorization` that answers a 401, if it asks for a kind that we know.
pub fn answer(headers: &Headers, login: &Login, method: &str, target: &str) -> Option<String> {
    let offer = |kind: &str| headers.all("www-authenticate").find(|challenge| challenge.to_lowercase().contains(kind));
    let digest = offer("digest ").and_then(|challenge| digest(challenge, login, method, target));
    digest.or_else(|| offer("basic").map(|_| basic(login)))
}

/// RFC 7616
fn digest(challenge: &str, (user, password): &Login, method: &str, target: &str) -> Option<String> {
    let field = |name| parameter(challenge, name);
    let (realm, nonce, algorithm) = (field("realm")?, field("nonce")?, field("algorithm").unwrap_or("MD5"));
    let hash = |text: String| checksum::of(&algorithm.to_lowercase().replace('-', ""), &mut text.as_bytes()).ok();
    let (secret, request) = (hash(format!("{user}:{realm}:{password}"))?, hash(format!("{method}:{target}"))?);
    let mut header =
        format!(r#"Digest username="{user}", realm="{realm}", nonce="{nonce}", uri="{target}", algorithm={algorithm}"#);
    let mut salt = nonce.to_owned();
    if field("qop").is_some() {
        let own = hex::encode(random_bytes::<8>());
        salt += &format!(":00000001:{own}:auth");
        header += &format!(r#", qop=auth, nc=00000001, cnonce="{own}""#);
    }
    header.extend(field("opaque").map(|opaque| format!(r#", opaque="{opaque}""#)));
    Some(format!(r#"{header}, response="{}""#, hash(format!("{secret}:{salt}:{request}"))?))
}

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    super::tls::provider().secure_random.fill(&mut bytes).expect("the kernel gives random bytes");
    bytes
}
