use super::{project, tasks};

#[test]
fn prompts_are_asked_and_a_private_answer_stays_hidden() {
    let project = project(
        "- hosts: h1
  gather_facts: false
  vars_prompt:
  - {name: colour, prompt: Which colour, private: false, default: red}
  - {name: word, prompt: The word}
  - {name: given, prompt: Never asked}
  tasks:
  - {pause: {prompt: And a shape}, register: shape}
  - debug: {msg: '{{ colour }} {{ shape.user_input }} {{ word | length }} {{ word }} {{ given }}'}",
    );
    let mut running = project.command(&["run", "site.yml", "-e", "given=flag"]).on_terminal().spawn();
    for (question, answer) in
        [("Which colour [red]:", "\n"), ("The word:", "open-sesame\n"), ("And a shape:", "ring\n")]
    {
        running.wait_for(question);
        // Echo is turned off just after the question is printed.
        std::thread::sleep(std::time::Duration::from_millis(300));
        running.types(answer);
    }
    running.finish().succeeds().says("red ring 11").says("flag").never_says("open-sesame").never_says("Never asked");
}

#[test]
fn step_asks_before_each_task() {
    let project =
        tasks("  - debug: {msg: one}\n  - debug: {msg: two}\n  - debug: {msg: three}\n  - debug: {msg: four}");
    let ran = project.command(&["run", "site.yml", "--step"]).stdin("y\nn\nc\n").run();
    ran.succeeds().says("\"one\"").never_says("\"two\"").recaps("h1", "ok=3");
}
