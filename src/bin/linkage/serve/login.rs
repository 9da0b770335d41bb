//! Authenticates clients, and routes each cancel request to the connection that it names.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use bytes::Bytes;
use datafusion_postgres::pgwire::api::auth::sasl::SASLAuthStartupHandler;
use datafusion_postgres::pgwire::api::auth::sasl::scram::{SCRAM_ITERATIONS, ScramAuth, gen_salted_password};
use datafusion_postgres::pgwire::api::auth::{
    self, AuthSource, DefaultServerParameterProvider, LoginInfo, Password, StartupHandler,
};
use datafusion_postgres::pgwire::api::{PgWireConnectionState, PidSecretKeyGenerator, RandomPidSecretKeyGenerator};
use datafusion_postgres::pgwire::error::{PgWireError, PgWireResult};
use datafusion_postgres::pgwire::messages::PgWireFrontendMessage;
use futures::StreamExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

use super::args::ServeArgs;
use super::errors::client_error;
use super::socket::Socket;
use crate::failure::Failure;

pub const USER: &str = "linkage";
/// The version of PostgreSQL that the server claims to be. Clients choose their catalog queries by it.
pub const SERVER_VERSION: &str = "16.6";

pub struct Authenticator {
    pub tls: Option<TlsAcceptor>,
    password: Option<Arc<SaltedPassword>>,
    keys: Arc<RandomPidSecretKeyGenerator>,
    /// The cancel signal of each connection, by the process id and secret key that its client was given.
    cancels: Mutex<HashMap<(i32, Bytes), Weak<Notify>>>,
}

#[derive(Debug)]
struct SaltedPassword(Password);

#[async_trait]
impl AuthSource for SaltedPassword {
    async fn get_password(&self, login: &LoginInfo) -> PgWireResult<Password> {
        match login.user() {
            Some(USER) => Ok(self.0.clone()),
            other => Err(PgWireError::InvalidPassword(other.unwrap_or_default().to_owned())),
        }
    }
}

impl Authenticator {
    pub fn new(args: &ServeArgs) -> Result<Self, Failure> {
        let password = match std::env::var_os("LINKAGE_PASSWORD").map(|password| password.into_string()) {
            Some(Ok(password)) if !password.is_empty() => {
                let mut salt = vec![0; 16];
                getrandom::fill(&mut salt).map_err(|error| Failure::Error(error.to_string()))?;
                let salted = gen_salted_password(&password, &salt, SCRAM_ITERATIONS);
                Some(Arc::new(SaltedPassword(Password::new(Some(salt), salted))))
            }
            Some(_) => return Err(Failure::Error("LINKAGE_PASSWORD is empty, or not in UTF-8".to_owned())),
            None if args.host.is_loopback() => None,
            None => {
                return Err(Failure::Error(format!("other machines can reach {}, so set LINKAGE_PASSWORD", args.host)));
            }
        };
        let tls = args
            .tls_cert
            .as_deref()
            .zip(args.tls_key.as_deref())
            .map(|(chain, key)| tls_acceptor(chain, key))
            .transpose()?;
        if tls.is_none() && !args.host.is_loopback() {
            eprintln!("Warning: without --tls-cert and --tls-key, rows cross the network unencrypted");
        }
        Ok(Self { tls, password, keys: Arc::default(), cancels: Mutex::default() })
    }

    /// Logs a client in, and returns the signal that cancels its queries. Returns `None` if the client left, or came
    /// only to cancel another connection's query.
    pub async fn log_in(&self, socket: &mut impl Socket) -> PgWireResult<Option<Arc<Notify>>> {
        let mut parameters = DefaultServerParameterProvider::default();
        parameters.server_version = SERVER_VERSION.to_owned();
        parameters.is_superuser = false;
        let parameters = Arc::new(parameters);
        let scram = self.password.clone().map(|password| {
            let handler = SASLAuthStartupHandler::new(Arc::clone(&parameters));
            handler.with_scram(ScramAuth::new(password)).with_pid_secret_key_generator(self.keys.clone())
        });
        while !matches!(socket.state(), PgWireConnectionState::ReadyForQuery) {
            match (socket.next().await.transpose()?, &scram) {
                (Some(PgWireFrontendMessage::CancelRequest(request)), _) => {
                    let cancel =
                        self.cancels.lock().get(&(request.pid, request.secret_key.to_bytes())).and_then(Weak::upgrade);
                    if let Some(cancel) = cancel {
                        cancel.notify_waiters();
                    }
                    return Ok(None);
                }
                (Some(_), _) if self.tls.is_some() && !socket.is_secure() => {
                    return Err(client_error("28000", "this server requires TLS. Connect with sslmode=require"));
                }
                (Some(message), Some(scram)) => scram.on_startup(socket, message).await?,
                (Some(PgWireFrontendMessage::Startup(startup)), None) => {
                    auth::protocol_negotiation(socket, &startup).await?;
                    auth::save_startup_parameters_to_metadata(socket, &startup);
                    let (pid, secret) = self.keys.generate(socket);
                    socket.set_pid_and_secret_key(pid, secret);
                    auth::finish_authentication(socket, &*parameters).await?;
                }
                _ => return Ok(None),
            }
        }
        let (cancel, mut cancels) = (Arc::new(Notify::new()), self.cancels.lock());
        cancels.retain(|_, cancel| cancel.strong_count() > 0);
        let (pid, secret) = socket.pid_and_secret_key();
        cancels.insert((pid, secret.to_bytes()), Arc::downgrade(&cancel));
        Ok(Some(cancel))
    }
}

fn tls_acceptor(chain: &Path, key: &Path) -> Result<TlsAcceptor, Failure> {
    let certificates = CertificateDer::pem_file_iter(chain).and_then(Iterator::collect);
    let certificates: Vec<_> = certificates.map_err(|error| Failure::cannot_read(chain, &error))?;
    let private_key = PrivateKeyDer::from_pem_file(key).map_err(|error| Failure::cannot_read(key, &error))?;
    #[expect(deprecated, reason = "pgwire brings this provider; a second one would have to be built too")]
    let provider = crypto::ring::default_provider();
    let mut config = ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .and_then(|config| config.with_no_client_auth().with_single_cert(certificates, private_key))
        .map_err(|error| {
            Failure::Error(format!("cannot use '{}' with '{}': {error}", chain.display(), key.display()))
        })?;
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(TlsAcceptor::from(Arc::new(config)))
}
