# Every way of using the secrets in `values`. It runs once as it is, and once under no_log.
- vars:
    forms: >-
      {{ values + values | map('string') | map('urlencode') | list + values | map('string') | map('b64encode') | list
         + values | map('to_json') | list + values | map('string') | map('quote') | list }}
    text: |
      {{ forms | join('\n') }}
      {{ {'a long key that moves the place of folding': values} | to_nice_yaml }}
      {{ values | to_yaml }} {{ values | to_json | to_json }} {{ values | to_json | b64encode }}
      {{ ('user:' ~ values | join(':')) | b64encode | urlencode }} {{ {'all': values | join} | urlencode }}
  ignore_errors: true
  block:
    - name: Named after {{ named }}
      debug: {msg: "{{ text }}"}
    - debug: {var: item}
      loop: "{{ forms }}"
    - set_fact: {copied: "{{ text }}"}
    - set_stats: {data: {copied: "{{ text }}"}, per_host: true}
    - copy: {content: "{{ text }}", dest: "/srv/asked-for/{{ run }}-{{ hides }}"}
      notify: Told of {{ named }}
    - fail: {msg: "{{ text }}"}
    - debug: {msg: "{{ {}[item | string] }}"}
      loop: "{{ values }}"
    - copy: {src: "{{ values | first }}", dest: /srv/asked-for/}
    - debug: {msg: "{{ lookup('file', values | first, errors='warn') }}"}
    - {ping: , when: values | first}
    - answers: {warnings: ["{{ text }}"]}
    - include_tasks: nothing.yml
      loop: "{{ values }}"
    - command: cat
      args: {stdin: "{{ text }}"}
      register: echoed
      until: echoed.stdout == ''
      retries: 1
      delay: 0
    - shell: cat /proc/[0-9]*/cmdline >/srv/lists/{{ run }}-{{ hides }}
      args: {stdin: "{{ text }}"}
      environment: {TEXT: "{{ text }}"}
    - shell: printenv TEXT; printenv TEXT >&2; tail -f -- /dev/null {{ item | string | quote }} 2>/dev/null
      environment: {TEXT: "{{ text }}"}
      loop: ["{{ values | join(' ') }}"]
      timeout: 3
      vars: {fleetplay_diagnose: 'printenv TEXT'}
    - debug:
        msg: "{{ lookup('pipe', '/bin/echo ' ~ values | join(' ') | quote ~ ' >&2; sleep 1.5') }}"
