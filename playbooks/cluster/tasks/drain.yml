- ansible.builtin.import_tasks: lock.yml

- name: Note the workloads on the node
  fleetplay.cluster.health:
    workloads_on: "{{ cluster_node }}"
    kubeconfig: "{{ cluster_kubeconfig }}"
  delegate_to: "{{ cluster_kubectl_host }}"
  throttle: "{{ cluster_throttle }}"
  register: cluster_before_drain
  when: not ansible_check_mode

- name: Keep them for a later run, if this one stops
  ansible.builtin.copy:
    dest: "{{ cluster_marker }}"
    content: "{{ cluster_workloads | to_json }}"
  changed_when: false
  when: not ansible_check_mode

- name: Drain the node
  fleetplay.cluster.drain:
    node: "{{ cluster_node }}"
    kubeconfig: "{{ cluster_kubeconfig }}"
    timeout: "{{ drain_timeout | default(omit) }}"
  module_defaults:
    fleetplay.cluster.drain: "{{ cluster_drain }}"
  delegate_to: "{{ cluster_kubectl_host }}"
  throttle: "{{ cluster_throttle }}"
