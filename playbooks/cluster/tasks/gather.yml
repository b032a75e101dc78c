# What the preflight needs to know of each host. cluster_records are further names of files that mean unfinished work.
- name: Gather cluster facts
  fleetplay.cluster.facts:
    node: "{{ cluster_node }}"
  throttle: 5

- name: Check that the packages come from apt or dnf
  ansible.builtin.assert:
    that: ansible_facts.pkg_mgr in ['apt', 'dnf', 'dnf5'] and not ansible_facts.cluster.ostree
    fail_msg: These playbooks need apt or dnf, on a host that is not an ostree one
    quiet: true

- name: Check that the hooks exist
  ansible.builtin.assert:
    that: cluster_hook_file | length > 0
    fail_msg: "{{ cluster_hook }}: {{ cluster_hooks[cluster_hook] }} is neither in this folder nor beside the inventory"
    quiet: true
  loop: "{{ cluster_hooks | dict2items | selectattr('value') | map(attribute='key') }}"
  loop_control: {loop_var: cluster_hook}

- name: Name this run
  ansible.builtin.set_fact:
    cluster_holder: "{{ lookup('pipe', 'echo $(id -un)@$(uname -n)/$PPID') }}/{{ now(utc=true).strftime('%Y%m%dT%H%M%SZ') }}"
    cluster_run_began: "{{ now(utc=true).strftime('%Y%m%dT%H%M%SZ') }}"
  run_once: true

- name: Ask who has the cluster's lock
  fleetplay.cluster.lock:
    holder: "{{ cluster_holder }}"
    state: query
    kubeconfig: "{{ cluster_kubeconfig }}"
  delegate_to: "{{ cluster_kubectl_host }}"
  register: cluster_lock
  run_once: true

# A run that was killed cannot release the lock. Only on its own controller is it known to be over.
- name: Note whose lock may be taken over
  ansible.builtin.set_fact:
    cluster_take_from: "{{ cluster_lock.held_by.holder if is_over else take_lock_from | default(none) }}"
  vars:
    theirs: "{{ (cluster_lock.held_by.process | default('')).split() }}"
    is_over: >-
      {{ theirs | length == 2 and theirs[0] == cluster_process.split()[0]
         and lookup('pipe', 'kill -0 %d 2>/dev/null || echo over' % (theirs[1] | int)) == 'over' }}
  run_once: true

- name: Check that no other run has it
  ansible.builtin.import_tasks: lock.yml
  check_mode: true

- name: Look for work that an earlier run has left
  ansible.builtin.find:
    paths: "{{ cluster_marker | dirname }}"
    patterns: "{{ [cluster_marker | basename] + cluster_records }}"
  register: cluster_left
