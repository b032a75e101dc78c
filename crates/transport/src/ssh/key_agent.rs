//! The user's ssh-agent.

use std::path::{Path, PathBuf};
use std::time::Duration;

use russh::keys::HashAlg;
use russh::keys::agent::client::AgentClient;
use russh::keys::agent::{AgentIdentity, AgentSessionBinding};
use russh::{AgentAuthError, Channel, Signer};
use tokio::net::UnixStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// An agent serves one request at a time, and turns away a crowd. All runs of a process share it.
static AT_ONCE: Semaphore = Semaphore::const_new(8);

pub struct KeyAgent {
    pub socket: PathBuf,
    /// Tells the agent which host is asking, for keys that are limited to some.
    pub binding: Option<AgentSessionBinding>,
}

impl KeyAgent {
    pub async fn identities(&self, limit: Duration) -> Vec<AgentIdentity> {
        let list = async {
            let _turn = AT_ONCE.acquire().await;
            AgentClient::connect(self.connect(false).await.ok()?).request_identities().await.ok()
        };
        timeout(limit, list).await.ok().flatten().unwrap_or_default()
    }

    pub async fn forward(self, channel: Channel<russh::client::Msg>) {
        let mut far = channel.into_stream();
        if let Ok(mut agent) = self.connect(true).await {
            let _ = tokio::io::copy_bidirectional(&mut far, &mut agent).await;
        }
    }

    async fn connect(&self, forwarding: bool) -> std::io::Result<UnixStream> {
        let mut stream = UnixStream::connect(Path::new(&self.socket)).await?;
        if let Some(binding) = &self.binding {
            // Older agents and other makers' know nothing of this.
            let _ = AgentClient::connect(&mut stream).bind_session(binding, forwarding).await;
        }
        Ok(stream)
    }
}

impl Signer for KeyAgent {
    type Error = AgentAuthError;

    async fn auth_sign(
        &mut self,
        key: &AgentIdentity,
        hash: Option<HashAlg>,
        data: Vec<u8>,
    ) -> Result<Vec<u8>, AgentAuthError> {
        let _turn = AT_ONCE.acquire().await;
        let stream = self.connect(false).await.map_err(russh::keys::Error::from)?;
        Ok(AgentClient::connect(stream).sign_request(key, hash, data).await?)
    }
}
