//! `report`: one page that needs nothing else. The run goes in as data, and the script only ever writes it as text.

mod story;

use base64::Engine;
use fleetplay_value::Result;
use sha2::{Digest, Sha256};

use crate::stream::Reader;
use story::Story;

const BODY: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(include_str!("timeline.js"), include_str!("page.js"));

/// `state` is how the run stands, in a word.
pub fn page(mut reader: Reader, state: &str) -> Result<String> {
    let mut story = Story::new(reader.run.command == "plan");
    while let Some(entry) = reader.read()? {
        story.take(entry);
    }
    let mut data = story.into_json();
    data["run"] = serde_json::json!(*reader.run);
    data["state"] = state.into();
    data["damaged"] = reader.damaged.into();
    // Nothing but `<` can end the element that holds the data.
    let data = data.to_string().replace('<', "\\u003c");
    let hash = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(SCRIPT));
    Ok(format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{hash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>fleetplay report</title>
<style>{STYLE}</style>
{BODY}
<script type="application/json" id="data">{data}</script>
<script>{SCRIPT}</script>
</html>
"#
    ))
}
