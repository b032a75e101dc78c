- name: List those of Kubernetes' packages that are not held
  ansible.builtin.shell: >-
    dpkg-query --show --showformat '${Package} ${Status}\n' kubeadm kubelet kubectl 2>/dev/null
    | awk '$2 == "install" && $4 == "installed" { print $1 }'
  check_mode: false
  register: not_held
  changed_when: false
  when: ansible_facts.pkg_mgr == 'apt'

- name: Hold them
  ansible.builtin.command:
    argv: "{{ ['apt-mark', 'hold'] + not_held.stdout_lines }}"
  when: not_held.stdout_lines | default([]) | length > 0

- ansible.builtin.import_tasks: updates.yml
  check_mode: true
  vars:
    only_look: true

- ansible.builtin.import_tasks: needs-reboot.yml

- when: has_updates or needs_reboot
  block:
    - ansible.builtin.import_tasks: drain.yml
    - ansible.builtin.import_tasks: quorum.yml
    - ansible.builtin.import_tasks: updates.yml
    - ansible.builtin.import_tasks: needs-reboot.yml
    - ansible.builtin.import_tasks: quorum.yml
      when: needs_reboot

    - name: Reboot
      ansible.builtin.reboot:
        reboot_timeout: "{{ reboot_timeout | default(omit) }}"
      when: needs_reboot

- name: Read the boot's id
  ansible.builtin.slurp:
    src: /proc/sys/kernel/random/boot_id
  register: boot

# Ready alone could still be the kubelet's word from before the reboot.
- name: Wait until the node is ready
  fleetplay.cluster.wait:
    kind: node
    name: "{{ cluster_node }}"
    condition: Ready
    fields:
      status.nodeInfo.bootID: "{{ boot.content | b64decode | trim }}"
    kubeconfig: "{{ cluster_kubeconfig }}"
    timeout: "{{ cluster_ready_timeout }}"
  delegate_to: "{{ cluster_kubectl_host }}"
  throttle: "{{ cluster_throttle }}"
  when: not ansible_check_mode
