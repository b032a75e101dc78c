- name: Release the cluster's lock
  fleetplay.cluster.lock:
    holder: "{{ cluster_holder }}"
    state: released
    kubeconfig: "{{ cluster_kubeconfig }}"
    timeout: 30
  delegate_to: "{{ cluster_kubectl_host }}"
  changed_when: false
  throttle: 1
