- name: SELinux labels
  hosts: vm
  gather_subset: ["!all", "!min", selinux]
  vars_files: [expected.yml]
  vars:
    key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA test
  tasks:
    - assert: {that: "ansible_facts.selinux.mode == 'enforcing' and ansible_facts.selinux.type == 'default'"}
    - shell: |
        mkdir /srv/l /srv/l/tree /var/www; cd /srv/l
        for name in copied edited filed reset source backed tree/leaf; do echo old >$name; chcon -t etc_t $name; done
        chcon -t var_log_t source
        useradd -M bare; useradd -m keyed; useradd -m strayed
        install -d -o strayed /home/strayed/.ssh; touch /home/strayed/.ssh/authorized_keys
        chcon -R -t user_home_t /home/strayed/.ssh

    - copy: {content: new, dest: /etc/hosts.equiv}
    - copy: {content: new, dest: /var/www/index.html}
    - copy: {content: new, dest: /srv/l/copied}
    - copy: {content: new, dest: /srv/l/backed, backup: true}
    - copy: {content: new, dest: /srv/l/typed, setype: var_log_t, seuser: user_u}
    - copy: {content: new, dest: /etc/sudoers.d/checked, validate: "true %s", mode: "0"}
    - copy: {src: /srv/l/source, dest: /srv/l/remote, remote_src: true}
    - copy: {src: /srv/l/tree, dest: /var/www/, remote_src: true}
    - copy: {src: name.j2, dest: /var/www/made/deep/}
    - template: {src: name.j2, dest: /etc/resolv.conf.new}
    - template: {src: name.j2, dest: /srv/l/levelled, selevel: "s0:c1,c2"}
    - lineinfile: {path: /srv/l/edited, line: new}
    - lineinfile: {path: /etc/exports, line: "#", create: true}
    - lineinfile: {path: /srv/l/made/lines, line: new, create: true, setype: var_log_t}
    - file: {path: /var/lib/mysql/deep, state: directory}
    - file: {path: /srv/l/a/b, state: directory, setype: var_log_t}
    - file: {path: /etc/ethers, state: touch}
    - file: {path: /srv/l/link, src: filed, state: link, setype: var_log_t, follow: false}
    - file: {path: /srv/l/tree, recurse: true, setype: var_log_t}
    - {file: {path: /srv/l/filed, setype: bin_t}, check_mode: true, register: checked}
    - {file: {path: /srv/l/reset, seuser: _default, setype: _default}, register: reset}
    - {file: {path: /srv/l/reset, seuser: _default, setype: _default}, register: again}
    - {file: {path: /srv/l/filed, setype: no_such_t}, register: refused, ignore_errors: true}
    - {file: {path: /dev/shm, setype: _default}, register: no_default, check_mode: true}
    - user: {name: fresh, generate_ssh_key: true, ssh_key_type: ed25519}
    - user: {name: bare, generate_ssh_key: true, ssh_key_type: ed25519}
    - ansible.posix.authorized_key: {user: keyed, key: "{{ key }}"}
    - ansible.posix.authorized_key: {user: strayed, key: "{{ key }}"}
    - ansible.posix.authorized_key: {user: keyed, key: "{{ key }}", path: /etc/ssh/keys/keyed}
    - {copy: {content: new, dest: ~/.forward}, become: true, become_user: keyed}
    - {copy: {content: new, dest: ~/.bashrc}, remote_user: deploy}

    - shell: >-
        find /srv/l/* /var/www/* /var/lib/mysql /etc/{hosts.equiv,resolv.conf.new,exports,ethers,sudoers.d/checked,ssh/keys}
        /home/{fresh,bare} /home/{keyed,strayed}/.ssh /home/keyed/.forward /home/deploy/.bashrc -printf '%p: %Z\n'
        | sed 's/\.[0-9]*\.[-0-9@:]*~/~/; s/:object_r:/ /; s/:s0$//' | sort
      args: {executable: /bin/bash}
      register: found
    - assert:
        that: as_ansible | combine(our_own) == found.stdout | from_yaml
        fail_msg: "{{ found.stdout_lines }}"
    - assert:
        that:
          - checked is changed and checked.secontext == 'unconfined_u:object_r:etc_t:s0'
          - reset is changed and reset.secontext == 'system_u:object_r:var_t:s0'
          - again is not changed and no_default is not changed and refused is failed
