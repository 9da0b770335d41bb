//! Authenticates clients, and routes each cancel request to the connection that it names.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use linkage_postgres::{Backend, USER};
use pgwire::api::auth::sasl::SASLAuthStartupHandler;
use pgwire::api::auth::sasl::scram::{SCRAM_ITERATIONS, ScramAuth, gen_salted_password};
use pgwire::api::auth::{self, AuthSource, LoginInfo, Password, ServerParameterProvider, StartupHandler};
use pgwire::api::{ClientInfo, PgWireConnectionState, PidSecretKeyGenerator, RandomPidSecretKeyGenerator};
use pgwire::error::{PgWireError, PgWireResult};
use pgwire::messages::PgWireFrontendMessage;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

use super::args::ServeArgs;
use super::errors::client_error;
use super::shared_state::SharedState;
use super::socket::Socket;
use super::startup;
use crate::program::failure::Failure;
use crate::secret::{random_bytes, random_secret};

pub struct Authenticator {
    pub tls: Option<TlsAcceptor>,
    password: Option<Arc<SaltedPassword>>,
    keys: Arc<RandomPidSecretKeyGenerator>,
}

#[derive(Debug)]
struct SaltedPassword(Password);

impl SaltedPassword {
    fn new(password: &str) -> Result<Self, Failure> {
        let salt = random_bytes().map_err(no_randomness)?;
        Ok(Self(Password::new(Some(salt.into()), gen_salted_password(password, &salt, SCRAM_ITERATIONS))))
    }
}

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
        let password =
            choose_password(args)?.map(|password| SaltedPassword::new(&password).map(Arc::new)).transpose()?;
        let tls = args
            .tls_cert
            .as_deref()
            .zip(args.tls_key.as_deref())
            .map(|(chain, key)| tls_acceptor(chain, key))
            .transpose()?;
        if tls.is_none() && !args.host.is_loopback() {
            eprintln!("Warning: without --tls-cert and --tls-key, rows cross the network unencrypted");
        }
        Ok(Self { tls, password, keys: Arc::default() })
    }

    /// Logs a client in. Returns `None` if the client left, or came only to cancel another connection's query.
    pub async fn log_in(&self, socket: &mut impl Socket, shared: &SharedState) -> PgWireResult<Option<Arc<Backend>>> {
        let startup = match socket.next().await.transpose()? {
            Some(PgWireFrontendMessage::CancelRequest(request)) => {
                let knows_key = |backend: &Arc<Backend>| backend.secret_key == request.secret_key.to_bytes();
                shared.backends.find(request.pid).filter(knows_key).inspect(|backend| backend.cancel());
                return Ok(None);
            }
            Some(_) if self.tls.is_some() && !socket.is_secure() => {
                return Err(client_error("28000", "this server requires TLS. Connect with sslmode=require"));
            }
            Some(PgWireFrontendMessage::Startup(startup)) => startup,
            _ => return Ok(None),
        };
        let settings = startup::settings(&startup.parameters, shared.settings.clone())?;
        let reported = Arc::new(ReportedSettings(settings.reported().into_iter().collect()));
        if let Some(password) = self.password.clone() {
            let scram = SASLAuthStartupHandler::new(reported).with_scram(ScramAuth::new(password));
            let scram = scram.with_pid_secret_key_generator(self.keys.clone());
            scram.on_startup(socket, PgWireFrontendMessage::Startup(startup)).await?;
            while !matches!(socket.state(), PgWireConnectionState::ReadyForQuery) {
                let Some(message) = socket.next().await.transpose()? else { return Ok(None) };
                scram.on_startup(socket, message).await?;
            }
        } else {
            auth::protocol_negotiation(socket, &startup).await?;
            let (pid, secret) = self.keys.generate(socket);
            socket.set_pid_and_secret_key(pid, secret);
            auth::finish_authentication(socket, &*reported).await?;
        }
        let (pid, secret) = socket.pid_and_secret_key();
        Ok(Some(shared.backends.add(pid, secret.to_bytes().into(), settings)))
    }
}

/// Other users of the machine can reach a loopback address too, so there is a password unless the flag says otherwise.
fn choose_password(args: &ServeArgs) -> Result<Option<String>, Failure> {
    let refuse = |reason: &str| Err(Failure::other(reason.to_owned()));
    match std::env::var_os("LINKAGE_PASSWORD").map(|password| password.into_string()) {
        Some(_) if args.no_password => refuse("--no-password contradicts LINKAGE_PASSWORD"),
        Some(Ok(password)) if !password.is_empty() => Ok(Some(password)),
        Some(_) => refuse("LINKAGE_PASSWORD is empty, or not in UTF-8"),
        None if args.no_password && args.host.is_loopback() => Ok(None),
        None if args.no_password => refuse(&format!("other machines can reach {}, so it needs a password", args.host)),
        None => {
            let password = random_secret().map_err(no_randomness)?;
            eprintln!("The password is {password} until the server stops. To choose your own, set LINKAGE_PASSWORD.");
            Ok(Some(password))
        }
    }
}

fn no_randomness(error: std::io::Error) -> Failure {
    Failure::other(error.to_string())
}

struct ReportedSettings(HashMap<String, String>);

impl ServerParameterProvider for ReportedSettings {
    fn server_parameters<Client: ClientInfo>(&self, _: &Client) -> Option<HashMap<String, String>> {
        Some(self.0.clone())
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
            Failure::other(format!("cannot use '{}' with '{}': {error}", chain.display(), key.display()))
        })?;
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(TlsAcceptor::from(Arc::new(config)))
}
