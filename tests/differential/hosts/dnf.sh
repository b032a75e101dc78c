# Makes the repositories `wood` and, switched off, `extra`, and loose files in /srv/loose.
# package FOLDER NAME VERSION [TAG]
package() {
  printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: test\nLicense: MIT\nBuildArch: noarch\n%b\n%%description\n%%files\n%s\n' \
    "$2" "$3" "${4:-}" "%ghost %attr(644,root,root) /opt/$2" >/tmp/test.spec
  rpmbuild --quiet -bb --define "_rpmdir /srv/$1" --define '_rpmfilename %%{NAME}-%%{VERSION}.rpm' \
    --define '__spec_install_post :' /tmp/test.spec 2>/dev/null
}

package wood oak 1.0
package wood oak 2.0
package wood acorn 1.0 'Provides: seed'
package wood moss 1.0
package wood squirrel 1.0 'Requires: acorn\nRecommends: moss'
package wood blight 1.0 'Conflicts: acorn'
package wood orchid 1.0 'Requires: nowhere'
package extra fern 1.0
package extra oak 3.0
mkdir /srv/loose
cp /srv/wood/oak-1.0.rpm /srv/loose/old.rpm
cp /srv/extra/oak-3.0.rpm /srv/loose/new.rpm
cp /srv/wood/squirrel-1.0.rpm /srv/loose/squirrel.rpm
cat >/tmp/groups.xml <<END
<comps><group><id>canopy</id><name>Canopy</name>
<packagelist><packagereq type="mandatory">acorn</packagereq></packagelist></group></comps>
END
createrepo_c --quiet --no-database --groupfile /tmp/groups.xml /srv/wood
createrepo_c --quiet --no-database /srv/extra
mkdir -p /etc/yum.repos.d /etc/dnf/vars
echo 9 >/etc/dnf/vars/releasever
cat >/srv/test.repo <<END
[wood]
name=wood
baseurl=file:///srv/wood
gpgcheck=0
[extra]
name=extra
baseurl=file:///srv/extra
gpgcheck=0
enabled=0
END
cp /etc/dnf/dnf.conf /srv
