# Passes under Ansible too.
- hosts: localhost
  gather_facts: false
  vars:
    services:
      web: {enabled: true, port: 80, key: "{{ web_key }}"}
      mail: {enabled: false, port: "{{ mail_port }}"}
    unsure: {mail: {enabled: "{{ mail_enabled }}"}}
    layers: [{path: /x, mode: "0600"}, {mode: "{{ mode | default(omit) }}"}]
    conditions: [{holds: 1 < 2}]
  tasks:
    - {command: "echo 1 < 2", register: hostile}
    - set_fact: {settings: "{{ layers | merged }}"}
    - {debug: {msg: "{{ unsure | enabled }}"}, ignore_errors: true, register: read}
    - {debug: {msg: ran}, when: "{{ (conditions | merged).holds }}", register: trusted}
    - {debug: {msg: ran}, when: "{{ ([hostile] | merged).stdout }}", ignore_errors: true, register: refused}
    - assert:
        quiet: true
        that:
          - settings == dict(path='/x')
          - (services | enabled).keys() | list == ['web']
          - (services | enabled).web.port == 80
          - (services | enabled).web.key | default('unset') == 'unset'
          - read is failed and 'mail_enabled' in read.msg
          - trusted is not skipped and refused is failed
          - "'a b' | wordcount == 'counted here'"
