# The SELinux user and type of each path, and its level unless that is s0. Recorded from ansible-core 2.19.
as_ansible:
  /etc/ethers: unconfined_u etc_t
  /etc/exports: system_u exports_t
  /etc/hosts.equiv: system_u etc_t
  /etc/resolv.conf.new: system_u net_conf_t
  /etc/ssh/keys/keyed: system_u etc_t
  /etc/ssh/keys: system_u etc_t
  /etc/sudoers.d/checked: system_u etc_t
  /home/deploy/.bashrc: unconfined_u user_home_t
  /home/fresh/.bash_logout: unconfined_u user_home_t
  /home/fresh/.bashrc: unconfined_u user_home_t
  /home/fresh/.profile: unconfined_u user_home_t
  /home/fresh/.ssh/id_ed25519.pub: unconfined_u user_home_t
  /home/fresh/.ssh/id_ed25519: unconfined_u user_home_t
  /home/fresh/.ssh: unconfined_u user_home_t
  /home/fresh: unconfined_u user_home_dir_t
  /home/keyed/.forward: unconfined_u mail_home_t
  /home/keyed/.ssh/authorized_keys: unconfined_u ssh_home_t
  /home/keyed/.ssh: unconfined_u ssh_home_t
  /home/strayed/.ssh/authorized_keys: unconfined_u user_home_t
  /home/strayed/.ssh: unconfined_u user_home_t
  /srv/l/a/b: unconfined_u var_log_t
  /srv/l/a: unconfined_u var_log_t
  /srv/l/backed: unconfined_u etc_t
  /srv/l/backed~: unconfined_u etc_t
  /srv/l/copied: unconfined_u etc_t
  /srv/l/edited: unconfined_u etc_t
  /srv/l/filed: unconfined_u etc_t
  /srv/l/levelled: system_u var_t:s0:c1,c2
  /srv/l/link: unconfined_u var_log_t
  /srv/l/made/lines: system_u var_log_t
  /srv/l/made: unconfined_u var_t
  /srv/l/remote: system_u var_t
  /srv/l/reset: system_u var_t
  /srv/l/source: unconfined_u var_log_t
  /srv/l/tree/leaf: unconfined_u var_log_t
  /srv/l/tree: unconfined_u var_log_t
  /srv/l/typed: user_u var_log_t
  /var/lib/mysql/deep: unconfined_u var_lib_t
  /var/lib/mysql: unconfined_u var_lib_t
  /var/www/index.html: system_u httpd_sys_content_t
  /var/www/made/deep/name.j2: system_u httpd_sys_content_t
  /var/www/made/deep: unconfined_u var_t
  /var/www/made: unconfined_u var_t
  /var/www/tree: unconfined_u var_t

# Here Ansible keeps the label of what it copies from, which docs/compatibility.md lists. These are the policy's.
our_own:
  /home/bare/.bash_logout: unconfined_u user_home_t
  /home/bare/.bashrc: unconfined_u user_home_t
  /home/bare/.profile: unconfined_u user_home_t
  /home/bare/.ssh/id_ed25519.pub: unconfined_u user_home_t
  /home/bare/.ssh/id_ed25519: unconfined_u user_home_t
  /home/bare/.ssh: unconfined_u user_home_t
  /home/bare: unconfined_u user_home_dir_t
  /var/www/tree/leaf: system_u httpd_sys_content_t
