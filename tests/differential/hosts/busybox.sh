# Makes the host look like Alpine. Debian's BusyBox lacks the programs for accounts, so scripts with their options stand in.
printf 'NAME="Alpine Linux"\nID=alpine\nVERSION_ID=3.20.0\n' >/etc/os-release
echo 3.20.0 >/etc/alpine-release
rm /etc/debian_version
mkdir /opt/shadow
mv /usr/sbin/{useradd,usermod,userdel,groupadd,groupmod,groupdel} /usr/bin/{chage,gpasswd} /opt/shadow
rm -f /usr/sbin/{adduser,addgroup,deluser,delgroup}
install /dev/stdin /usr/sbin/adduser <<'END'
#!/bin/bash
PATH=/opt/shadow:$PATH
options=() home=-m
while getopts h:g:s:G:u:k:SDH letter; do
  case $letter in
    h) options+=(-d "$OPTARG") ;;
    g) options+=(-c "$OPTARG") ;;
    G) options+=(-g "$OPTARG"); grep -q "^$OPTARG:" /etc/group || exit 1 ;;
    s | u | k) options+=("-$letter" "$OPTARG") ;;
    S) options+=(-r) ;;
    H) home=-M ;;
    D) ;;
    *) exit 1 ;;
  esac
done
shift $((OPTIND - 1))
[ $# = 2 ] && exec gpasswd -a "$1" "$2" >/dev/null
exec useradd $home "${options[@]}" "$1"
END
install /dev/stdin /usr/sbin/addgroup <<'END'
#!/bin/bash
PATH=/opt/shadow:$PATH
[[ $# = 2 && $1 != -* ]] && exec gpasswd -a "$1" "$2" >/dev/null
exec groupadd "${@/#-S/-r}"
END
printf '#!/bin/bash\nexec /opt/shadow/userdel "${@/--remove-home/-r}" 2>/dev/null\n' | install /dev/stdin /usr/sbin/deluser
install /dev/stdin /usr/sbin/delgroup <<'END'
#!/bin/sh
[ $# = 2 ] && exec /opt/shadow/gpasswd -d "$1" "$2" >/dev/null
exec /opt/shadow/groupdel "$1"
END
