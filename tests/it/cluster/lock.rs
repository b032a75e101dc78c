use super::Cluster;

pub fn only_one_run_has_it(cluster: &Cluster) {
    let tasks = "
  - fleetplay.cluster.lock: {holder: first}
  - {fleetplay.cluster.lock: {holder: first}, register: renewal, failed_when: renewal is changed}
  - {fleetplay.cluster.lock: {holder: second, state: released}, register: release, failed_when: release is changed}
  - {fleetplay.cluster.lock: {holder: second, take_from: another}, ignore_errors: true}
  - fleetplay.cluster.lock: {holder: second, take_from: first, duration: 1}
  - command: sleep 1
  - fleetplay.cluster.lock: {holder: third}
  - fleetplay.cluster.lock: {holder: third, state: released}";
    let ran = cluster.play(tasks).run().succeeds().recaps("h1", "ignored=1");
    let ran = ran.says("another run has the cluster's lock: first, since").says("-e take_lock_from=first");
    ran.says("took over the cluster's lock from first").says("took over the cluster's lock from second");
    assert_eq!(cluster.kubectl("-n kube-system get lease fleetplay-upgrade --ignore-not-found"), "");
}
