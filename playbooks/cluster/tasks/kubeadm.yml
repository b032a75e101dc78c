- name: Switch to the release's repository
  fleetplay.cluster.repository:
    version: "{{ cluster_version }}"
  when: switch_repository | default(true) | bool

- name: Read its lists of packages
  ansible.builtin.apt:
    update_cache: true
  changed_when: false
  when: ansible_facts.pkg_mgr == 'apt'

- name: Forget its old lists of packages
  ansible.builtin.command: dnf clean expire-cache
  changed_when: false
  when: ansible_facts.pkg_mgr != 'apt'

- ansible.builtin.import_tasks: packages.yml
  vars:
    cluster_packages: [kubeadm]

- ansible.builtin.import_tasks: quorum.yml

- name: Upgrade with kubeadm
  fleetplay.cluster.kubeadm_upgrade:
    version: "{{ cluster_version }}"
    after: "{{ hostvars.localhost.cluster_versions[cluster_step_number - 1] if cluster_step_number > 0 else omit }}"
    timeout: "{{ kubeadm_timeout | default(omit) }}"
  module_defaults:
    fleetplay.cluster.kubeadm_upgrade: "{{ cluster_kubeadm }}"
  register: kubeadm_run
