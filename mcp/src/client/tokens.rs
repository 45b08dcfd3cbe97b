//! The OAuth tokens of a remote server: where they are kept, and their renewal.
//!
//! They go into the `Authorization` header of requests to that server, and nowhere else.

use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialRefreshGuard, CredentialStore, StoredCredentials,
};
use wardian::manifest::{Address, Server};

use super::endpoint;
use crate::lock;

pub(super) struct Tokens {
    manager: AuthorizationManager,
    /// The last few that were sent, which the server could echo.
    sent: Mutex<Vec<String>>,
}

const MAX_REMEMBERED: usize = 8;
/// A shorter one would be found in ordinary text.
const MIN_MASKED: usize = 8;

impl Tokens {
    /// `None` if nobody has logged in to it.
    pub async fn find(server: &Server) -> Result<Option<Arc<Self>>, AuthError> {
        let Some(file) = server.login_file().filter(|file| file.exists()) else { return Ok(None) };
        let mut manager = manager(server, file).await?;
        let is_logged_in = manager.initialize_from_store().await?;
        Ok(is_logged_in.then(|| Arc::new(Self { manager, sent: Mutex::default() })))
    }

    /// Renewed if it is about to expire. `None` once the login has lapsed, which the server will then say.
    pub async fn current(&self) -> Result<Option<String>, AuthError> {
        let token = match self.manager.get_access_token().await {
            Err(AuthError::AuthorizationRequired) => return Ok(None),
            token => token?,
        };
        let mut sent = lock(&self.sent);
        if token.len() >= MIN_MASKED && !sent.contains(&token) {
            sent.insert(0, token.clone());
            sent.truncate(MAX_REMEMBERED);
        }
        Ok(Some(token))
    }

    /// Whether there is a new one.
    pub async fn refresh(&self) -> bool {
        self.manager.refresh_token().await.is_ok()
    }

    pub fn mask(&self, text: String) -> String {
        lock(&self.sent).iter().fold(text, |text, token| text.replace(token, &"*".repeat(token.len())))
    }
}

/// A company's authorisation server may be at a private address. It is on loopback only if the server is.
pub(super) async fn manager(server: &Server, file: PathBuf) -> Result<AuthorizationManager, AuthError> {
    let Address::Url { url, .. } = &server.address else { return Err(AuthError::NoAuthorizationSupport) };
    endpoint::choose_cryptography();
    let mut manager = AuthorizationManager::new_allowing_private_addresses(url).await?;
    manager.set_credential_store(LoginFile(file));
    Ok(manager)
}

struct LoginFile(PathBuf);

impl LoginFile {
    fn failed(&self, error: impl std::fmt::Display) -> AuthError {
        AuthError::InternalError(format!("{}: {error}", self.0.display()))
    }
}

#[async_trait::async_trait]
impl CredentialStore for LoginFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        match std::fs::read(&self.0) {
            // The parser's message could quote a token.
            Ok(json) => serde_json::from_slice(&json).map_err(|_| self.failed("it is damaged; log in again")),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.failed(error)),
        }
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let json = serde_json::to_vec(&credentials).map_err(|error| self.failed(error))?;
        wardian::replace_private_file(&self.0, &json).map_err(|error| self.failed(error))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        match std::fs::remove_file(&self.0) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(self.failed(error)),
            _ => Ok(()),
        }
    }

    /// A refresh token may be good only once, so processes take turns.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let path = self.0.with_extension("lock");
        let locked =
            tokio::task::spawn_blocking(move || File::create(path).and_then(|file| file.lock().map(|()| file)));
        let file = locked.await.map_err(|error| self.failed(error))?.map_err(|error| self.failed(error))?;
        Ok(Some(CredentialRefreshGuard::new(file)))
    }
}
