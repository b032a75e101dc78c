# Part of upgrade.yml and patch.yml.
- name: Finish
  hosts: control_plane:workers
  become: true
  gather_facts: false
  vars_files: [settings.yml]
  tasks:
    - ansible.builtin.import_tasks: tasks/unlock.yml
      run_once: true
