# Starts MariaDB, on /run/db.sock and on the lab's own loopback. `sql` runs a statement as root.
small='--no-defaults --user=root --datadir=/srv/db --innodb-log-file-size=4M --innodb-use-native-aio=0'
mariadb-install-db $small --skip-test-db --force >/dev/null 2>&1
setsid mariadbd $small --socket=/run/db.sock --bind-address=127.0.0.1 >/var/log/db.log 2>&1 </dev/null &
printf '#!/bin/sh\nexec mariadb --no-defaults -NB -S /run/db.sock -u keeper -e "$1"\n' | install /dev/stdin /usr/local/bin/sql
for _ in $(seq 600); do mariadb --no-defaults -S /run/db.sock -e 'SELECT 1' >/dev/null 2>&1 && break; sleep 0.1; done
mariadb --no-defaults -S /run/db.sock -e "
  CREATE USER keeper@localhost; GRANT ALL ON *.* TO keeper@localhost WITH GRANT OPTION;
  GRANT ALL ON *.* TO admin@localhost IDENTIFIED BY 'pa ss#word' WITH GRANT OPTION"
