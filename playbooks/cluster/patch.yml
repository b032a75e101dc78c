# Rolling updates of the operating system. A node is drained only if it has updates or needs a reboot,
# and rebooted only if it needs one. Kubernetes' own packages stay as they are.
#
#   fleetplay run -i playbooks/cluster/inventories/east.ini playbooks/cluster/patch.yml -e batch_size=2
- name: Preflight
  hosts: control_plane:workers
  become: true
  gather_subset: [min]
  any_errors_fatal: true
  vars_files: [settings.yml]
  tasks:
    - ansible.builtin.import_tasks: tasks/gather.yml
      vars:
        cluster_records: []

    # Also in a plan, which could not tell otherwise which nodes have updates.
    - name: Refresh the lists of packages
      ansible.builtin.apt:
        update_cache: true
      check_mode: false
      changed_when: false
      when: ansible_facts.pkg_mgr == 'apt'

    - ansible.builtin.import_tasks: tasks/updates.yml
      check_mode: true
      vars:
        only_look: true
    - ansible.builtin.import_tasks: tasks/needs-reboot.yml

    - ansible.builtin.import_tasks: tasks/preflight.yml
      vars:
        cluster_goal: ""
        cluster_has_work: "{{ has_updates or needs_reboot }}"

- ansible.builtin.import_playbook: part-nodes.yml
  vars:
    cluster_title: Patch the nodes
    cluster_step_number: 0
    cluster_change: system.yml

- ansible.builtin.import_playbook: part-end.yml
