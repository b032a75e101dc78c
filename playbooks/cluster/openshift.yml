# Requests an update of OpenShift 4 and follows it to the last node. It needs only oc or kubectl, and a kubeconfig.
#
#   fleetplay plan playbooks/cluster/openshift.yml -e openshift_version=4.19.1
#   fleetplay run  playbooks/cluster/openshift.yml -e openshift_version=4.19.1
#
# The cluster does the work, and goes on if this run ends. Run it again to go on following.
- name: Update OpenShift
  hosts: "{{ kubectl_host | default('localhost') }}"
  gather_facts: false
  tasks:
    - name: Check that a version is given
      ansible.builtin.assert:
        that: openshift_version is defined
        fail_msg: Give the version to update to, as in -e openshift_version=4.19.1
        quiet: true

    - name: Request the update and follow it
      fleetplay.cluster.openshift_update:
        version: "{{ openshift_version }}"
        channel: "{{ openshift_channel | default(omit) }}"
        image: "{{ openshift_image | default(omit) }}"
        accept: "{{ preflight_accept | default(omit) }}"
        timeout: "{{ update_timeout | default(omit) }}"
        kubeconfig: "{{ kubeconfig | default(omit) }}"
        context: "{{ kubeconfig_context | default(omit) }}"
