//! The secret that all processes of a cluster share, and that every request must carry.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use ballista_core::extension::EndpointOverrideFn;
use linkage_io::error::{Error, Result, invalid};
use subtle::ConstantTimeEq;
use tonic::transport::Endpoint;
use tonic::{Request, Status};

use crate::secret::random_secret;

const VARIABLE: &str = "LINKAGE_TOKEN";
/// A shorter one could be guessed.
const MIN_LENGTH: usize = 16;

/// It has no `Debug`, so that it cannot end up in a log.
#[derive(Clone)]
pub struct Token(Arc<str>);

impl Token {
    /// Takes the token from the environment, or else from the user's file, which it makes on first use.
    pub fn load() -> Result<Self> {
        if let Ok(token) = std::env::var(VARIABLE) {
            return Self::new(&token, VARIABLE);
        }
        let Some(folder) = dirs::config_dir() else {
            invalid!("there is no home folder for the cluster's token. Set {VARIABLE}")
        };
        let path = folder.join("datafusion-linkage").join("cluster-token");
        let unreadable =
            |error| Error::Invalid(format!("cannot use {}: {error}. You can set {VARIABLE} instead", path.display()));
        Self::new(&read_or_create(&path).map_err(unreadable)?, &path.to_string_lossy())
    }

    fn new(token: &str, source: &str) -> Result<Self> {
        let token = token.trim();
        if token.len() < MIN_LENGTH || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            invalid!("the token in {source} must have at least {MIN_LENGTH} ASCII characters, and no spaces");
        }
        Ok(Self(token.into()))
    }

    /// The token travels as the user agent, which is the only header that all of Ballista's connections let us set.
    pub fn sign(&self, endpoint: Endpoint) -> Result<Endpoint, tonic::transport::Error> {
        endpoint.user_agent(&*self.0)
    }

    pub fn signer(&self) -> EndpointOverrideFn {
        let token = self.clone();
        Arc::new(move |endpoint| Ok(token.sign(endpoint)?))
    }

    pub fn check(&self, request: Request<()>) -> Result<Request<()>, Status> {
        // tonic adds its own name after a space.
        let agent = request.metadata().get("user-agent").map_or(&[][..], |agent| agent.as_bytes());
        let given = agent.split(|&byte| byte == b' ').next().unwrap_or_default();
        if given.ct_eq(self.0.as_bytes()).into() { Ok(request) } else { Err(Status::unauthenticated("wrong token")) }
    }
}

fn read_or_create(path: &Path) -> std::io::Result<String> {
    if let Some(folder) = path.parent().filter(|_| !path.exists()) {
        std::fs::create_dir_all(folder)?;
        // Only its owner can read a temporary file. Of several processes that start at once, the first one's stays.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", random_secret()?)?;
        if let Err(failed) = file.persist_noclobber(path)
            && failed.error.kind() != ErrorKind::AlreadyExists
        {
            return Err(failed.error);
        }
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&path.metadata()?) & 0o077 != 0 {
        return Err(std::io::Error::other("other users have access to it, so run chmod 600 on it"));
    }
    std::fs::read_to_string(path)
}
