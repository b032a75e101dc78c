# Installs all updates. With only_look, which goes with check mode, it sets has_updates.
- name: "{{ 'Look for' if only_look | default(false) else 'Install' }} updates with apt"
  ansible.builtin.apt:
    upgrade: dist
  register: from_apt
  when: ansible_facts.pkg_mgr == 'apt'

- name: "{{ 'Look for' if only_look | default(false) else 'Install' }} updates with dnf"
  ansible.builtin.dnf:
    name: "*"
    state: latest
    exclude: [kubeadm, kubelet, kubectl]
  register: from_dnf
  when: ansible_facts.pkg_mgr != 'apt'

- name: Note whether there are updates
  ansible.builtin.set_fact:
    has_updates: "{{ from_apt is changed or from_dnf is changed }}"
  when: only_look | default(false)
