# Takes the lock or renews it. A run that has lost it to another stops here.
- name: Hold the cluster's lock
  fleetplay.cluster.lock:
    holder: "{{ cluster_holder }}"
    process: "{{ cluster_process }}"
    take_from: "{{ cluster_take_from }}"
    duration: "{{ lock_duration | default(omit) }}"
    kubeconfig: "{{ cluster_kubeconfig }}"
    timeout: "{{ cluster_ready_timeout }}"
  delegate_to: "{{ cluster_kubectl_host }}"
  changed_when: false
  run_once: true
  vars:
    fleetplay_diagnose: []
