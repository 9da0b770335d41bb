//! From a secret to the keys of the features, and from a token to the positions of its bits.

use base64::prelude::{BASE64_STANDARD, Engine};
use blake2::Blake2bMac512;
use blake2::digest::Mac;
use hkdf::Hkdf;
use hmac::Hmac;
use linkage_engine::error::{Error, Result, invalid};
use serde::Deserialize;
use sha2::{Sha256, Sha512};

use crate::secret::{Secret, keyed};

/// No hash here takes a longer key.
const MAX_KEY_BYTES: usize = 64;

#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum Kdf {
    #[serde(rename = "HKDF", rename_all = "camelCase")]
    Hkdf { hash: Option<KdfHash>, salt: Option<String>, info: Option<String>, key_size: Option<usize> },
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum KdfHash {
    Sha256,
    Sha512,
}

/// Each feature has two, whether it uses them or not.
pub type Keys = [Vec<u8>; 2];

impl Kdf {
    pub fn keys(&self, secret: &Secret, features: usize) -> Result<Vec<Keys>> {
        let Self::Hkdf { hash, salt, info, key_size } = self;
        let decoded = |text: &Option<String>| {
            let bytes = BASE64_STANDARD.decode(text.as_deref().unwrap_or_default());
            bytes.map_err(|_| Error::Invalid("the salt and the info of its kdf must be base64".to_owned()))
        };
        let (salt, info, len) = (decoded(salt)?, decoded(info)?, key_size.unwrap_or(MAX_KEY_BYTES));
        if !(1..=MAX_KEY_BYTES).contains(&len) {
            invalid!("its keySize must be from 1 to {MAX_KEY_BYTES}");
        }
        let mut bytes = vec![0; 2 * len * features];
        let derived = match hash {
            Some(KdfHash::Sha512) => Hkdf::<Sha512>::new(Some(&salt), secret.bytes()).expand(&info, &mut bytes),
            Some(KdfHash::Sha256) | None => Hkdf::<Sha256>::new(Some(&salt), secret.bytes()).expand(&info, &mut bytes),
        };
        if derived.is_err() {
            invalid!("its kdf cannot give keys of {len} bytes for {features} features");
        }
        Ok(bytes.chunks(2 * len).map(|both| [both[..len].to_vec(), both[len..].to_vec()]).collect())
    }
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(tag = "type", deny_unknown_fields)]
pub enum Hash {
    #[default]
    #[serde(rename = "blakeHash")]
    Blake,
    #[serde(rename = "doubleHash")]
    Double {
        #[serde(default)]
        prevent_singularity: bool,
    },
}

impl Hash {
    /// Returns at least `count` positions among so many bits. Asking for more keeps the first ones.
    pub fn positions(self, token: &str, [first, second]: &Keys, count: usize, bits: usize) -> Vec<u32> {
        let token = token.as_bytes();
        match self {
            Self::Blake => {
                let mut positions = Vec::new();
                for round in 0..count.div_ceil(32) {
                    let mac = Blake2bMac512::new_with_salt_and_personal(first, round.to_string().as_bytes(), &[]);
                    let hash = mac.expect("the key's length is checked").chain_update(token).finalize().into_bytes();
                    positions
                        .extend(hash.as_chunks().0.iter().map(|&two| u32::from(u16::from_le_bytes(two)) % bits as u32));
                }
                positions
            }
            Self::Double { prevent_singularity } => {
                let reduced =
                    |hash: Vec<u8>| hash.into_iter().fold(0, |rest, byte| (rest << 8 | usize::from(byte)) % bits);
                let step_of =
                    |suffix: &str| reduced(keyed::<Hmac<md5::Md5>>(second, &[token, suffix.as_bytes()].concat()));
                let (start, mut step) = (reduced(keyed::<Hmac<sha1::Sha1>>(first, token)), step_of(""));
                if prevent_singularity && step == 0 {
                    step = ('\0'..).map(|suffix| step_of(&suffix.to_string())).find(|&step| step != 0).unwrap_or(0);
                }
                (0..count).map(|place| ((start + place * step) % bits) as u32).collect()
            }
        }
    }
}
