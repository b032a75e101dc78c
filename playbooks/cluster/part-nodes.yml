# Part of upgrade.yml and patch.yml: changes the nodes in the preflight's batches, with a gate after each.
- name: "{{ cluster_title }}"
  hosts: "{{ cluster_step.batches | default([]) | flatten or '!all' }}"
  become: true
  gather_facts: false
  serial: "{{ cluster_step.batches | default([]) | map('length') | list or 1 }}"
  max_fail_percentage: 0
  vars_files: [settings.yml]
  tasks:
    - vars:
        fleetplay_diagnose: "{{ cluster_journals }}"
      block:
        - ansible.builtin.import_tasks: tasks/begin.yml
          vars: {cluster_hook: before_node}
        - name: Change the node
          ansible.builtin.include_tasks: tasks/{{ cluster_change }}
        - ansible.builtin.import_tasks: tasks/prove.yml
      rescue:
        - ansible.builtin.import_tasks: tasks/stop.yml

    # max_fail_percentage does not count the hosts that were lost.
    - name: Stop if a host was lost
      ansible.builtin.include_tasks: tasks/stop.yml
      when: ansible_play_hosts != ansible_play_hosts_all
