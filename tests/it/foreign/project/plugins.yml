# Passes under Ansible too.
- hosts: localhost
  gather_facts: false
  vars:
    one: 1
    two: "{{ one + 1 }}"
    odd: {1: 2001-02-03, $: 123456789012345678901234567890, none: null, real: 1.5}
  tasks:
    - {command: {argv: [printf, '%s', '{', '{ 6 * 7 }', '}']}, register: hostile}
    - set_fact: {from_host: "{{ hostile.stdout }}"}
    - set_fact: {without_a: "{{ {'a': omit, 'b': 1} | same }}"}
    - add_host: {name: other, colour: red}
    - {debug: {msg: "{{ item }}"}, with_rendered: [one, two], register: looped}
    - courier: {text: "{{ from_host }}", back: "{{ playbook_dir }}/returned"}
      loop: [1]
      register: sent
    - {courier: {refuse: because}, ignore_errors: true, register: refused}
    - {stamped_copy: {content: letter, dest: "{{ playbook_dir }}/letter"}, register: copied}
    - {debug: {msg: "{{ 'raise' | misbehave }}"}, ignore_errors: true, register: raised}
    - assert:
        quiet: true
        that:
          - 3 | times == 6 and 'ab' | times(by=3) == 'ababab' and [1, 2] | map('times', 5) | list == [5, 10]
          - odd | same == odd
          - without_a == dict(b=1)
          - "'two' | variable == 2"
          - "'/a/b' | basename == 'not the native one' and '/a/b' | ansible.builtin.basename == 'b'"
          - "'a' | acme.tools.shout == 'A'"
          - 6 is multiple_of 3 and [3, 4] | select('multiple_of', 2) | list == [4]
          - missing | times | default('spared') == 'spared'
          - query('rendered', 'one', 'two') == [1, 2] and lookup('rendered', 'colour', of_host='other') == 'red'
          - looped.results | map(attribute='item') | list == [1, 2]
          - raised.msg is search("filter plugin 'misbehave' failed. as asked")
          - refused is failed and refused.msg == 'refused' and refused.why == 'because'
          - copied is changed and lookup('file', 'letter') == 'letter (stamped)'
    - name: A host's text is never evaluated
      vars: {parcel: "{{ sent.results[0] }}"}
      assert:
        quiet: true
        that:
          - from_host | length == 11 and from_host | same == from_host and 'from_host' | variable == from_host
          - lookup('rendered', 'from_host') == from_host and lookup('rendered', from_host) == from_host
          - lookup('rendered', 'from_host', of_host='localhost') == from_host
          - parcel.evaluated == from_host and parcel.read == from_host ~ ' and more'
          - lookup('file', 'returned') == from_host
          - parcel.size == 11 and parcel.greeting == 'Dear courier' and parcel.folder is not exists
    - name: Plugins of installed collections
      ansible.utils.update_fact: {updates: [{path: odd.real, value: 2}]}
      vars: {odd: {real: 1}}
      register: updated
    - assert:
        quiet: true
        that:
          - updated.odd.real == 2
          - "['1.10', '1.2'] | community.general.version_sort == ['1.2', '1.10']"
          - "'community.general.ufw' is community.general.a_module"
          - "query('community.general.dependent', {'a': '[two]'}, {'b': '[item.a * 2]'}) == [{'a': 2, 'b': 4}]"
