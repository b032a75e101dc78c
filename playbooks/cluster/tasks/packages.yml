# Installs cluster_packages at cluster_version. In check mode the host's lists may lack them; the preflight has found them.
- when: not ansible_check_mode
  block:
    - name: Install {{ cluster_packages | join(', ') }} with apt
      ansible.builtin.apt:
        name: "{{ cluster_packages | map('regex_replace', '$', '=' ~ cluster_version ~ '-*') }}"
        allow_change_held_packages: true
      diff: false
      register: from_apt
      when: ansible_facts.pkg_mgr == 'apt'

    # Also if they were installed already: a run may have stopped between the two.
    - name: Hold them at that version
      ansible.builtin.command:
        argv: "{{ ['apt-mark', 'hold'] + cluster_packages }}"
      changed_when: from_apt is changed
      when: ansible_facts.pkg_mgr == 'apt'

    - name: Install {{ cluster_packages | join(', ') }} with dnf
      ansible.builtin.dnf:
        name: "{{ cluster_packages | map('regex_replace', '$', '-' ~ cluster_version) }}"
        disable_excludes: all
      when: ansible_facts.pkg_mgr != 'apt'
