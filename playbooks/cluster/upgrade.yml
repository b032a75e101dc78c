# A rolling upgrade of a kubeadm cluster. docs/cluster.md walks through it; settings.yml has its variables.
#
#   fleetplay plan -i playbooks/cluster/inventories/east.ini playbooks/cluster/upgrade.yml -e kubernetes_version=1.34.3
#   fleetplay run  -i playbooks/cluster/inventories/east.ini playbooks/cluster/upgrade.yml -e kubernetes_version=1.34.3
#
# It stops at the first batch in which a node fails. Run it again to go on: nodes that are done are left alone.
- name: Preflight
  hosts: control_plane:workers
  become: true
  gather_subset: [min]
  any_errors_fatal: true
  vars_files: [settings.yml]
  tasks:
    - name: Check that a version is given
      ansible.builtin.assert:
        that: kubernetes_version | default('') | string is match('v?[0-9]+[.][0-9]+[.][0-9]+$')
        fail_msg: Give the version to upgrade to, as in -e kubernetes_version=1.34.3
        quiet: true
      run_once: true

    - ansible.builtin.import_tasks: tasks/gather.yml
      vars:
        cluster_records: ["fleetplay-upgrade-v{{ cluster_target }}.started"]

    - ansible.builtin.import_tasks: tasks/preflight.yml
      vars:
        cluster_goal: "{{ cluster_target }}"
        cluster_has_work: "{{ ansible_facts.cluster.versions.kubeadm != 'v' ~ cluster_target }}"

# A play cannot loop, so there is one of these for each release that a run may pass through.
- ansible.builtin.import_playbook: part-release.yml
  vars: {cluster_step_number: 0}
- ansible.builtin.import_playbook: part-release.yml
  vars: {cluster_step_number: 1}
- ansible.builtin.import_playbook: part-release.yml
  vars: {cluster_step_number: 2}
- ansible.builtin.import_playbook: part-release.yml
  vars: {cluster_step_number: 3}

- ansible.builtin.import_playbook: part-end.yml
