- ansible.builtin.import_tasks: lock.yml

# While this file exists, a later run takes the node up again: its gates and its last hook are still owed.
- name: Note that work on the node has begun
  ansible.builtin.copy:
    dest: "{{ cluster_marker }}"
    content: "{}"
    mode: "0644"
    force: false
  changed_when: false
  when: not ansible_check_mode

- name: Read the workloads that an earlier run has evicted from it
  ansible.builtin.slurp:
    src: "{{ cluster_marker }}"
  register: cluster_evicted_earlier
  when: not ansible_check_mode

- ansible.builtin.import_tasks: hook.yml
