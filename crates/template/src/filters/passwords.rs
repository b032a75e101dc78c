//! Password hashes in the format of crypt(3), and the vault filters.

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose};
use fleetplay_value::{Error, Result, Value, vault};
use md5::{Digest, Md5};

use super::random::Random;
use super::{Arguments, Table, strings};

pub const FILTERS: Table =
    &[("password_hash", |input, args| password_hash(input, args, false)), ("vault", encrypt), ("unvault", decrypt)];

pub const WITH_SALT_AS_SEED: Table = &[("password_hash", |input, args| password_hash(input, args, true))];

const DIGITS: &str = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const BCRYPT_DIGITS: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::BCRYPT, general_purpose::NO_PAD.with_decode_allow_trailing_bits(true));
/// Passlib's limit: the work grows with the square of the length.
const LONGEST_PASSWORD: usize = 4096;
/// Either is about a minute's work, during which nothing could interrupt it.
const MOST_ROUNDS: u32 = 100_000_000;
const MOST_BCRYPT_COST: u32 = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    Md5,
    ApacheMd5,
    Sha256,
    Sha512,
    Bcrypt,
}

impl Scheme {
    /// By Passlib's name for it.
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "md5_crypt" => Self::Md5,
            "apr_md5_crypt" => Self::ApacheMd5,
            "sha256_crypt" => Self::Sha256,
            "sha512_crypt" => Self::Sha512,
            "bcrypt" => Self::Bcrypt,
            _ => {
                return Err(Error::new(format!("{name} is not in the list of supported passlib algorithms"))
                    .with_hint("use sha512_crypt, sha256_crypt, bcrypt, md5_crypt or apr_md5_crypt"));
            }
        })
    }

    fn salt_size(self) -> usize {
        match self {
            Self::Md5 | Self::ApacheMd5 => 8,
            Self::Sha256 | Self::Sha512 => 16,
            Self::Bcrypt => 22,
        }
    }

    pub fn random_salt(self) -> String {
        Random::Unpredictable.text(DIGITS, self.salt_size())
    }

    /// The salt that crypt_gensalt(3) makes when it is given this text for its random bytes.
    pub fn salt_from(self, seed: &str) -> Result<String> {
        self.check_salt(seed)?;
        let (bytes, too_short) = (seed.as_bytes(), |least| Error::new(format!("the salt needs {least} characters")));
        match self {
            Self::ApacheMd5 => Ok(seed.into()),
            Self::Bcrypt if seed.len() < self.salt_size() => Err(too_short(self.salt_size())),
            Self::Bcrypt => Ok(BCRYPT_DIGITS.encode(&bytes[..16])),
            _ if seed.len() < 3 => Err(too_short(3)),
            // Whole groups of three count, each from its last byte, and only if another byte follows them.
            _ => {
                let groups = ((seed.len() - 1) / 3).min(self.salt_size() / 4);
                Ok(encoded(bytes, (0..groups).flat_map(|group| [2, 1, 0].map(|at| group * 3 + at))))
            }
        }
    }

    fn check_salt(self, salt: &str) -> Result<()> {
        if salt.len() > self.salt_size() || !salt.chars().all(|letter| DIGITS.contains(letter)) {
            return Err(Error::new(format!(
                "the salt can have at most {} letters, digits, `.` and `/`",
                self.salt_size()
            )));
        }
        Ok(())
    }

    pub fn hash(self, password: &str, salt: &str, rounds: Option<i64>, ident: Option<&str>) -> Result<String> {
        let password = &*strings::to_bytes(password);
        if password.contains(&0) || password.len() > LONGEST_PASSWORD {
            return Err(Error::new(format!("a password can have no NUL, and at most {LONGEST_PASSWORD} bytes")));
        }
        self.check_salt(salt)?;
        let rounds = |least, usual, most| match rounds.map_or(Ok(usual), u32::try_from) {
            Ok(rounds) if (least..=most).contains(&rounds) => Ok(rounds),
            _ => Err(Error::new(format!("Could not hash the secret: rounds must be from {least} to {most}"))),
        };
        match self {
            Self::Md5 => Ok(md5_crypt(password, salt, "$1$")),
            Self::ApacheMd5 => Ok(md5_crypt(password, salt, "$apr1$")),
            Self::Sha256 => sha_crypt(password, salt, rounds(1000, 535_000, MOST_ROUNDS)?, 5),
            Self::Sha512 => sha_crypt(password, salt, rounds(1000, 656_000, MOST_ROUNDS)?, 6),
            Self::Bcrypt => blowfish(password, salt, rounds(4, 12, MOST_BCRYPT_COST)?, ident.unwrap_or("2b")),
        }
    }
}

fn password_hash(input: &Value, args: &Arguments, salt_is_seed: bool) -> Result<Value> {
    let [kind, salt, salt_size, rounds, ident] = args.bind(["hashtype", "salt", "salt_size", "rounds", "ident"])?;
    let scheme = match kind.str_or("sha512")? {
        "md5" => Scheme::Md5,
        "sha256" => Scheme::Sha256,
        "sha512" => Scheme::Sha512,
        "blowfish" => Scheme::Bcrypt,
        name => Scheme::named(name)?,
    };
    let salt = match (
        salt.value().filter(|salt| salt.is_truthy()),
        salt_size.int_or(0).map_err(|_| Error::new("salt_size must be an integer"))?,
    ) {
        (Some(seed), _) if salt_is_seed => scheme.salt_from(&seed.to_string())?,
        (Some(salt), _) => salt.to_string(),
        (None, 0) => scheme.random_salt(),
        (None, size) => Random::Unpredictable.text(DIGITS, size.clamp(0, 64) as usize),
    };
    let ident = ident.str()?.filter(|ident| !ident.is_empty());
    let rounds = rounds.spelled_int().map_err(|error| error.during("Could not hash the secret"))?;
    scheme.hash(strings::required(input)?, &salt, rounds.filter(|rounds| *rounds != 0), ident).map(Value::from)
}

/// Writes the bytes of a digest, taken in the scheme's own `order`, as crypt's little-endian base 64.
fn encoded(digest: &[u8], order: impl IntoIterator<Item = usize>) -> String {
    let bytes: Vec<u8> = order.into_iter().map(|at| digest[at]).collect();
    let digits = bytes.chunks(3).flat_map(|group| {
        let number = group.iter().fold(0, |number, byte| number << 8 | usize::from(*byte));
        (0..=group.len()).map(move |place| char::from(DIGITS.as_bytes()[number >> (6 * place) & 63]))
    });
    digits.collect()
}

fn sha_crypt(password: &[u8], salt: &str, rounds: u32, id: u8) -> Result<String> {
    const UNSTATED_ROUNDS: u32 = 5000;
    let params = sha_crypt::Params::new(rounds).map_err(|error| Error::new(error.to_string()))?;
    let digest = if id == 5 {
        let order = (0..10).flat_map(|group| [0, 10, 20].map(|step| (group * 21 + step) % 30));
        encoded(&sha_crypt::sha256_crypt(password, salt.as_bytes(), params), order.chain([31, 30]))
    } else {
        let order = (0..21).flat_map(|group| [0, 21, 42].map(|step| (group * 22 + step) % 63));
        encoded(&sha_crypt::sha512_crypt(password, salt.as_bytes(), params), order.chain([63]))
    };
    let rounds = if rounds == UNSTATED_ROUNDS { String::new() } else { format!("rounds={rounds}$") };
    Ok(format!("${id}${rounds}{salt}${digest}"))
}

fn md5_crypt(password: &[u8], salt: &str, prefix: &str) -> String {
    let mixed = Md5::digest([password, salt.as_bytes(), password].concat());
    let mut start = [password, prefix.as_bytes(), salt.as_bytes()].concat();
    start.extend(mixed.iter().cycle().take(password.len()));
    let length_bits = (0..usize::BITS - password.len().leading_zeros()).map(|bit| password.len() >> bit & 1);
    start.extend(length_bits.map(|bit| if bit == 1 { 0 } else { password[0] }));
    let digest = (0..1000).fold(Md5::digest(start), |digest, round| {
        let (first, last) = if round % 2 == 1 { (password, &digest[..]) } else { (&digest[..], password) };
        let unless_multiple = |of: u32, part| if round % of == 0 { &[][..] } else { part };
        Md5::digest([first, unless_multiple(3, salt.as_bytes()), unless_multiple(7, password), last].concat())
    });
    format!("{prefix}{salt}${}", encoded(&digest, [0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 4, 10, 5, 11]))
}

fn blowfish(password: &[u8], salt: &str, cost: u32, ident: &str) -> Result<String> {
    const LONGEST_KEY: usize = 72;
    let salt = BCRYPT_DIGITS.decode(salt).ok().and_then(|salt| <[u8; 16]>::try_from(salt).ok());
    let salt = salt.ok_or_else(|| Error::new("the salt of bcrypt must have exactly 22 characters"))?;
    let mut key = match ident {
        "2" if !password.is_empty() => password.to_vec(),
        "2" | "2a" | "2b" | "2y" => [password, &[0]].concat(),
        _ => return Err(Error::new(format!("invalid ident `{ident}`")).with_hint("use 2, 2a, 2b or 2y")),
    };
    key.truncate(LONGEST_KEY);
    let digest = bcrypt::bcrypt(cost, salt, &key);
    Ok(format!("${ident}${cost:02}${}{}", BCRYPT_DIGITS.encode(salt), BCRYPT_DIGITS.encode(&digest[..23])))
}

fn encrypt(input: &Value, args: &Arguments) -> Result<Value> {
    let [secret, salt, id, wrap] = args.bind(["secret", "salt", "vault_id", "wrap_object"])?;
    let (plain, secret) = (strings::required(input)?, secret.required_str()?);
    let salt = salt.value().map(Value::to_string);
    if salt.as_deref() == Some("") {
        return Err(Error::new("Empty or invalid salt"));
    }
    let id = Some(id.str_or("filter_default")?);
    let ciphertext =
        vault::encrypt(&strings::to_bytes(plain), secret.as_bytes(), id, salt.as_deref().map(str::as_bytes));
    Ok(if wrap.truth_or(false) { Value::Vaulted(ciphertext.into()) } else { ciphertext.into() })
}

fn decrypt(input: &Value, args: &Arguments) -> Result<Value> {
    let [secret, _] = args.bind(["secret", "vault_id"])?;
    let secret = secret.required_str()?;
    let text = if let Value::Vaulted(ciphertext) = input { ciphertext } else { strings::required(input)? };
    if !vault::is_encrypted(text.as_bytes()) {
        return Ok(text.into());
    }
    Ok(strings::from_bytes(&vault::decrypt(text.as_bytes(), secret.as_bytes())?).into())
}
