//! SELinux labels, which live in an extended attribute.

use std::io;
use std::path::Path;

use rustix::fs::XattrFlags;

use crate::module::{Command, Context};

pub const ATTRIBUTE: &str = "security.selinux";

/// User, role, type and level; each may be left as it is, or be `_default`.
pub type Request = [Option<String>; 4];

pub fn enabled() -> bool {
    Path::new("/sys/fs/selinux/enforce").exists()
}

pub fn read(path: &Path) -> Option<String> {
    let mut buffer = [0; 4096];
    let length = rustix::fs::lgetxattr(path, ATTRIBUTE, &mut buffer[..]).ok()?;
    Some(String::from_utf8_lossy(&buffer[..length]).trim_end_matches('\0').to_owned())
}

/// User, role, type and level; or, as Ansible has it, three nulls without SELinux.
pub fn parts(path: &Path) -> Vec<Option<String>> {
    let label = enabled().then(|| read(path)).flatten();
    label.map_or_else(|| vec![None; 3], |label| label.splitn(4, ':').map(|part| Some(part.to_owned())).collect())
}

pub fn write(path: &Path, label: &str) -> io::Result<()> {
    Ok(rustix::fs::lsetxattr(path, ATTRIBUTE, format!("{label}\0").as_bytes(), XattrFlags::empty())?)
}

/// NFS, FAT and their like have one label for the whole mount.
pub fn is_fixed(path: &Path) -> bool {
    const NFS_FUSE_RAMFS_9P_FAT_VBOX: [u32; 6] = [0x6969, 0x6573_5546, 0x8584_58f6, 0x0102_1997, 0x4d44, 0x786f_4256];
    rustix::fs::statfs(path).is_ok_and(|found| NFS_FUSE_RAMFS_9P_FAT_VBOX.contains(&(found.f_type as u32)))
}

/// The label that the policy gives to this path.
pub fn default_for(context: &Context, path: &Path) -> Option<String> {
    let (program, path) = (context.which("matchpathcon")?, std::path::absolute(path).ok()?);
    let output = context.run(&Command::new([program.to_str()?, "-n", path.to_str()?])).ok()?;
    (output.rc == 0 && output.stdout.contains(':')).then(|| output.stdout.trim().to_owned())
}

pub fn resolve(request: &Request, current: &str, default: Option<&str>) -> String {
    let parts = current.splitn(4, ':').enumerate().map(|(index, part)| match request[index].as_deref() {
        Some("_default") => default.and_then(|label| label.splitn(4, ':').nth(index)).unwrap_or(part),
        stated => stated.unwrap_or(part),
    });
    parts.collect::<Vec<_>>().join(":")
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_stated_parts_change() {
        let request = [Some("_default".into()), None, Some("httpd_t".into()), None];
        let label = super::resolve(&request, "user_u:object_r:tmp_t:s0:c1", Some("system_u:other_r:etc_t:s0"));
        assert_eq!(label, "system_u:object_r:httpd_t:s0:c1");
    }
}
