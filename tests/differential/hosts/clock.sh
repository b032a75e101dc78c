# The real programs would tell the kernel of a new zone, or set the hardware clock, and the lab shares both.
# Without /run/timedated, timedatectl fails as it does where systemd is not running.
rm -f /usr/bin/timedatectl /usr/sbin/hwclock
printf '#!/bin/sh\necho "hwclock $*" >>/run/clock.log\n' | install /dev/stdin /usr/sbin/hwclock
install /dev/stdin /usr/bin/timedatectl <<'END'
#!/bin/sh
[ -e /run/timedated ] || exit 1
case ${1:-status} in
  status) printf '   Time zone: %s (X, +0000)\n RTC in local TZ: no\n' "$(readlink /etc/localtime | sed 's,.*zoneinfo/,,')" ;;
  set-timezone) echo "timedatectl $*" >>/run/clock.log; ln -sf "/usr/share/zoneinfo/$2" /etc/localtime ;;
  *) exit 1 ;;
esac
END
