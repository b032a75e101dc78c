# The task that failed has shown the node's logs already.
- vars:
    fleetplay_diagnose: []
  block:
    - name: List the cordoned nodes
      fleetplay.cluster.wait:
        kind: node
        fields: {spec.unschedulable: false}
        kubeconfig: "{{ cluster_kubeconfig }}"
        timeout: 30
        warn: false
      delegate_to: "{{ cluster_kubectl_host }}"
      check_mode: true
      throttle: "{{ cluster_throttle }}"
      register: schedulable
      ignore_errors: true
      ignore_unreachable: true

    - ansible.builtin.import_tasks: unlock.yml
      ignore_errors: true
      ignore_unreachable: true

    - name: Stop here
      ansible.builtin.fail:
        msg: >-
          {% if ansible_failed_task is defined %}Stopped at "{{ ansible_failed_task.name }}" on {{ inventory_hostname }}.
          {%- else %}Stopped: {{ ansible_play_hosts_all | difference(ansible_play_hosts) | join(', ') }} cannot be reached.
          {%- endif %}
          Left cordoned:
          {{ (schedulable.pending | map(attribute='name') | join(', ') or 'none') if schedulable.pending is defined
             else 'unknown, since the API server could not be asked' }}.
          Mend the cause, then run the same command again: unlike `fleetplay resume`, that checks the cluster afresh.
