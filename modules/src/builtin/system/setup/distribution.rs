//! Which Linux this is, in Ansible's words, from the release files.

use std::collections::HashMap;

use fleetplay_wire::Json;
use serde_json::json;

use super::probe::Host;
use crate::builtin::system::read;

const OS_RELEASE: &str = "/etc/os-release";

/// The `ID` of os-release, Ansible's name for it, and the kind of release file that Ansible knows it by.
const KNOWN: &[(&str, &str, &str)] = &[
    ("debian", "Debian", "Debian"),
    ("raspbian", "Debian", "Debian"),
    ("ubuntu", "Ubuntu", "Debian"),
    ("linuxmint", "Linux Mint", "Debian"),
    ("kali", "Kali", "Debian"),
    ("parrot", "Parrot", "Debian"),
    ("devuan", "Devuan", "Debian"),
    ("deepin", "Deepin", "Debian"),
    ("uos", "Uos", "Debian"),
    ("steamos", "SteamOS", "Debian"),
    ("cumulus-linux", "Cumulus Linux", "Debian"),
    ("tencentos", "TencentOS", "RedHat"),
    ("clear-linux-os", "Clear Linux OS", "ClearLinux"),
    ("gentoo", "Gentoo", "Gentoo"),
    ("rhel", "RedHat", "RedHat"),
    ("rhcos", "RedHat", "RedHat"),
    ("centos", "CentOS", "RedHat"),
    ("rocky", "Rocky", "RedHat"),
    ("almalinux", "AlmaLinux", "RedHat"),
    ("fedora", "Fedora", "RedHat"),
    ("ol", "OracleLinux", "OracleLinux"),
    ("amzn", "Amazon", "Amazon"),
    ("sles", "SLES", "SUSE"),
    ("sles_sap", "SLES_SAP", "SUSE"),
    ("sled", "SLED", "SUSE"),
    ("opensuse-leap", "openSUSE Leap", "SUSE"),
    ("opensuse-tumbleweed", "openSUSE Tumbleweed", "SUSE"),
    ("opensuse-microos", "openSUSE MicroOS", "SUSE"),
    ("alpine", "Alpine", "Alpine"),
    ("arch", "Archlinux", "Archlinux"),
    ("manjaro", "Archlinux", "Archlinux"),
    ("flatcar", "Flatcar", "Flatcar"),
    ("coreos", "Coreos", "Coreos"),
    ("openwrt", "OpenWrt", "OpenWrt"),
];

/// Files that outrank os-release, each with a word that it must hold, and the name that it gives.
const TELLING: &[(&str, &str, &str)] = &[
    ("/etc/altlinux-release", "ALT", "Altlinux"),
    ("/etc/oracle-release", "Oracle Linux", "OracleLinux"),
    ("/etc/slackware-version", "Slackware", "Slackware"),
    ("/etc/vmware-release", "VMware", "VMwareESX"),
    ("/etc/alpine-release", "", "Alpine"),
    ("/etc/arch-release", "", "Archlinux"),
    ("/etc/sourcemage-release", "Source Mage", "SMGL"),
    ("/etc/lsb-release", "Mandriva", "Mandriva"),
];

/// Files of one line, such as "CentOS release 6.10 (Final)", for what os-release does not tell.
const BANNERS: &[&str] = &[
    "/etc/oracle-release",
    "/etc/redhat-release",
    "/etc/gentoo-release",
    "/etc/mandriva-release",
    "/etc/vmware-release",
    "/etc/altlinux-release",
];

/// By Ansible's name. Any other is a family of its own, whatever its `ID_LIKE` says.
const FAMILIES: &[(&str, &str)] = &[
    (
        "Debian",
        "Ubuntu,Linux Mint,Linux Mint Debian Edition,Kali,Parrot,Devuan,Deepin,Uos,SteamOS,Cumulus Linux,Pop!_OS,\
         KDE neon,Pardus GNU/Linux,OSMC",
    ),
    (
        "RedHat",
        "CentOS,Rocky,AlmaLinux,Fedora,OracleLinux,Amazon,TencentOS,Scientific,CloudLinux,EuroLinux,MIRACLE,Alibaba,\
         Virtuozzo,XenServer,EulerOS,openEuler,Kylin Linux Advanced Server",
    ),
    ("Suse", "SLES,SLES_SAP,SLED,SL-Micro,ALP-Dolomite,openSUSE,openSUSE Leap,openSUSE Tumbleweed,openSUSE MicroOS"),
    ("Gentoo", "Funtoo"),
    ("Mandrake", "Mandriva"),
    ("ClearLinux", "Clear Linux OS"),
];

#[derive(Clone, Debug)]
pub struct Distribution {
    pub id: String,
    pub name: String,
    pub family: String,
    pub version: String,
    pub release: String,
    minor: Option<String>,
    variety: &'static str,
    file: &'static str,
}

impl Distribution {
    pub fn of_host() -> Self {
        Self::from_files(&|path| read::text(path))
    }

    fn from_files(file: &dyn Fn(&str) -> Option<String>) -> Self {
        let os = os_release(file);
        let field = |name: &str| os.get(name).cloned();
        let first_line = |path: &str| Some(file(path)?.lines().next()?.trim().to_owned());
        let red_hat = first_line("/etc/redhat-release");
        let banner = BANNERS.iter().find_map(|path| first_line(path));
        let holds = |path: &str, word: &str| file(path).is_some_and(|text| text.contains(word));
        let telling = TELLING.iter().find(|(path, word, _)| holds(path, word));
        let id = field("ID").or_else(|| Some(id_in_banner(red_hat.as_ref()?))).unwrap_or_default().to_lowercase();
        let own_name = field("NAME").unwrap_or_else(|| "OtherLinux".into());
        let mentions = |word: &str| os.values().any(|value| value.contains(word));
        let (name, variety) = match KNOWN.iter().find(|known| known.0 == id) {
            _ if let Some(&(_, _, name)) = telling => (name.into(), name),
            _ if own_name == "LMDE" => ("Linux Mint Debian Edition".into(), "Debian"),
            _ if id == "sles" && is_for_sap(&os) => ("SLES_SAP".into(), "SUSE"),
            Some(&(_, name, variety)) => (name.into(), variety),
            None => match red_hat.as_ref().and_then(|banner| banner.split_whitespace().next()) {
                Some(first_word) => (first_word.into(), "RedHat"),
                None if mentions("Debian") => ("Debian".into(), "Debian"),
                None if mentions("Ubuntu") => ("Ubuntu".into(), "Debian"),
                None if mentions("suse") || mentions("SUSE") => (own_name, "SUSE"),
                None => (own_name, "NA"),
            },
        };
        let codename = field("VERSION_CODENAME").or_else(|| field("UBUNTU_CODENAME"));
        let in_version = || codename_in(&field("VERSION")?).filter(|name| !name.contains(|c: char| c.is_ascii_digit()));
        let codename = codename.or_else(in_version).or_else(|| codename_in(banner.as_ref()?));
        let mut found = Self {
            family: family(&name),
            version: field("VERSION_ID").or_else(|| version_in(banner.as_ref()?)).unwrap_or_else(|| "NA".into()),
            release: codename.unwrap_or_else(|| "NA".into()),
            minor: None,
            file: telling.map_or(OS_RELEASE, |(path, ..)| path),
            id,
            name,
            variety,
        };
        found.refine(&first_line, file);
        found
    }

    /// What os-release leaves out, or what Ansible takes from elsewhere.
    fn refine(&mut self, line: &dyn Fn(&str) -> Option<String>, file: &dyn Fn(&str) -> Option<String>) {
        let part = |version: &str, index| version.split('.').nth(index).map(String::from);
        match self.variety {
            "Debian" if self.name == "Debian" => {
                let Some(exact) = line("/etc/debian_version") else { return };
                self.minor = part(&exact, 1);
                if self.id == "debian" && (self.minor.is_some() || self.version == "NA") {
                    self.version = exact;
                }
            }
            "RedHat" => {
                self.file = "/etc/redhat-release";
                let banner = line(self.file).unwrap_or_default();
                if banner.contains("CentOS Stream") {
                    (self.variety, self.file, self.release) = ("CentOS", "/etc/centos-release", "Stream".into());
                } else if let Some(exact) = version_in(&banner)
                    && self.id == "centos"
                {
                    self.version = major_and_minor(&exact);
                }
            }
            "OracleLinux" => (self.file, self.release) = ("/etc/oracle-release", "NA".into()),
            "Amazon" => {
                let stated = os_release(file).remove("VERSION");
                self.minor = stated.map(|version| part(&version, 1).unwrap_or_else(|| "NA".into()));
            }
            "SUSE" => {
                self.version = major_and_minor(&self.version);
                let base = if self.name.starts_with("SLE") { "0" } else { "" };
                self.release = part(&self.version, 1).unwrap_or(base.into());
            }
            "Alpine" => {
                self.file = "/etc/alpine-release";
                self.version = line(self.file).unwrap_or(self.version.clone());
            }
            "ClearLinux" => (self.file, self.release) = ("/usr/lib/os-release", self.id.clone()),
            "Gentoo" => self.file = "/etc/gentoo-release",
            "Slackware" => {
                let exact = line(self.file).and_then(|banner| version_in(&banner));
                self.version = exact.unwrap_or(self.version.clone());
            }
            "OpenWrt" => self.file = "/etc/openwrt_release",
            "Archlinux" => self.file = "/etc/arch-release",
            "Coreos" => {
                self.file = "/etc/coreos/update.conf";
                let channel = read::assignments(&file(self.file).unwrap_or_default()).remove("GROUP");
                self.release = channel.unwrap_or(self.release.clone());
            }
            _ => {}
        }
    }

    pub fn major(&self) -> &str {
        self.version.split('.').next().unwrap_or_default()
    }

    fn into_facts(self) -> Json {
        let mut facts = json!({
            "distribution": self.name,
            "distribution_release": self.release,
            "distribution_version": self.version,
            "distribution_major_version": self.major(),
            "distribution_file_path": self.file,
            "distribution_file_variety": self.variety,
            "os_family": self.family,
        });
        if self.variety != "Archlinux" {
            facts["distribution_file_parsed"] = true.into();
        }
        match self.name.as_str() {
            "RedHat" => facts["distribution_file_search_string"] = "Red Hat".into(),
            "OracleLinux" => facts["distribution_file_search_string"] = "Oracle Linux".into(),
            _ => {}
        }
        if let Some(minor) = self.minor {
            facts["distribution_minor_version"] = minor.into();
        }
        facts
    }
}

fn os_release(file: &dyn Fn(&str) -> Option<String>) -> HashMap<String, String> {
    let text = file(OS_RELEASE).or_else(|| file("/usr/lib/os-release"));
    read::assignments(&text.or_else(|| as_os_release(&file("/etc/SuSE-release")?)).unwrap_or_default())
}

/// SUSE Linux Enterprise 11 has only a file of its own.
fn as_os_release(suse: &str) -> Option<String> {
    let setting = |name| suse.lines().find_map(|line| line.strip_prefix(name)?.split('=').nth(1)).map(str::trim);
    let id = [("Enterprise Server", "sles"), ("Enterprise Desktop", "sled")].iter().find(|it| suse.contains(it.0))?.1;
    Some(format!("ID={id}\nVERSION_ID={}.{}", setting("VERSION")?, setting("PATCHLEVEL")?))
}

fn is_for_sap(os: &HashMap<String, String>) -> bool {
    os.get("VARIANT_ID").is_some_and(|variant| variant.ends_with("-sap"))
        || read::link_name("/etc/products.d/baseproduct").is_some_and(|product| product == "SLES_SAP.prod")
}

fn family(name: &str) -> String {
    let found = FAMILIES.iter().find(|(_, members)| members.split(',').any(|member| member == name));
    found.map_or(name, |(family, _)| family).into()
}

fn major_and_minor(version: &str) -> String {
    version.split('.').take(2).collect::<Vec<_>>().join(".")
}

/// Releases older than os-release have only a line like "CentOS release 6.10 (Final)".
fn id_in_banner(banner: &str) -> String {
    if banner.starts_with("Red Hat") {
        "rhel".into()
    } else {
        banner.split(' ').next().unwrap_or_default().to_lowercase()
    }
}

fn version_in(banner: &str) -> Option<String> {
    banner.split(' ').find(|word| word.starts_with(|first: char| first.is_ascii_digit())).map(String::from)
}

/// From "8 (jessie)" or "14.04.6 LTS, Trusty Tahr".
fn codename_in(version: &str) -> Option<String> {
    let in_brackets = || Some(version.split_once('(')?.1.split_once(')')?.0);
    in_brackets().or_else(|| Some(version.split_once(", ")?.1)).map(String::from)
}

pub fn facts(_: &Host) -> Json {
    Distribution::of_host().into_facts()
}

pub fn lsb(host: &Host) -> Json {
    let pick = |from: &HashMap<String, String>, names: [&str; 4]| names.map(|name| from.get(name).cloned());
    let os = os_release(&|path| read::text(path));
    let values = if host.context.which("lsb_release").is_none() {
        let file = read::assignments(&read::text("/etc/lsb-release").unwrap_or_default());
        pick(&file, ["DISTRIB_ID", "DISTRIB_RELEASE", "DISTRIB_CODENAME", "DISTRIB_DESCRIPTION"])
    } else if let Some(name) = [("debian", "Debian"), ("ubuntu", "Ubuntu")]
        .iter()
        .find(|(id, _)| os.get("ID").is_some_and(|found| found == id) && os.contains_key("VERSION_ID"))
    {
        // Their lsb_release is a slow script that reads the same file.
        let [_, rest @ ..] = pick(&os, ["ID", "VERSION_ID", "VERSION_CODENAME", "PRETTY_NAME"]);
        let [release, codename, description] = rest;
        [Some(name.1.into()), release, codename, description]
    } else {
        let told = host.ask("lsb_release", &["-a"]).unwrap_or_default().replace(":\t", "=");
        pick(&read::assignments(&told), ["Distributor ID", "Release", "Codename", "Description"])
    };
    let mut lsb = json!({});
    if let Some(release) = &values[1] {
        lsb["major_release"] = release.split('.').next().into();
    }
    for (name, value) in ["id", "release", "codename", "description"].into_iter().zip(values) {
        if let Some(value) = value {
            lsb[name] = value.into();
        }
    }
    json!({"lsb": lsb})
}
