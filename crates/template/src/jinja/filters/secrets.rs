//! `register_secret` and `mask_secrets`, which ansible-core has from 2.22 on.

use fleetplay_value::{Error, Result};

use crate::jinja::args::Args;
use crate::jinja::frame::Frame;
use crate::jinja::item::Item;

pub fn register(frame: &Frame, input: Item, args: &Args) -> Result<Item> {
    let [if_invalid] = args.bind(["validation_action"])?;
    let if_invalid = if_invalid.map(|action| frame.text(action)).transpose()?;
    let (context, value) = (frame.scope.context(), frame.value(&input)?);
    let invalid = || Error::new(format!("a secret must be a string that is not blank, not this {}", value.type_name()));
    match (if_invalid.as_deref().unwrap_or("error"), value.as_str().filter(|text| !text.trim().is_empty())) {
        ("error" | "warn" | "ignore", Some(secret)) => context.secrets.remember(secret),
        ("error", None) => return Err(invalid()),
        ("warn", None) => context.warn(invalid()),
        ("ignore", None) => {}
        (other, _) => {
            return Err(Error::new(format!("validation_action must be error, warn or ignore, not '{other}'")));
        }
    }
    Ok(input)
}

pub fn mask(frame: &Frame, input: Item, args: &Args) -> Result<Item> {
    let [placeholder] = args.bind(["mask_placeholder"])?;
    let placeholder = placeholder.map(|placeholder| frame.text(placeholder)).transpose()?;
    let mut text = frame.text(&input)?.to_string();
    for range in frame.scope.context().secrets.find(text.as_bytes()).into_iter().rev() {
        text.replace_range(range, placeholder.as_deref().unwrap_or("$REDACTED$"));
    }
    Ok(Item::of(text))
}
