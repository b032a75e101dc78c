//! Certificates near their end. A component that restarts with an expired one does not come back.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use der::asn1::{AnyRef, GeneralizedTime, UtcTime};
use der::{Decode, Reader, SliceReader, Tag, Tagged};

use super::super::findings::Findings;
use super::super::static_pod;
use super::super::words::counted;
use super::Node;
use crate::builtin::files::paths;

const DAY: u64 = 24 * 60 * 60;
const ROTATING: &str = "var/lib/kubelet/pki/kubelet-client-current.pem";
/// Those that kubeadm renews on a control plane, under /etc/kubernetes, each with the key that it takes.
const RENEWED: [(&str, &str); 11] = [
    ("pki/apiserver.crt", "pki/ca.key"),
    ("pki/apiserver-kubelet-client.crt", "pki/ca.key"),
    ("pki/front-proxy-client.crt", "pki/front-proxy-ca.key"),
    ("pki/apiserver-etcd-client.crt", "pki/etcd/ca.key"),
    ("pki/etcd/server.crt", "pki/etcd/ca.key"),
    ("pki/etcd/peer.crt", "pki/etcd/ca.key"),
    ("pki/etcd/healthcheck-client.crt", "pki/etcd/ca.key"),
    ("admin.conf", "pki/ca.key"),
    ("super-admin.conf", "pki/ca.key"),
    ("controller-manager.conf", "pki/ca.key"),
    ("scheduler.conf", "pki/ca.key"),
];

pub fn check(node: &Node, will_run_kubeadm: bool, findings: &mut Findings) {
    let (folder, rotating) = (node.root.join("etc/kubernetes"), node.root.join(ROTATING));
    let mut files: Vec<PathBuf> = vec![rotating.clone()];
    for (place, extension) in [("", "conf"), ("pki", "crt"), ("pki/etcd", "crt")] {
        let entries = paths::entries(&folder.join(place)).unwrap_or_default();
        files.extend(entries.into_iter().filter(|path| path.extension().is_some_and(|found| found == extension)));
    }
    let days = node.args.int("certificate_days").unwrap_or(0).max(0).unsigned_abs();
    let (now, mut sound) = (SystemTime::now(), 0);
    for path in files {
        let Some((from, until)) = validity(&path) else { continue };
        let mut least = Duration::from_secs(days.saturating_mul(DAY));
        if path == rotating {
            // The kubelet replaces it before nine tenths of its life are over, however short that is.
            least = least.min(until.duration_since(from).unwrap_or_default() / 10);
        }
        let renewer = RENEWED.iter().find(|(file, _)| folder.join(file) == path).map(|(_, key)| folder.join(key));
        let is_for_etcd = renewer.as_ref().is_some_and(|key| key.ends_with("etcd/ca.key"));
        let is_renewed = will_run_kubeadm
            && node.options.renews_certificates
            && renewer.is_some_and(|key| key.exists())
            && (node.options.upgrades_etcd || !is_for_etcd);
        let name = format!("certificate:{}", path.display());
        match until.duration_since(now) {
            Ok(left) if left >= least => sound += 1,
            Ok(left) if is_renewed => {
                findings.warn(format!("{} {}. The upgrade renews it", path.display(), ends_in(left)))
            }
            Ok(left) => findings.refuse(name, format!("it {}, and this run does not renew it", ends_in(left))),
            Err(_) => findings.refuse(name, "it has expired: renew it first, as with `kubeadm certs renew`"),
        }
    }
    findings.note(format!("far from expiry: {}", counted(sound, "certificate")));
}

fn ends_in(left: Duration) -> String {
    format!("expires within {}", counted(usize::try_from(left.as_secs().div_ceil(DAY)).unwrap_or(0), "day"))
}

/// Of the first certificate in a PEM file, or of the client's in a kubeconfig.
fn validity(path: &Path) -> Option<(SystemTime, SystemTime)> {
    let pem = match path.extension()? == "conf" {
        true => {
            let kubeconfig = static_pod::read_yaml(path).ok()??;
            String::from_utf8(
                BASE64_STANDARD.decode(kubeconfig["users"][0]["user"]["client-certificate-data"].as_str()?).ok()?,
            )
            .ok()?
        }
        false => std::fs::read_to_string(path).ok()?,
    };
    let (body, _) = pem.split_once("-----BEGIN CERTIFICATE-----")?.1.split_once("-----END")?;
    let certificate = BASE64_STANDARD.decode(body.split_whitespace().collect::<String>()).ok()?;
    // In what is signed, the sequences are the algorithm, the issuer and then the two times (RFC 5280, 4.1).
    let signed = *items(AnyRef::from_der(&certificate).ok()?).first()?;
    let times = items(items(signed).into_iter().filter(|item| item.tag() == Tag::Sequence).nth(2)?);
    let time = |item: &AnyRef| match item.tag() {
        Tag::UtcTime => item.decode_as::<UtcTime>().ok().map(|time| time.to_unix_duration()),
        _ => item.decode_as::<GeneralizedTime>().ok().map(|time| time.to_unix_duration()),
    };
    Some((SystemTime::UNIX_EPOCH + time(times.first()?)?, SystemTime::UNIX_EPOCH + time(times.get(1)?)?))
}

fn items(sequence: AnyRef<'_>) -> Vec<AnyRef<'_>> {
    let Ok(mut reader) = SliceReader::new(sequence.value()) else { return Vec::new() };
    std::iter::from_fn(|| reader.decode().ok()).collect()
}
