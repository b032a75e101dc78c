# releases: 2.22
- name: shop
  hosts: localhost
  gather_facts: false
  validate_argspec: true
  vars: {port: 80}
  tasks:
    - command: echo é
      register: {said: _task.result.stdout, whole: _task.result}
      changed_when: _task.result.rc != 0
    - command: echo {{ item }}
      loop: [a, b]
      register: {all: "_task.loop_result.results | map(attribute='stdout') | list", last: _task.result.stdout}
    - debug: {msg: "{{ [said, whole.rc, all, last] }}"}
    - lineinfile: {path: "{{ playbook_dir }}/latin", line: é, create: true, encoding: latin-1}
      loop: [1, 2]
    - blockinfile: {path: "{{ playbook_dir }}/latin", block: ü, marker: "#{mark}", encoding: latin-1}
    - lineinfile: {path: "{{ playbook_dir }}/latin", line: €, encoding: latin-1}
      ignore_errors: true
    - slurp: {src: "{{ playbook_dir }}/latin"}
      register: armored
    - slurp: {src: "{{ playbook_dir }}/playbook.meta.yml", armor: false}
      register: plain
    - stat: {path: "{{ playbook_dir }}/latin", get_selinux_context: true}
      register: found
    - debug: {msg: "{{ [armored.content, plain.content[:14], plain.encoding, 'selinux_context' in found.stat] }}"}
    - block:
        - include_role: {name: absent, rescuable: true}
      rescue:
        - debug: {msg: rescued}

- hosts: localhost
  gather_facts: false
  validate_argspec: shop
  vars: {port: many}
  tasks:
    - debug: {msg: never}
