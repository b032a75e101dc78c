//! What stands between an action and the transport in a run that can be resumed.

use async_trait::async_trait;
use fleetplay_transport::{Request, Target, Transport, Unreachable, Watch};
use fleetplay_value::Map;
use fleetplay_wire::End;
use tokio_util::sync::CancellationToken;

#[async_trait]
pub trait JobRecorder: Send + Sync {
    /// Before an action plugin runs. Gives its result instead if it is taken as done.
    fn begin_plugin(&self) -> Result<Option<Map>, Unreachable>;

    /// As `Transport::run`, with the job on record before it is sent.
    async fn run(
        &self,
        transport: &dyn Transport,
        target: &Target,
        request: Request,
        watch: Watch<'_>,
        cancel: &CancellationToken,
    ) -> Result<End, Unreachable>;
}
