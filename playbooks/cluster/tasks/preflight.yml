# All that can refuse a run, then the lock and the snapshot. cluster_goal is the version to reach, or empty.
- name: Describe the host
  ansible.builtin.set_fact:
    cluster_member:
      host: "{{ inventory_hostname }}"
      node: "{{ cluster_node }}"
      control_plane: "{{ cluster_is_control_plane }}"
      applies: "{{ cluster_applies }}"
      api_server_version: "{{ ansible_facts.cluster.versions.control_plane }}"
      has_work: "{{ cluster_has_work }}"
      unfinished: "{{ cluster_left.matched > 0 }}"
      drain: "{{ cluster_drain }}"

# Each check is the `always` of the one before, so that one run shows all that is wrong.
- vars:
    members: "{{ ansible_play_hosts_all | map('extract', hostvars, 'cluster_member') }}"
    left_out: "{{ (groups.control_plane + groups.workers | default([])) | difference(ansible_play_hosts_all) | map('extract', hostvars) }}"
    is_due: "{{ inventory_hostname in cluster_plan.hosts | default([]) }}"
    patience: "{{ [cluster_ready_timeout | int, 60] | min }}"
  block:
    - name: Check that every node is ready and starts pods
      fleetplay.cluster.health:
        nodes: "{{ members | map(attribute='node') }}"
        survey: true
        required: "{{ require_ready | default(true) }}"
        probe: "{{ probe_pods | default(omit) }}"
        probe_image: "{{ probe_image | default(omit) }}"
        probe_namespace: "{{ probe_namespace | default(omit) }}"
        kubeconfig: "{{ cluster_kubeconfig }}"
        timeout: "{{ patience }}"
      delegate_to: "{{ cluster_kubectl_host }}"
      register: cluster_nodes_before
      run_once: true
  always:
    - block:
        - name: Check the cluster
          fleetplay.cluster.preflight:
            hosts: "{{ members }}"
            other_hosts: >-
              {{ left_out | map(attribute='inventory_hostname') | list
                 + left_out | map(attribute='node_name', default='') | select | list
                 + left_out | map(attribute='ansible_host', default='') | select | list }}
            version: "{{ cluster_goal }}"
            via: "{{ kubernetes_via | default(omit) }}"
            batch_size: "{{ batch_size | default(omit) }}"
            canary: "{{ canary | default(omit) }}"
            zone_label: "{{ zone_label | default(omit) }}"
            accept: "{{ cluster_accept }}"
            kubeconfig: "{{ cluster_kubeconfig }}"
            timeout: "{{ cluster_ready_timeout }}"
            request_timeout: 120  # It lists every pod.
          delegate_to: "{{ cluster_kubectl_host }}"
          register: cluster_plan
          # The findings are a diff, which a plan and --diff show only of a change.
          changed_when: cluster_plan.diff is defined and cluster_plan.hosts | default([]) | length > 0
          run_once: true
      always:
        - block:
            - name: Check the control plane and etcd
              fleetplay.cluster.health:
                control_plane: true
                taking_down: "{{ is_due }}"
                node: "{{ cluster_node }}"
                required: "{{ require_ready | default(true) }}"
                accept: "{{ cluster_accept }}"
                kubeconfig: /etc/kubernetes/admin.conf
                timeout: "{{ patience }}"
              register: cluster_control_plane_before
              when: cluster_has_manifests
              vars:
                fleetplay_diagnose: "{{ cluster_journals }}"
          always:
            - name: Check the node
              fleetplay.cluster.node_preflight:
                versions: "{{ cluster_plan.steps | map(attribute='version') | select | list or omit }}"
                switch_repository: "{{ switch_repository | default(omit) }}"
                pull_images: "{{ pull_images | default(omit) }}"
                certificate_days: "{{ certificate_days | default(omit) }}"
                min_free_mb: "{{ min_free_mb | default(omit) }}"
                accept: "{{ cluster_accept }}"
              module_defaults:
                fleetplay.cluster.node_preflight: "{{ cluster_kubeadm }}"
              register: cluster_node_plan
              changed_when: cluster_node_plan.diff is defined
              when: is_due
              throttle: 10

- name: Check that the steps can be taken
  ansible.builtin.assert:
    that: [offers | length <= 1, cluster_plan.steps | length <= 4]
    fail_msg: >-
      {{ 'One run passes through at most four releases: choose an earlier version' if offers | length <= 1
         else 'The hosts are offered different versions (' ~ offers | map('join', ' ') | join('; ') ~ '): name one of each minor release in kubernetes_via' }}
    quiet: true
  vars:
    offers: "{{ cluster_plan.hosts | map('extract', hostvars, ['cluster_node_plan', 'versions']) | unique }}"
  run_once: true

- name: Note the steps
  ansible.builtin.set_fact:
    cluster_steps: "{{ cluster_plan.steps }}"
    cluster_versions: "{{ hostvars[cluster_plan.hosts[0]].cluster_node_plan.versions if cluster_plan.hosts else [] }}"
  delegate_to: localhost
  delegate_facts: true
  run_once: true

- name: Note what was unhealthy before the run
  ansible.builtin.set_fact:
    cluster_known: "{{ cluster_nodes_before.unhealthy + cluster_control_plane_before.unhealthy | default([]) }}"

- block:
    - ansible.builtin.import_tasks: lock.yml

    - name: Save a snapshot of etcd
      fleetplay.cluster.etcd_snapshot:
        dest: "{{ [snapshot_folder | default('/var/backups/fleetplay'), cluster_run_began] | path_join }}"
      throttle: 1
      when:
        - etcd_snapshot | default(true) | bool
        - cluster_has_manifests
        - cluster_plan.hosts | intersect(groups.control_plane) | length > 0
      register: cluster_snapshot

    - name: Say where it is
      ansible.builtin.debug:
        msg: "For restore.yml: -e snapshot={{ cluster_snapshot.path | dirname }}"
      when: cluster_snapshot is changed
  rescue:
    - ansible.builtin.import_tasks: stop.yml
