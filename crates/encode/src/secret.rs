//! A secret, which SQL knows only by its name.

use std::env;
use std::fs::File;
use std::io::Read;

use hmac::{Hmac, KeyInit, Mac};
use linkage_engine::error::{Error, Result, invalid};
use sha2::Sha256;

pub const MIN_SECRET_BYTES: usize = 16;
const MAX_FILE_BYTES: u64 = 1 << 16;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// It has neither `Debug` nor `Display`, so that no message can hold it.
pub struct Secret(Vec<u8>);

impl Secret {
    /// Reads the secret of this name from the environment, or from the file that the environment names.
    pub fn named(name: &str) -> Result<Self> {
        let variable = format!("LINKAGE_SECRET_{}", name.to_ascii_uppercase());
        // A name that ends in _file would make the path of another secret's file pass for a secret.
        if name.is_empty()
            || variable.ends_with("_FILE")
            || !name.bytes().all(|own| own.is_ascii_alphanumeric() || own == b'_')
        {
            invalid!(
                "a secret is given by its name, which has letters, digits and _, and does not end in _file. \
                 The secret itself goes into the environment, as LINKAGE_SECRET_ and that name"
            );
        }
        let of_file = format!("{variable}_FILE");
        let bytes = match (env::var_os(&variable), env::var_os(&of_file)) {
            (Some(secret), None) => secret.into_encoded_bytes(),
            // The path is not repeated, since the secret itself may have been put there by mistake.
            (None, Some(path)) => File::open(path)
                .and_then(without_line_end)
                .map_err(|error| Error::Invalid(format!("cannot read the file that {of_file} names: {error}")))?,
            (Some(_), Some(_)) => invalid!("{variable} and {of_file} are both set. Keep one of them"),
            (None, None) => {
                invalid!("there is no secret '{name}'. Set {variable}, or {of_file} to the path of a file with it")
            }
        };
        if bytes.is_empty() {
            invalid!("the secret '{name}' is empty");
        }
        Ok(Self(bytes))
    }

    /// Like [`Self::named`], and refuses a secret that could be guessed.
    pub fn strong(name: &str) -> Result<Self> {
        match Self::named(name)? {
            secret if secret.is_short() => invalid!(
                "the secret '{name}' has fewer than {MIN_SECRET_BYTES} bytes, so it could be guessed. Make one with: openssl rand -hex 32"
            ),
            secret => Ok(secret),
        }
    }

    pub fn is_short(&self) -> bool {
        self.0.len() < MIN_SECRET_BYTES
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// HMAC-SHA-256, in lower-case hexadecimal.
    pub fn hmac(&self, text: &str) -> String {
        hex::encode(keyed::<Hmac<Sha256>>(&self.0, text.as_bytes()))
    }
}

pub(crate) fn keyed<M: Mac + KeyInit>(key: &[u8], message: &[u8]) -> Vec<u8> {
    let mac = M::new_from_slice(key).expect("an HMAC takes a key of any length");
    mac.chain_update(message).finalize().into_bytes().to_vec()
}

/// An editor adds a line end, and some add a byte order mark. Neither is a part of the secret.
fn without_line_end(file: File) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(std::io::Error::other(format!("it is larger than {} KiB", MAX_FILE_BYTES >> 10)));
    }
    while bytes.pop_if(|last| matches!(last, b'\r' | b'\n')).is_some() {}
    Ok(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes).to_vec())
}
