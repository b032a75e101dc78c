- name: A real reboot
  hosts: vm
  remote_user: deploy
  become: true
  gather_facts: false
  tasks:
    - {command: cat /proc/sys/kernel/random/boot_id, register: before}
    - copy: {content: kept, dest: /srv/kept}
    # Debian 12's policy lets logind schedule no shutdown, whoever asks.
    - command: setenforce 0
    - {reboot: , register: reboot}
    - {command: cat /proc/sys/kernel/random/boot_id, register: after}
    - {shell: id -un; getenforce; cat /srv/kept, register: back}
    - assert:
        that:
          - reboot is changed and reboot.rebooted and reboot.elapsed > 0
          - before.stdout != after.stdout
          - back.stdout_lines == ['root', 'Enforcing', 'kept']
