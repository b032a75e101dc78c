use std::time::{Duration, Instant};

use fleetplay_modules::builtin;
use fleetplay_modules::builtin::network::wait_for_connection::MODULE;
use fleetplay_value::{Map, map};

use super::probe::{Probe, checked};
use crate::actions::{Call, Outcome};

pub async fn run(call: &Call) -> Outcome {
    let (args, started) = (checked(&MODULE, call)?, Instant::now());
    if call.check_mode {
        return Ok(map! { "changed" => false, "skipped" => true });
    }
    call.wait("the stated delay", tokio::time::sleep(args.seconds("delay"))).await?;
    let ping = Probe { call, module: &builtin::commands::ping::MODULE, args: Map::new() };
    let pause = args.seconds("sleep").max(Duration::from_millis(100));
    let answered = ping.until(args.seconds("timeout"), args.seconds("connect_timeout"), pause, |_| None);
    let answered = call.wait("the host to accept a connection", answered).await??;
    let mut result = map! { "changed" => false, "elapsed" => started.elapsed().as_secs() };
    if let Err(why) = answered {
        result.extend(map! { "failed" => true, "msg" => format!("timed out waiting for ping module test: {why}") });
    }
    Ok(result)
}
