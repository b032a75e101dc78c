# Upgrades many clusters, at most clusters_at_once (10) at a time. Each has a run of upgrade.yml to itself,
# so one that fails stops alone. With -e cluster_playbook=patch.yml they are patched.
#
#   fleetplay run -i playbooks/cluster/inventories/clusters.ini playbooks/cluster/many.yml -e kubernetes_version=1.34.3
- name: Work on many clusters
  hosts: clusters
  connection: local
  gather_facts: false
  vars:
    passed_on: >-
      {{ {'kubernetes_version': kubernetes_version | default(none), 'batch_size': batch_size | default(none)}
         | dict2items | rejectattr('value', 'none') | items2dict }}
    program: "{{ fleetplay_program | default('fleetplay') }}"
    run_arguments:
      - "{{ [playbook_dir, cluster_playbook | default('upgrade.yml')] | path_join }}"
      - "--inventory={{ [inventory_dir, cluster_inventory | default(inventory_hostname ~ '.ini')] | path_join }}"
      - "--extra-vars={{ passed_on | to_json }}"
    cluster_run: "{{ inner_plan if inner.msg == 'plan' else inner_run }}"
    fleetplay_budget: 0  # Each task of an inner run has limits of its own.
  tasks:
    # A plan does not tell ansible_check_mode to a command.
    - name: Say what each cluster gets
      ansible.builtin.debug:
        msg: "{{ 'plan' if ansible_check_mode else 'run' }}"
      register: inner
      run_once: true

    # Two tasks, so that no slip in a condition can start a real run from a plan.
    - name: Plan the playbook for each cluster
      ansible.builtin.command:
        argv: "{{ [program, 'plan'] + run_arguments + run_options | default([]) }}"
      throttle: "{{ clusters_at_once | default(10) }}"
      check_mode: false
      register: inner_plan
      changed_when: false
      failed_when: false
      when: inner.msg == 'plan'

    - name: Run the playbook for each cluster
      ansible.builtin.command:
        argv: "{{ [program, 'run'] + run_arguments + run_options | default([]) }}"
      throttle: "{{ clusters_at_once | default(10) }}"
      register: inner_run
      changed_when: inner_run.stdout | default('') is search(' changed=[1-9]')
      failed_when: false
      when: inner.msg == 'run'

    - name: Name the clusters that stopped
      ansible.builtin.fail:
        msg: >-
          {{ inventory_hostname }} stopped.
          {{ (cluster_run.stdout_lines | default([]) + cluster_run.stderr_lines | default([]))
             | select('match', '.ERROR.: ') | map('regex_replace', '^.ERROR.: (Task failed: [A-Za-z]+ failed: )?', '')
             | join(' ') or cluster_run.msg }}
      when: cluster_run.rc | default(1) != 0
