//! A plan is made to be passed around, so in a plan what a template makes of a known secret becomes one too.

use fleetplay_value::{Result, Value};

use super::args::Args;
use super::frame::Frame;
use super::item::Item;

/// How many known secrets the input of a filter, a method or a slice has, before it is changed.
pub struct Held(usize);

impl Held {
    pub fn by(frame: &Frame, input: &Item) -> Self {
        let context = frame.scope.context();
        Self(if context.settings.plan { input.as_str().map_or(0, |text| count(frame, text)) } else { 0 })
    }

    /// A result in which they can all still be found is masked as it is.
    pub fn pass_on(self, frame: &Frame, args: &Args, result: Result<Item>) -> Result<Item> {
        let made = result.as_ref().ok().filter(|_| self.0 > 0).and_then(Item::as_data);
        // `ternary` only picks one of its arguments.
        if let Some(made) = made.filter(|made| !args.all().any(|given| given.as_data() == Some(made))) {
            let mut texts = Vec::new();
            made.any_part(&mut |part| {
                texts.extend(part.as_text().cloned());
                false
            });
            if texts.iter().map(|text| count(frame, text)).sum::<usize>() < self.0 {
                let secret = if matches!(made, Value::Map(_)) { made.clone() } else { texts.into_iter().collect() };
                frame.scope.context().secrets.remember_values(&secret);
            }
        }
        result
    }
}

fn count(frame: &Frame, text: &str) -> usize {
    frame.scope.context().secrets.find(text.as_bytes()).len()
}
