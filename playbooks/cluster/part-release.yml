# Part of upgrade.yml: takes the whole cluster to one release.
# No kubelet may be newer than any API server, so all of those come first.
- name: "{{ 'Upgrade the control plane to ' ~ cluster_version if cluster_version else 'No further release' }}"
  hosts: "{{ cluster_step.control_plane | default('!all', true) }}"
  become: true
  gather_facts: false
  serial: 1
  vars_files: [settings.yml]
  tasks:
    - vars:
        fleetplay_diagnose: "{{ cluster_journals }}"
      block:
        - ansible.builtin.import_tasks: tasks/begin.yml
          vars: {cluster_hook: before_control_plane}
        - ansible.builtin.import_tasks: tasks/kubeadm.yml

        - name: Prove that the control plane is healthy
          fleetplay.cluster.health:
            control_plane: true
            node: "{{ cluster_node }}"
            kubeconfig: /etc/kubernetes/admin.conf
            known: "{{ cluster_known }}"
            stable_for: "{{ cluster_settle_time }}"
            timeout: "{{ cluster_ready_timeout }}"
          when: not ansible_check_mode

        - ansible.builtin.import_tasks: tasks/hook.yml
          vars: {cluster_hook: after_control_plane}
      rescue:
        - ansible.builtin.import_tasks: tasks/stop.yml

- ansible.builtin.import_playbook: part-nodes.yml
  vars:
    cluster_title: "{{ 'Upgrade the nodes to ' ~ cluster_version if cluster_version else 'No further release' }}"
    cluster_change: kubelet.yml
