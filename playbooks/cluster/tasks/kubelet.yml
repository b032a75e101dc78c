- name: Upgrade a worker with kubeadm
  ansible.builtin.include_tasks: kubeadm.yml
  when: not cluster_is_control_plane

- name: See whether the node runs the new kubelet
  fleetplay.cluster.wait:
    kind: node
    name: "{{ cluster_node }}"
    version: "{{ cluster_version }}"
    kubeconfig: "{{ cluster_kubeconfig }}"
    warn: false
  delegate_to: "{{ cluster_kubectl_host }}"
  throttle: "{{ cluster_throttle }}"
  check_mode: true
  register: node_now

- when: not node_now.ready or kubeadm_run is changed
  block:
    - ansible.builtin.import_tasks: drain.yml

    # A new kubelet may restart the node's static pods, and its package may restart the kubelet.
    - ansible.builtin.import_tasks: quorum.yml

    - ansible.builtin.import_tasks: packages.yml
      vars:
        cluster_packages: [kubelet, kubectl]

    # The download may have been slow, or the run may have been resumed there.
    - ansible.builtin.import_tasks: lock.yml
    - ansible.builtin.import_tasks: quorum.yml

    - name: Restart the kubelet
      ansible.builtin.systemd:
        name: kubelet
        state: restarted
        daemon_reload: true

    # Ready alone could still be the old kubelet's word.
    - name: Wait until the node is ready at the new version
      fleetplay.cluster.wait:
        kind: node
        name: "{{ cluster_node }}"
        version: "{{ cluster_version }}"
        kubeconfig: "{{ cluster_kubeconfig }}"
        timeout: "{{ cluster_ready_timeout }}"
      delegate_to: "{{ cluster_kubectl_host }}"
      throttle: "{{ cluster_throttle }}"
      when: not ansible_check_mode
