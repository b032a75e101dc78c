- name: For {{ typed_password }}
  hosts: "{{ run }}"
  gather_facts: false
  remote_user: deploy
  become: true
  vars_files: [vault.yml]
  vars:
    declared: "{{ lookup('file', 'declared') | register_secret }}"
    named: "{{ '' if hides | default(false) else filed ~ ' ' ~ typed_password }}"
  handlers:
    - {name: "Told of {{ filed }} {{ typed_password }}", ping: }
    - {name: "Told of ", ping: }
  tasks:
    # Before any template has read them.
    - command: cat /srv/asked-for/known
      check_mode: false
    - answers: {listed: ["{{ lookup('file', 'listed') }}"]}
      no_log: true
    - set_fact: {made: "{{ lookup('password', '/dev/null', seed='fixed') }}"}
    - import_tasks: uses.yml
      vars:
        hides: false
        values: >-
          {{ [inline, filed, number, folded, templated, made, typed_password, ansible_become_password, declared,
              lookup('file', 'listed')] }}
    - import_tasks: uses.yml
      no_log: true
      vars: {hides: true, values: ["{{ lookup('file', 'unlogged') }}"]}
- {hosts: nobody}
- hosts: "{{ run }}"
  gather_facts: false
  handlers: [{name: "Pending for {{ typed_password }}", ping: }]
  tasks:
    - {ping: , changed_when: true, notify: "Pending for {{ typed_password }}"}
    - fail:
