# releases: all
- hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars:
    word: shop
    shop_port: 8080
    site: {shop: 1, a b: 2, none: null, listed: "[1]"}
    nothing: null
    listed: "[1]"
    spaced: a b
    holed: {a: "{{ missing }}"}
  tasks:
    - include_role: {name: shop}
    - {name: "{{ word }} of {{ missing }}", debug: {var: missing}}
    - debug: {var: holed}
    - debug: {var: "{{ word }}_port"}
    - debug: {var: "{{ word | lower }}_port"}
    - debug: {var: "site['{{ spaced }}']"}
    - debug: {var: "{{ item }}"}
      loop: [site.shop, site.none, nothing, listed, site.listed, "[1] | to_json"]
      loop_control: {index_var: index}
    - debug: {var: "{{ missing }}_port"}
    - {group_by: {key: "{{ spaced }}", parents: [c d]}}
    - debug: {var: group_names}
    - {ping: , loop: [1], register: looped}
    - debug: {msg: "{{ looped.keys() | sort }}"}
    - copy: {dest: "{{ playbook_dir }}/{{ item.key }}.j2", content: "{{ item.value }}"}
      loop: "{{ files | dict2items }}"
      loop_control: {label: "{{ item.key }}"}
      vars:
        files:
          plain: "a\r\nb\r\n"
          header: !unsafe "#jinja2: newline_sequence: '\\r\\n'\na\n{{ 1 }}\n"
          unix: "a\nb\n"
    - template: {src: plain.j2, dest: "{{ playbook_dir }}/plain"}
    - template: {src: header.j2, dest: "{{ playbook_dir }}/header"}
    - template: {src: unix.j2, dest: "{{ playbook_dir }}/unix", newline_sequence: "\r\n"}
    - debug: {msg: "{{ query('file', 'plain', 'header', 'unix', rstrip=false) + query('template', 'plain.j2') }}"}
