//! Base64, digests and UUIDs of text.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig, general_purpose};
use fleetplay_value::{Error, Result, Value};
use sha2::Digest;
use uuid::Uuid;

use super::{Arguments, Table, strings};

pub const FILTERS: Table = &[
    ("b64encode", b64encode),
    ("b64decode", b64decode),
    ("hash", |input, args| digest(input, args.bind(["hashtype"])?[0].str_or("sha1")?)),
    ("checksum", |input, args| args.none().and_then(|()| digest(input, "sha1"))),
    ("sha1", |input, args| args.none().and_then(|()| digest(input, "sha1"))),
    ("md5", |input, args| args.none().and_then(|()| digest(input, "md5"))),
    ("to_uuid", to_uuid),
];

/// The namespace in which Ansible makes its UUIDs.
const NAMESPACE: &str = "361e6d51-faec-444a-9079-341386da8e2e";

#[derive(Clone, Copy)]
pub enum Encoding {
    Utf8,
    /// One byte a character, up to this one.
    Narrow(u8),
    Utf16 {
        big_endian: bool,
        marked: bool,
    },
}

impl Encoding {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().replace(['-', '_', ' '], "").as_str() {
            "utf8" => Self::Utf8,
            "ascii" | "usascii" => Self::Narrow(0x7f),
            "latin1" | "iso88591" => Self::Narrow(0xff),
            "utf16" => Self::Utf16 { big_endian: false, marked: true },
            "utf16le" => Self::Utf16 { big_endian: false, marked: false },
            "utf16be" => Self::Utf16 { big_endian: true, marked: false },
            _ => {
                return Err(Error::new(format!("the encoding `{name}` is not supported"))
                    .with_hint("use utf-8, utf-16, utf-16-le, utf-16-be, latin-1 or ascii"));
            }
        })
    }

    fn encode(self, text: &str) -> Result<Vec<u8>> {
        match self {
            Self::Utf8 => Ok(strings::to_bytes(text).into_owned()),
            Self::Narrow(last) => {
                let narrow = |letter| u8::try_from(letter).ok().filter(|byte| *byte <= last);
                text.chars()
                    .map(narrow)
                    .collect::<Option<_>>()
                    .ok_or_else(|| Error::new("the encoding lacks a character of the text"))
            }
            Self::Utf16 { big_endian, marked } => {
                let units = marked.then_some(0xfeff).into_iter().chain(text.encode_utf16());
                Ok(units.flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect())
            }
        }
    }

    pub fn decode(self, data: &[u8]) -> Result<String> {
        let (data, big_endian) = match (self, data) {
            (Self::Narrow(0xff), _) => return Ok(data.iter().copied().map(char::from).collect()),
            (Self::Utf8 | Self::Narrow(_), _) => return Ok(strings::from_bytes(data)),
            (Self::Utf16 { marked: true, .. }, [0xff, 0xfe, rest @ ..]) => (rest, false),
            (Self::Utf16 { marked: true, .. }, [0xfe, 0xff, rest @ ..]) => (rest, true),
            (Self::Utf16 { big_endian, .. }, _) => (data, big_endian),
        };
        let (pairs, odd) = data.as_chunks();
        let units = pairs.iter().copied().map(if big_endian { u16::from_be_bytes } else { u16::from_le_bytes });
        match char::decode_utf16(units).collect::<Result<String, _>>() {
            Ok(text) if odd.is_empty() => Ok(text),
            _ => Err(Error::new("the data is not valid UTF-16")),
        }
    }
}

fn b64encode(input: &Value, args: &Arguments) -> Result<Value> {
    let [encoding, url_safe] = args.bind(["encoding", "urlsafe"])?;
    let data = Encoding::named(encoding.str_or("utf-8")?)?.encode(&strings::of(input))?;
    Ok(if url_safe.truth_or(false) { general_purpose::URL_SAFE } else { general_purpose::STANDARD }.encode(data).into())
}

fn b64decode(input: &Value, args: &Arguments) -> Result<Value> {
    const UNPADDED: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::RequireNone),
    );
    let [encoding, url_safe] = args.bind(["encoding", "urlsafe"])?;
    // Python passes over foreign characters and early padding, and stops after the first group that padding completes.
    let (mut digits, mut padding) = (Vec::new(), 0);
    for byte in strings::of(input).bytes() {
        let digit = match byte {
            b'=' if digits.len() % 4 >= 2 => {
                padding += 1;
                if (digits.len() + padding) % 4 == 0 {
                    break;
                }
                continue;
            }
            b'-' if url_safe.truth_or(false) => b'+',
            b'_' if url_safe.truth_or(false) => b'/',
            _ if byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/' => byte,
            _ => continue,
        };
        digits.push(digit);
        padding = 0;
    }
    let data = if (digits.len() + padding) % 4 == 0 { UNPADDED.decode(&digits).ok() } else { None };
    let data = data.ok_or_else(|| Error::new("Incorrect padding: the text is not whole base64"))?;
    Encoding::named(encoding.str_or("utf-8")?)?.decode(&data).map(Value::from)
}

fn digest(input: &Value, algorithm: &str) -> Result<Value> {
    fn of<D: Digest>(data: &[u8]) -> String {
        hex::encode(D::digest(data))
    }
    let function = match algorithm.to_lowercase().replace("sha3-", "sha3_").replace('-', "").as_str() {
        "md5" => of::<md5::Md5>,
        "sha1" => of::<sha1::Sha1>,
        "sha224" => of::<sha2::Sha224>,
        "sha256" => of::<sha2::Sha256>,
        "sha384" => of::<sha2::Sha384>,
        "sha512" => of::<sha2::Sha512>,
        "sha512_224" => of::<sha2::Sha512_224>,
        "sha512_256" => of::<sha2::Sha512_256>,
        "sha3_224" => of::<sha3::Sha3_224>,
        "sha3_256" => of::<sha3::Sha3_256>,
        "sha3_384" => of::<sha3::Sha3_384>,
        "sha3_512" => of::<sha3::Sha3_512>,
        "blake2b" => of::<blake2::Blake2b512>,
        "blake2s" => of::<blake2::Blake2s256>,
        _ => {
            return Err(Error::new(format!("unsupported hash type {algorithm}"))
                .with_hint("use md5, sha1, sha224 to sha512, sha3_224 to sha3_512, blake2b or blake2s"));
        }
    };
    Ok(function(&strings::to_bytes(&strings::of(input))).into())
}

fn to_uuid(input: &Value, args: &Arguments) -> Result<Value> {
    let [namespace] = args.bind(["namespace"])?;
    let namespace = namespace.given().map_or(NAMESPACE.into(), strings::of);
    let namespace =
        Uuid::parse_str(&namespace).map_err(|_| Error::new(format!("Invalid value '{namespace}' for 'namespace'")))?;
    Ok(Uuid::new_v5(&namespace, strings::of(input).as_bytes()).to_string().into())
}
