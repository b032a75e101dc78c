- hosts: all
  gather_facts: false
  order: reverse_sorted
  vars: {release: v7}
  tasks:
    - name: Only the batch follows the order
      debug: {msg: "{{ [ansible_play_hosts, ansible_play_hosts_all, ansible_play_batch] }}"}
      run_once: true
    - block:
        - name: Roll out {{ release }}
          fail: {msg: "{{ release }} is broken"}
      rescue:
        - debug: {msg: "{{ [ansible_failed_task.name, ansible_failed_task.args.msg] }}"}
