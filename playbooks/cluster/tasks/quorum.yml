- name: Check that etcd can spare this member
  fleetplay.cluster.health:
    taking_down: true
    known: "{{ cluster_known }}"
    accept: "{{ cluster_accept }}"
    kubeconfig: /etc/kubernetes/admin.conf
    timeout: "{{ cluster_ready_timeout }}"
  when: cluster_has_manifests and not ansible_check_mode
