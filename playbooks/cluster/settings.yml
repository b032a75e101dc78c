# What the playbooks work out from your variables. Those are the names before each `default`: set them in the inventory.
cluster_node: "{{ node_name | default(ansible_facts.nodename | lower) }}"
cluster_kubectl_host: "{{ kubectl_host | default(groups.control_plane[0]) }}"
cluster_kubeconfig: "{{ kubeconfig | default('/etc/kubernetes/admin.conf') }}"
cluster_ready_timeout: "{{ ready_timeout | default(300) }}"
cluster_settle_time: "{{ settle_time | default(15) }}"
cluster_accept: "{{ preflight_accept | default([]) }}"
cluster_is_control_plane: "{{ inventory_hostname in groups.control_plane }}"
cluster_has_manifests: "{{ ansible_facts.cluster.versions.control_plane is not none }}"
cluster_marker: /var/lib/kubelet/fleetplay-maintenance.started
cluster_workloads: >-
  {{ cluster_before_drain.workloads | default({}) | combine((cluster_evicted_earlier.content | b64decode or '{}') | from_json) }}
# Tasks that run kubectl for many hosts take turns. A drain runs up to four at once.
cluster_throttle: "{{ drains_at_once | default(5) }}"

# The preflight leaves the steps with localhost, since a play's `hosts` and `serial` see no host's own variables.
cluster_step: "{{ hostvars.localhost.cluster_steps[cluster_step_number] | default({}) }}"
cluster_version: "{{ hostvars.localhost.cluster_versions[cluster_step_number] | default('') }}"
cluster_target: "{{ kubernetes_version | string | regex_replace('^v', '') }}"

# This controller, as far as its process ids reach, and this run's process on it.
cluster_process: >-
  {{ lookup('pipe', 'echo $(id -u)@$(uname -n)/$(cat /proc/sys/kernel/random/boot_id 2>/dev/null)/$(readlink /proc/self/ns/pid) $PPID') }}

cluster_drain:
  ignore_daemonsets: true
  force: "{{ drain_force | default(none) }}"
  delete_emptydir_data: "{{ drain_delete_emptydir_data | default(none) }}"
  disable_eviction: "{{ drain_disable_eviction | default(none) }}"
  remove_finalizers: "{{ drain_remove_finalizers | default(none) }}"
  force_delete: "{{ drain_force_delete | default(none) }}"
  grace_period: "{{ drain_grace_period | default(none) }}"
  pod_selector: "{{ drain_pod_selector | default(none) }}"
  skip_wait_for_delete_timeout: "{{ drain_skip_wait_for_delete_timeout | default(none) }}"

cluster_applies: "{{ inventory_hostname == groups.control_plane[0] }}"
cluster_kubeadm:
  mode: "{{ 'apply' if cluster_applies else 'node' }}"
  node: "{{ cluster_node }}"
  kubeadm: "{{ kubeadm_program | default(none) }}"
  kubeconfig: "{{ kubeadm_kubeconfig | default(none) }}"
  certificate_renewal: "{{ kubeadm_certificate_renewal | default(none) }}"
  etcd_upgrade: "{{ kubeadm_etcd_upgrade | default(none) }}"
  ignore_preflight_errors: "{{ kubeadm_ignore_preflight_errors | default(none) }}"
  patches: "{{ kubeadm_patches | default(none) }}"
  config: "{{ kubeadm_config | default(none) }}"
  rootfs: "{{ kubeadm_rootfs | default(none) }}"
  # The two commands have different phases and flags.
  skip_phases: "{{ (kubeadm_apply_skip_phases if cluster_applies else kubeadm_node_skip_phases) | default(kubeadm_skip_phases) | default(none) }}"
  extra_args: "{{ (kubeadm_apply_extra_args if cluster_applies else kubeadm_node_extra_args) | default(kubeadm_extra_args) | default(none) }}"

cluster_hooks:
  before_node: "{{ before_node | default('') }}"
  after_node: "{{ after_node | default('') }}"
  before_control_plane: "{{ before_control_plane | default('') }}"
  after_control_plane: "{{ after_control_plane | default('') }}"
cluster_hook_file: >-
  {{ lookup('first_found', [cluster_hooks[cluster_hook] | realpath, [inventory_dir | default('.', true), cluster_hooks[cluster_hook]] | path_join], skip=true) }}

cluster_runtime_unit: "{{ ansible_facts.cluster.runtime.name | default('containerd') }}"
cluster_static_pod_logs: >-
  for name in etcd kube-apiserver kube-controller-manager kube-scheduler; do
  ls -t /var/log/pods/kube-system_$name-*/*/*.log 2>/dev/null | head -n 1 | xargs -r tail -v -n 4; done
# A worker's kubelet may complain each second that it has no static pods.
cluster_journals: >-
  {{ ['journalctl --no-pager --lines 200 --unit kubelet | grep -v "Unable to read config path" | tail -n 20',
      'journalctl --no-pager --lines 10 --unit ' ~ cluster_runtime_unit | quote]
     + ([cluster_static_pod_logs] if cluster_is_control_plane else []) }}
