# Installs cluster_packages at cluster_version. A plan has not switched the repository, so it cannot ask that one.
- when: not (ansible_check_mode and cluster_repository is changed)
  block:
    - name: Install {{ cluster_packages | join(', ') }} with apt
      ansible.builtin.apt:
        name: "{{ cluster_packages | map('regex_replace', '$', '=' ~ cluster_version ~ '-*') }}"
        allow_change_held_packages: true
      diff: false
      register: from_apt
      when: ansible_facts.pkg_mgr == 'apt'

    - name: Hold them at that version
      ansible.builtin.command:
        argv: "{{ ['apt-mark', 'hold'] + cluster_packages }}"
      when: from_apt is changed and not ansible_check_mode

    - name: Install {{ cluster_packages | join(', ') }} with dnf
      ansible.builtin.dnf:
        name: "{{ cluster_packages | map('regex_replace', '$', '-' ~ cluster_version) }}"
        disable_excludes: all
      when: ansible_facts.pkg_mgr != 'apt'
