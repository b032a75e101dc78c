- hosts: localhost
  gather_facts: false
  ignore_errors: true
  diff: true
  vars:
    here: "{{ playbook_dir }}"
    # Of these, only their presence is recorded.
    varying: [uid, gid, owner, group, mode, secontext, backup_file, elapsed, src, date, server]
    left_out: [exception, deprecations, warnings, failed, body]
    result: "{{ r | dict2items | rejectattr('key', 'in', varying + left_out) | items2dict }}"
    site: "http://127.0.0.1:{{ server.stdout }}"
  tasks:
    - {command: "{{ ansible_playbook_python }} server.py", register: server}
    - {uri: {url: "{{ site }}/file"}, register: r}
    - &show {debug: {msg: "{{ [result | to_json | replace(':' ~ server.stdout, ':PORT') | from_json, varying | select('in', r)] }}"}}
    - {uri: {url: "{{ site }}/file", return_content: true, method: HEAD}, register: r}
    - *show
    - {uri: {url: "{{ site }}/file"}, check_mode: true, register: r}
    - *show
    - {uri: {url: "{{ site }}/echo?a=1", method: POST, body_format: json, body: {a: [1, é]}, headers: {X-Test: one}}, register: r}
    - *show
    - {uri: {url: "{{ site }}/echo", method: PUT, body_format: form-urlencoded, body: {a: b c, d: [1, 2]}}, register: r}
    - *show
    - {uri: {url: "{{ site }}/echo", method: POST, body: plain}, register: r}
    - *show
    - {uri: {url: "{{ site }}/echo", method: POST, src: upload}, register: r}
    - *show
    - {uri: {url: "{{ site }}/status/404"}, register: r}
    - *show
    - {uri: {url: "{{ site }}/status/500", status_code: [200, 500], return_content: true}, register: r}
    - *show
    - {uri: {url: "{{ site }}/moved"}, register: r}
    - *show
    - {uri: {url: "{{ site }}/moved", method: POST, status_code: 302}, register: r}
    - *show
    - {uri: {url: "{{ site }}/moved", method: POST, body: x, follow_redirects: all}, register: r}
    - *show
    - {uri: {url: "{{ site }}/private"}, register: r}
    - *show
    - {uri: {url: "{{ site }}/private", user: ann, password: opensesame}, register: r}
    - *show
    - {uri: {url: "{{ site }}/packed", return_content: true}, register: r}
    - *show
    - {uri: {url: "{{ site }}/chunked", return_content: true}, register: r}
    - *show
    - {uri: {url: "{{ site }}/file", dest: "{{ here }}/saved"}, register: r}
    - *show
    - {uri: {url: "{{ site }}/file", dest: "{{ here }}/saved", status_code: [200, 304]}, register: r}
    - *show
    - {uri: {url: "{{ site }}/file", creates: "{{ here }}/saved"}, register: r}
    - *show

    - {get_url: {url: "{{ site }}/file", dest: "{{ here }}/got"}, register: r}
    - *show
    - {get_url: {url: "{{ site }}/file", dest: "{{ here }}/got"}, register: r}
    - *show
    - {get_url: {url: "{{ site }}/file", dest: "{{ here }}/got", force: true}, register: r}
    - *show
    - {get_url: {url: "{{ site }}/file", dest: "{{ here }}/got", checksum: "sha256:{{ site }}/sums"}, register: r}
    - *show
    - {get_url: {url: "{{ site }}/chunked", dest: "{{ here }}/got", force: true, backup: true}, register: r}
    - *show
    - {get_url: {url: "{{ site }}/named", dest: "{{ here }}"}, register: r}
    - *show
    - {get_url: {url: "{{ site }}/status/404", dest: "{{ here }}/none"}, register: r}
    - *show
    - {get_url: {url: "{{ site | replace('//', '//ann:opensesame@') }}/private", dest: "{{ here }}/private"}, register: r}
    - *show
    - {get_url: {url: "{{ site }}/file", dest: "{{ here }}/none", checksum: nonsense}, register: r}
    - *show
    - {get_url: {url: "file://{{ here }}/upload", dest: "{{ here }}/local"}, register: r}
    - *show

    - {uri: {url: "{{ site }}/padded", return_content: true}, register: r}
    - *show
    - {uri: {url: "{{ site }}/hollow", return_content: true}, register: r}
    - *show
    - {uri: {url: "{{ site }}/large"}, register: r}
    - {debug: {msg: "{{ r.json | map('string') }}"}}
    - {uri: {url: "{{ site }}/session", user: ann, password: opensesame}, register: r}
    - {debug: {msg: "{{ [r.json[1], r.cookies] }}"}}
    - name: Cookies go where they belong
      uri:
        url: "{{ site }}/as-asked?{{ (['Set-Cookie'] | product(cookies) + [['Location', to]]) | urlencode }}"
      vars:
        to: "{{ site | replace('127.0.0.1', item) }}/who"
        cookies:
          - a=1
          - b=2; Max-Age=0
          - c=3; Domain=other.test
          - d=4; Path=/as
          - e=5; Secure
          - f=6; Expires=Thu, 01-Jan-1970 00:00:01 GMT
          - g="7"; Expires=Fri, 01 Jan 2100 00:00:00 GMT; Path=/who
      loop: [127.0.0.1, localhost]
      register: r
    - {debug: {msg: "{{ r.results | map(attribute='json') + r.results | map(attribute='cookies') }}"}}
    - name: A forced login follows a redirect
      uri:
        url: "{{ site }}/as-asked?Location={{ site | replace('127.0.0.1', 'localhost') }}/who"
        user: a
        password: nosecret
        force_basic_auth: true
        unredirected_headers: "{{ item }}"
      loop: [[], [authorization]]
      register: r
    - {debug: {msg: "{{ r.results | map(attribute='json.0') | map('string') | map('length') }}"}}
    - {uri: {url: "{{ site }}/who"}, environment: {NETRC: "{{ here }}/netrc"}, register: r}
    - {debug: {msg: "{{ r.json[0][6:] | b64decode }}"}}
    - name: The server names the file
      get_url: {url: "{{ site }}/as-asked?{{ {'Content-Disposition': item} | urlencode }}", dest: "{{ here }}"}
      loop:
        - attachment; filename=a,b.txt
        - 'attachment; filename="c \"d\";e"; size=0'
        - attachment; filename=plain; filename*=UTF-8''caf%C3%A9
      register: r
    - {debug: {msg: "{{ r.results | map(attribute='dest') | map('basename') }}"}}
    - {uri: {url: "{{ site }}/quit"}}
