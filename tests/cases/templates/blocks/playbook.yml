- hosts: localhost
  gather_facts: false
  vars: {site: shop, upstream: none}
  tasks:
    - name: A block within a macro can be overridden, and an included file's header is text
      debug: {msg: "{{ lookup('template', item ~ '.j2') }}"}
      loop: [site, proxy, cached, includer]
