//! The vault format: a header line, then in hex the salt, an HMAC and AES-256-CTR ciphertext.

use aes::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::error::{Error, Result};

const MAGIC: &str = "$ANSIBLE_VAULT";
const ROUNDS: u32 = 10_000;
const BLOCK: usize = 16;
const LINE_WIDTH: usize = 80;

/// The id of a secret that was given none. It is not written in the header.
pub const DEFAULT_ID: &str = "default";

pub fn is_encrypted(data: &[u8]) -> bool {
    data.starts_with(MAGIC.as_bytes()) && data.is_ascii()
}

struct Keys {
    cipher: ctr::Ctr128BE<aes::Aes256>,
    signer: Hmac<Sha256>,
}

impl Keys {
    fn derive(secret: &[u8], salt: &[u8]) -> Self {
        let mut material = [0; 80];
        pbkdf2::pbkdf2_hmac::<Sha256>(secret, salt, ROUNDS, &mut material);
        Self {
            cipher: KeyIvInit::new_from_slices(&material[..32], &material[64..]).expect("the lengths are AES-256's"),
            signer: KeyInit::new_from_slice(&material[32..64]).expect("HMAC takes a key of any length"),
        }
    }
}

/// Without a salt, a random one is used.
pub fn encrypt(plain: &[u8], secret: &[u8], id: Option<&str>, salt: Option<&[u8]>) -> String {
    let random: [u8; 32] = rand::random();
    let salt = salt.unwrap_or(&random);
    let Keys { mut cipher, signer } = Keys::derive(secret, salt);
    let padding = BLOCK - plain.len() % BLOCK;
    let mut data = [plain, &vec![padding as u8; padding]].concat();
    cipher.apply_keystream(&mut data);
    let signature = signer.chain_update(&data).finalize().into_bytes();
    let body = hex::encode([salt, &signature, &data].map(hex::encode).join("\n"));

    let mut text = match id.filter(|id| !id.is_empty() && *id != DEFAULT_ID) {
        Some(id) => format!("{MAGIC};1.2;AES256;{id}\n"),
        None => format!("{MAGIC};1.1;AES256\n"),
    };
    for start in (0..body.len()).step_by(LINE_WIDTH) {
        text.extend([&body[start..body.len().min(start + LINE_WIDTH)], "\n"]);
    }
    text
}

pub fn decrypt(data: &[u8], secret: &[u8]) -> Result<Vec<u8>> {
    Envelope::parse(data)?.open(secret).ok_or_else(|| Error::new("Decryption failed: the vault password is wrong"))
}

pub struct Envelope {
    pub id: Option<String>,
    salt: Vec<u8>,
    signature: Vec<u8>,
    ciphertext: Vec<u8>,
}

impl Envelope {
    pub fn parse(data: &[u8]) -> Result<Self> {
        let damaged = |problem: &str| Error::new(format!("Vault format error: {problem}"));
        let (Ok(text), true) = (str::from_utf8(data), is_encrypted(data)) else {
            return Err(Error::new("Input is not vault encrypted data"));
        };
        let (header, body) = text.split_once(['\n', '\r']).ok_or_else(|| {
            damaged("nothing follows the header's line").with_hint("write an inline vault as a block: `!vault |`")
        })?;
        let id = match header.split(';').map(str::trim).collect::<Vec<_>>()[..] {
            [_, _, "AES256"] => None,
            [_, _, "AES256", id, ..] => Some(id.to_owned()),
            [_, _, cipher, ..] => return Err(damaged(&format!("the cipher {cipher} is not supported"))),
            _ => return Err(damaged("the header lacks a version or a cipher")),
        };
        let fields = hex::decode(body.split_ascii_whitespace().collect::<String>())
            .and_then(|body| body.split(|byte| *byte == b'\n').map(hex::decode).collect::<Result<Vec<_>, _>>());
        let Ok(Ok([salt, signature, ciphertext])) = fields.map(<[_; 3]>::try_from) else {
            return Err(damaged("the encrypted text is cut short or was changed"));
        };
        Ok(Self { id, salt, signature, ciphertext })
    }

    /// `None` if this is not the secret, or the text was tampered with: the two look the same.
    pub fn open(&self, secret: &[u8]) -> Option<Vec<u8>> {
        let Keys { mut cipher, signer } = Keys::derive(secret, &self.salt);
        signer.chain_update(&self.ciphertext).verify_slice(&self.signature).ok()?;
        let mut data = self.ciphertext.clone();
        cipher.apply_keystream(&mut data);
        data.truncate(data.len().checked_sub(usize::from(*data.last()?))?);
        Some(data)
    }
}
