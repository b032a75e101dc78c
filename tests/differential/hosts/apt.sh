# Makes the sources `stable` and `backports`, and loose files in /srv/loose. A package's file is /etc/wood/NAME.
rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/* /var/lib/apt/lists/*
echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/quick

# deb FOLDER NAME VERSION [FIELDS [POSTINST]]
deb() {
  local tree=/tmp/deb-$1-$2-$3 file=/srv/$1/$2_$3.deb
  mkdir -p "/srv/$1" "$tree"/{DEBIAN,etc/wood}
  printf 'Package: %s\nVersion: %s\nArchitecture: %s\nMaintainer: nobody\nDescription: test\n%b' \
    "$2" "$3" "${ARCH:-all}" "${4:+$4\n}" >"$tree/DEBIAN/control"
  echo "$3" >"$tree/etc/wood/$2"
  echo "/etc/wood/$2" >"$tree/DEBIAN/conffiles"
  printf '#!/bin/sh\n%s\n' "${5:-}" | install /dev/stdin "$tree/DEBIAN/postinst"
  dpkg-deb -Znone --build "$tree" "$file" >/dev/null
  cat "$tree/DEBIAN/control" >>"/srv/$1/Packages"
  printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "${file##*/}" "$(stat -c %s "$file")" "$(sha256sum <"$file")" \
    >>"/srv/$1/Packages"
}

# publish FOLDER [FIELD]
publish() {
  printf 'Suite: %s\nDate: Mon, 01 Jan 2024 00:00:00 UTC\n%bSHA256:\n %.64s %s Packages\n' "$1" "${2:+$2\n}" \
    "$(sha256sum <"/srv/$1/Packages")" "$(stat -c %s "/srv/$1/Packages")" >"/srv/$1/Release"
  echo "deb [trusted=yes] file:/srv/$1 ./" >>/etc/apt/sources.list
}

deb stable oak 1.0
deb stable oak 2.0
deb stable acorn 1.0 'Provides: seed'
deb stable moss 1.0
deb stable squirrel 1.0 'Depends: acorn (>= 1.0)\nRecommends: moss'
deb stable blight 1.0 'Conflicts: acorn'
deb stable elm 1.0 'Provides: timber'
deb stable ash 1.0 'Provides: timber'
deb stable ash 2.0 'Provides: timber\nConflicts: squirrel\nDepends: moss'
deb stable owl 1.0 '' '/usr/sbin/policy-rc.d 2>/dev/null; echo $? >/etc/wood/policy'
deb backports oak 3.0
publish stable
publish backports 'NotAutomatic: yes'

deb loose oak 1.0
deb loose oak 4.0
deb loose acorn 0.5
deb loose fern 1.0 'Depends: moss\nRecommends: elm'
deb loose frost 1.0 'Breaks: acorn'
deb loose ivy 1.0 'Depends: blight'
deb loose orchid 1.0 'Depends: nowhere'
deb loose weevil 1.0 'Conflicts: seed'
deb loose usurper 1.0 'Conflicts: oak\nReplaces: oak\nProvides: oak'
ARCH=s390x deb loose alien 1.0
echo junk >/srv/loose/junk.deb

# Each call of apt and dpkg reads the whole status, so it keeps only what they cannot do without.
awk -v RS= -v ORS='\n\n' '/^Package: dpkg\n/' /var/lib/dpkg/status | grep -v '^\(Pre-\)\?Depends' >/srv/status
cp /srv/status /var/lib/dpkg/status
mv /var/lib/dpkg/info /var/lib/dpkg/info.whole
: >/var/lib/dpkg/triggers/File
apt-get -qq update
