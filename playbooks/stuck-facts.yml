# An upgrade sat for 16 hours in a custom facts module, with nothing on screen.
# Here the last node's package query waits for a lock for ever. The other nodes finish.
#
#   fleetplay run -i playbooks/demo.ini playbooks/stuck-facts.yml
- name: Upgrade the cluster
  hosts: demo
  gather_facts: false
  vars:
    fleetplay_notice: 2s  # 30s by default
    fleetplay_stall: 3s  # 30m by default
  environment:
    PATH: "{{ stand_ins }}:/usr/bin:/bin"
    BROKEN: "{{ inventory_hostname == groups.demo | last }}"
  tasks:
    - name: Gather cluster facts
      cluster_facts:

    - name: Go on with the upgrade
      ansible.builtin.debug:
        msg: upgrading from {{ cluster_version | default('an unknown version') }}
