//! Ansible's vault format, and the passwords that a run was given.

mod envelope;

use crate::error::{Error, ErrorKind, Result};
use crate::value::Value;
use envelope::Envelope;

pub use envelope::{DEFAULT_ID, decrypt, encrypt, is_encrypted};

#[derive(Clone)]
pub struct Secret {
    pub id: String,
    pub password: Vec<u8>,
}

pub struct Unlocked {
    pub plain: Vec<u8>,
    pub secret: Secret,
    /// The id in the header.
    pub id: Option<String>,
}

/// Decrypts with whichever secret fits. A vault without an id has `default_id`; `must_match` tries no other id's secret.
pub fn unlock(data: &[u8], secrets: &[Secret], default_id: Option<&str>, must_match: bool) -> Result<Unlocked> {
    let envelope = Envelope::parse(data)?;
    if secrets.is_empty() {
        return Err(Error::of(ErrorKind::NoVaultPassword, "Attempting to decrypt but no vault secrets found")
            .with_hint("give --ask-vault-pass, --vault-password-file or --vault-id"));
    }
    let id = envelope.id.as_deref().or(default_id);
    let (named, mut others): (Vec<_>, Vec<_>) = secrets.iter().partition(|secret| Some(secret.id.as_str()) == id);
    if must_match {
        others.clear();
    }
    let opened = named.into_iter().chain(others).find_map(|secret| Some((envelope.open(&secret.password)?, secret)));
    let (plain, secret) = opened.ok_or_else(|| {
        let error = Error::new("Decryption failed (no vault secrets were found that could decrypt)");
        match &envelope.id {
            Some(id) => error.with_hint(format!("it was encrypted with the vault id `{id}`")),
            None => error.with_hint("check the vault password"),
        }
    })?;
    Ok(Unlocked { plain, secret: secret.clone(), id: envelope.id })
}

/// Whether the value is an inline secret, opened or not, and nothing that was computed from one.
pub fn is_inline_secret(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.ciphertext().is_some(),
        other => matches!(other, Value::Vaulted(_)),
    }
}
