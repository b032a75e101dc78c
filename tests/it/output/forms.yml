# Results of each shape, for the outputs that are not the default.
- hosts: one
  gather_facts: false
  handlers:
    - {name: Be told, debug: {msg: told}}
  tasks:
    - debug: {msg: "two\nlines \n\tand a tab\n"}
    - debug: {msg: [é, 1, "2", null, {b: true, a: []}]}
    - {name: Changes, set_fact: {fact: 1}, changed_when: true, notify: Be told}
    - {name: Skipped, debug: , when: false}
    - {name: Hidden, debug: {msg: secret}, no_log: true}
    - {name: Ignored, fail: , ignore_errors: true}
    - {name: Loop, set_fact: {fact: "{{ item }}"}, loop: [a, b]}
    - include_tasks: "{{ playbook_dir }}/included.yml"
