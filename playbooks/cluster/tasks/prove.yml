# The gates after a change. The node takes no pod of an application until it has started one of ours.
- name: Prove that the node starts pods
  fleetplay.cluster.health:
    nodes: ["{{ cluster_node }}"]
    probe: "{{ probe_pods | default(omit) }}"
    probe_image: "{{ probe_image | default(omit) }}"
    probe_namespace: "{{ probe_namespace | default(omit) }}"
    known: "{{ cluster_known }}"
    kubeconfig: "{{ cluster_kubeconfig }}"
    timeout: "{{ cluster_ready_timeout }}"
  delegate_to: "{{ cluster_kubectl_host }}"
  throttle: "{{ cluster_throttle }}"
  when: not ansible_check_mode

# A kubelet that has started a new pod has also taken stock of its static pods, so a restart of those has begun by now.
- name: Prove that its control plane is healthy
  fleetplay.cluster.health:
    control_plane: true
    node: "{{ cluster_node }}"
    kubeconfig: /etc/kubernetes/admin.conf
    known: "{{ cluster_known }}"
    stable_for: "{{ cluster_settle_time }}"
    timeout: "{{ cluster_ready_timeout }}"
  when: cluster_has_manifests and not ansible_check_mode

# Before the next gate, since some pods can run nowhere else.
- name: Uncordon the node
  fleetplay.cluster.drain:
    node: "{{ cluster_node }}"
    state: uncordoned
    only_own_cordon: true
    kubeconfig: "{{ cluster_kubeconfig }}"
  delegate_to: "{{ cluster_kubectl_host }}"
  throttle: "{{ cluster_throttle }}"

- name: Prove that its workloads are available again
  fleetplay.cluster.health:
    nodes: ["{{ cluster_node }}"]
    probe: false
    workloads: "{{ cluster_workloads }}"
    stable_for: "{{ canary_time | default(0) if inventory_hostname in cluster_step.canaries else 0 }}"
    kubeconfig: "{{ cluster_kubeconfig }}"
    timeout: "{{ cluster_ready_timeout }}"
  delegate_to: "{{ cluster_kubectl_host }}"
  throttle: "{{ cluster_throttle }}"
  when: not ansible_check_mode

- ansible.builtin.import_tasks: hook.yml
  vars: {cluster_hook: after_node}

- name: Note that the node is done
  ansible.builtin.file:
    path: "{{ cluster_marker }}"
    state: absent
  changed_when: false
  when: not ansible_check_mode
