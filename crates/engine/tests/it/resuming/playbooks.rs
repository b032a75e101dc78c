//! Draws playbooks. Each command is `LABEL HOST ITEM RELEASE` with what it has of these, so that its effect has a name.

use rand::RngExt;
use rand::rngs::SmallRng;
use serde_json::{Value as Json, json};

pub struct Drawn {
    pub plays: Json,
    /// The files of includes, by name.
    pub parts: Vec<(String, Json)>,
}

struct Drawer<'a> {
    dice: &'a mut SmallRng,
    labels: usize,
    parts: Vec<(String, Json)>,
    is_linear: bool,
}

pub fn draw(dice: &mut SmallRng) -> Drawn {
    let mut drawer = Drawer { dice, labels: 0, parts: Vec::new(), is_linear: true };
    let plays = (0..drawer.dice.random_range(1..3)).map(|_| drawer.play()).collect();
    Drawn { plays, parts: drawer.parts }
}

impl Drawer<'_> {
    fn one_in(&mut self, count: u32) -> bool {
        self.dice.random_ratio(1, count)
    }

    fn label(&mut self, kind: &str) -> String {
        self.labels += 1;
        format!("{kind}{}", self.labels)
    }

    fn play(&mut self) -> Json {
        self.is_linear = !self.one_in(5);
        let handler = |name: String| json!({"name": name, "listen": "changed", "command": format!("{name} {HOST}")});
        let handlers = [self.label("handler"), self.label("handler")].map(handler);
        let strategy = if self.is_linear { "linear" } else { "free" };
        let serial = self.dice.random_range(0..5) % 3;
        let tasks = self.tasks("plain", 2);
        json!({"hosts": "all", "gather_facts": false, "strategy": strategy, "serial": serial, "tasks": tasks, "handlers": handlers})
    }

    /// A `plain` task is in no block, so that its failure stops its host.
    fn tasks(&mut self, kind: &str, depth: u32) -> Vec<Json> {
        (0..self.dice.random_range(1..=depth + 2)).map(|_| self.task(kind, depth)).collect()
    }

    fn task(&mut self, kind: &str, depth: u32) -> Json {
        match self.dice.random_range(if depth > 0 { 0..12 } else { 4..12 }) {
            0 | 1 => {
                let (name, tasks) = (self.label("part") + ".yml", self.tasks(kind, 0));
                self.parts.push((name.clone(), tasks.into()));
                let mut include = json!({"include_tasks": name});
                if self.one_in(2) {
                    (include["loop"], include["loop_control"]) = (json!(["x", "y"]), json!({"loop_var": "outer"}));
                }
                include
            }
            2 | 3 => {
                let mut body = self.tasks("guarded", depth - 1);
                let bad =
                    json!({"command": format!("{} {HOST}", self.label("bad")), "when": "inventory_hostname != 'h2'"});
                body.extend(self.one_in(2).then_some(bad));
                json!({"block": body, "rescue": self.tasks("guarded", 0), "always": self.tasks("guarded", 0)})
            }
            4 if depth == 2 => json!({"meta": "flush_handlers"}),
            5 => {
                json!({"set_fact": {"carried": format!("{}-{{{{ (last | default({{}})).rc | default('none') }}}}", self.label("fact"))}})
            }
            _ => self.command(kind),
        }
    }

    fn command(&mut self, kind: &str) -> Json {
        let (label, is_once) = (self.label(kind), self.is_linear && kind == "plain" && self.one_in(5));
        let mut task = json!({"name": label});
        let mut words = vec![&*label, if is_once { "once" } else { HOST }, "{{ outer | default('') }}"];
        if self.one_in(3) {
            task["loop"] = json!(["a", "b", "a"]);
            words.push("{{ item }}");
        } else if !is_once && self.one_in(3) {
            task["register"] = "last".into();
        }
        words.extend((!is_once).then_some("{{ carried | default('') }}"));
        words.extend(self.one_in(8).then_some("release={{ lookup('env', 'RELEASE') }}"));
        task["command"] = words.join(" ").into();
        for (keyword, value) in [("notify", json!("changed")), ("delegate_to", json!("h3")), ("no_log", json!(true))] {
            // Who is notified by a task that runs once depends on who is still there.
            if self.one_in(4) && !(is_once && keyword == "notify") {
                task[keyword] = value;
            }
        }
        if is_once {
            task["run_once"] = true.into();
        }
        task
    }
}

const HOST: &str = "{{ inventory_hostname }}";

/// Edits one command of a play. Gives the label whose effects may now be missing or new, if there is one.
pub fn edit(plays: &mut Json, dice: &mut SmallRng) -> Option<String> {
    let play = dice.random_range(0..plays.as_array()?.len());
    let tasks = plays[play]["tasks"].as_array_mut()?;
    let place = dice.random_range(0..tasks.len());
    let (task, label) = (&mut tasks[place], "added".to_owned());
    match dice.random_range(0..4) {
        0 => *task.get_mut("command")? = format!("{} mended", task.get("command")?.as_str()?).into(),
        1 => {
            *task.get_mut("loop")? =
                if task.get("command").is_some() { json!(["b", "a", "a"]) } else { json!(["y", "x"]) }
        }
        2 if task.get("notify").or(task.get("register")).is_none() => {
            let label = task.get("name")?.as_str()?.into();
            tasks.remove(place);
            return Some(label);
        }
        _ => {
            tasks.insert(place, json!({"name": label, "command": format!("{label} {HOST}")}));
            return Some(label);
        }
    }
    None
}
