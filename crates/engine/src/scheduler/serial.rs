//! `order` and `serial`: which hosts of a play go together.

use fleetplay_model::Play;
use fleetplay_template::Scope;
use fleetplay_value::{Error, ErrorKind, Result, Text, Value, tagged};

/// The same seed shuffles the same way.
pub fn order(hosts: &mut [Text], play: &Play, scope: &Scope, seed: u64) -> Result<()> {
    match play.keywords.text("order", scope)?.as_deref() {
        None | Some("inventory") => {}
        Some("reverse_inventory") => hosts.reverse(),
        Some("sorted") => hosts.sort_by(|a, b| a.as_str().cmp(b)),
        Some("reverse_sorted") => hosts.sort_by(|a, b| b.as_str().cmp(a)),
        Some("shuffle") => hosts.sort_by_cached_key(|host| tagged::digest(&format!("{seed} {host}").into())),
        Some(other) => {
            return Err(Error::of(ErrorKind::Options, format!("'{other}' is not an order of hosts"))
                .at(&play.origin)
                .with_hint("use inventory, reverse_inventory, sorted, reverse_sorted or shuffle"));
        }
    }
    Ok(())
}

/// The last size repeats until no host is left.
pub fn batches<'a>(hosts: &'a [Text], play: &Play, scope: &Scope) -> Result<Vec<&'a [Text]>> {
    let written = play.keywords.value("serial", scope)?.unwrap_or_default();
    let sizes = written.as_items().iter().map(|size| count(size, hosts.len()).map_err(|error| error.at(&play.origin)));
    let sizes = sizes.collect::<Result<Vec<_>>>()?;
    let (mut left, mut batches) = (hosts, Vec::new());
    while !left.is_empty() {
        let size = sizes.get(batches.len()).or(sizes.last()).copied().filter(|size| *size > 0);
        let (batch, rest) = left.split_at(size.map_or(left.len(), |size| left.len().min(size as usize)));
        batches.push(batch);
        left = rest;
    }
    Ok(batches)
}

fn count(size: &Value, of: usize) -> Result<i64> {
    let counted = match size.as_str().and_then(|text| text.trim().strip_suffix('%')) {
        Some(percent) => {
            percent.trim().parse::<f64>().ok().map(|percent| ((percent / 100.0 * of as f64) as i64).max(1))
        }
        None => size.to_float().map(|number| number as i64),
    };
    let wrong =
        || Error::parse(format!("`serial` must be a number or a percentage, not {}", size.repr())).at(size.origin());
    counted.ok_or_else(wrong)
}
