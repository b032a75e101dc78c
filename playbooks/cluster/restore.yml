# Puts etcd and the control plane's manifests back as they were at a snapshot. All that the cluster has stored since
# is lost, and its API is down meanwhile. docs/cluster.md says when to use it.
#
#   fleetplay run -i east.ini playbooks/cluster/restore.yml -e snapshot=/var/backups/fleetplay/20260102T030405Z
- name: Restore etcd
  hosts: control_plane
  become: true
  gather_subset: [min]
  any_errors_fatal: true
  vars_files: [settings.yml]
  vars:
    source: "{{ snapshot_host | default(groups.control_plane[0]) }}"
    manifests: /etc/kubernetes/manifests
    restorer: "{{ manifests }}/etcd-restore.yaml"
    restored: "{{ etcd['data-dir'] }}/restored-{{ stamp }}"
    fleetplay_diagnose: "{{ cluster_journals }}"
  tasks:
    - name: Check that a snapshot is given, and that all members take part
      ansible.builtin.assert:
        that: [snapshot is defined, ansible_play_hosts | sort == groups.control_plane | sort]
        fail_msg: Give the snapshot's folder, as in -e snapshot=/var/backups/fleetplay/NAME, and leave out no host of control_plane
        quiet: true
      run_once: true

    - name: Find the snapshot
      ansible.builtin.stat: {path: "{{ snapshot }}/etcd.db", checksum_algorithm: sha256}
      register: original
      failed_when: not original.stat.exists
      delegate_to: "{{ source }}"
      run_once: true

    - name: Verify it
      fleetplay.cluster.etcd_snapshot: {dest: "{{ snapshot }}"}
      check_mode: true
      delegate_to: "{{ source }}"
      run_once: true

    - name: Read what etcd's manifest had then
      ansible.builtin.command:
        argv: [grep, -E, -e, '--(name|data-dir|initial-advertise-peer-urls)=|^ *(- )?image:', "{{ snapshot }}/manifests/etcd.yaml"]
      check_mode: false
      changed_when: false
      register: saved

    - name: Note it
      ansible.builtin.set_fact:
        etcd: "{{ dict(saved.stdout | regex_findall('(image|name|data-dir|peer-urls)(?:=|: +)[\"\\x27]?([^\"\\x27\\s]+)')) }}"

    - name: Name this restore
      ansible.builtin.set_fact:
        stamp: "{{ now(utc=true).strftime('%Y%m%d%H%M%S') }}"
        members: "{% for host in ansible_play_hosts %}{{ hostvars[host].etcd.name }}={{ hostvars[host].etcd['peer-urls'] }}{{ '' if loop.last else ',' }}{% endfor %}"
      run_once: true

    # Each host has taken a snapshot of its own, but all members must start from the same one.
    - name: Look for the host's copy of it
      ansible.builtin.stat: {path: "{{ snapshot }}/restore.db", checksum_algorithm: sha256}
      register: own_copy

    - name: Copy it on its own host
      ansible.builtin.copy: {src: "{{ snapshot }}/etcd.db", dest: "{{ snapshot }}/restore.db", remote_src: true, mode: "0600"}
      when: inventory_hostname == source

    # It holds the cluster's secrets, so it passes through the controller's memory only.
    - when: inventory_hostname != source and own_copy.stat.checksum | default('') != original.stat.checksum
      no_log: true
      block:
        - name: Read it for the other hosts
          ansible.builtin.slurp: {src: "{{ snapshot }}/etcd.db"}
          delegate_to: "{{ source }}"
          register: content

        - name: Write it there
          ansible.builtin.shell:
            cmd: umask 077 && base64 --decode >{{ (snapshot ~ '/restore.db') | quote }}
            stdin: "{{ content.content }}"

    # etcd's own image has the tool, so the hosts need none. The second container starts only if the first succeeds.
    - block:
        - name: Unpack the snapshot beside etcd's data
          ansible.builtin.copy:
            dest: "{{ restorer }}"
            content: "{{ pod | to_json }}"
            mode: "0600"
          vars:
            pod:
              apiVersion: v1
              kind: Pod
              metadata: {name: "etcd-restore-{{ stamp }}", namespace: kube-system}
              spec:
                hostNetwork: true
                priorityClassName: system-node-critical
                restartPolicy: Never
                volumes:
                  - {name: snapshot, hostPath: {path: "{{ snapshot }}"}}
                  - {name: data, hostPath: {path: "{{ etcd['data-dir'] }}", type: DirectoryOrCreate}}
                initContainers:
                  - name: unpack
                    image: "{{ etcd.image }}"
                    volumeMounts: [{name: snapshot, mountPath: /snapshot}, {name: data, mountPath: "{{ etcd['data-dir'] }}"}]
                    command:
                      - etcdutl
                      - snapshot
                      - restore
                      - /snapshot/restore.db
                      - --data-dir={{ restored }}
                      - --name={{ etcd.name }}
                      - --initial-advertise-peer-urls={{ etcd['peer-urls'] }}
                      - --initial-cluster={{ members }}
                      - --initial-cluster-token=restored-{{ stamp }}
                      # Else clients that have seen later revisions would keep their caches.
                      - --bump-revision=1000000000
                      - --mark-compacted
                containers:
                  - {name: done, image: "{{ etcd.image }}", command: [etcdutl, version]}

        - name: Wait until it is unpacked
          ansible.builtin.shell: ls /var/log/pods/kube-system_etcd-restore-{{ stamp }}-*/done/*.log
          changed_when: false
          register: unpacked
          until: unpacked.rc == 0
          retries: "{{ cluster_ready_timeout | int // 3 }}"
          delay: 3
          when: not ansible_check_mode
      always:
        - name: Remove the pod that unpacks
          ansible.builtin.file: {path: "{{ restorer }}", state: absent}

    - name: Stop the control plane
      ansible.builtin.shell: |
        set -e
        kept={{ (snapshot ~ '/replaced-' ~ stamp) | quote }}
        mkdir -p "$kept"
        for name in kube-apiserver kube-controller-manager kube-scheduler etcd; do
          if [ -e {{ manifests }}/$name.yaml ]; then mv {{ manifests }}/$name.yaml "$kept"; fi
        done

    - name: Wait until it has stopped
      ansible.builtin.shell: "! cat /proc/[0-9]*/comm 2>/dev/null | grep -x -e etcd -e kube-apiserver"
      changed_when: false
      register: stopped
      until: stopped.rc == 0
      retries: "{{ cluster_ready_timeout | int // 3 }}"
      delay: 3
      when: not ansible_check_mode

    - name: Exchange etcd's data, and keep the old
      ansible.builtin.shell:
        cmd: |
          set -e
          cd {{ etcd['data-dir'] | quote }}
          if [ -e member ]; then mv member replaced-{{ stamp }}; fi
          mv restored-{{ stamp }}/member member
          rmdir restored-{{ stamp }}
        removes: "{{ restored }}/member"

    - name: Start the control plane as it was
      ansible.builtin.shell: cp {{ snapshot | quote }}/manifests/*.yaml {{ manifests }}

    - name: Restart the kubelet
      ansible.builtin.systemd: {name: kubelet, state: restarted}

    - when: not ansible_check_mode
      block:
        - name: Prove that the control plane is healthy
          fleetplay.cluster.health:
            control_plane: true
            node: "{{ cluster_node }}"
            kubeconfig: /etc/kubernetes/admin.conf
            stable_for: "{{ cluster_settle_time }}"
            timeout: "{{ cluster_ready_timeout }}"

        - name: Ask who had the cluster's lock at the snapshot
          fleetplay.cluster.lock: {holder: restore, state: query, kubeconfig: /etc/kubernetes/admin.conf}
          register: cluster_lock
          run_once: true

        - name: Release it
          fleetplay.cluster.lock:
            holder: "{{ cluster_lock.held_by.holder }}"
            state: released
            kubeconfig: /etc/kubernetes/admin.conf
          when: cluster_lock.held_by is not none
          run_once: true
