- name: Run the hook {{ cluster_hook }}
  ansible.builtin.include_tasks: "{{ cluster_hook_file }}"
  when: cluster_hooks[cluster_hook] | length > 0
