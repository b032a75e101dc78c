# Thirty calls of a project's own module on each host, which needs no change after the first run.
- hosts: fleet
  remote_user: deploy
  become: true
  gather_facts: false
  tasks:
    - name: Settings
      setting: {path: "/etc/shop-{{ item }}", value: "{{ item }}"}
      loop: "{{ range(30) | list }}"
