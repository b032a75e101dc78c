//! Large files and trees on their way between the controller and a host.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use super::play;
use crate::support::{Lab, LabOptions, Project, Running};

const MB: u64 = 1 << 20;
const SIZE: u64 = 128 * MB;
/// Longer than the time between two reports of progress.
const HOLD_UP: Duration = Duration::from_millis(2100);

/// The validator runs below the worker that has received the file.
const THERE_AND_BACK: &str = r#"
    - copy: {content: '', dest: /tmp/first}
    - set_fact: {before: "{{ lookup('file', '/proc/self/status') }}"}
    - copy: {src: large, dest: /srv/large, validate: "sh -c 'cat /proc/$PPID/status >/tmp/worker' %s"}
      register: copied
    - fetch: {src: /srv/large, dest: back, flat: true}
    - set_fact: {after: "{{ lookup('file', '/proc/self/status') }}"}
    - copy: {content: "{{ before }}\n{{ after }}\n", dest: /tmp/controller}
    - copy: {content: "{{ copied.checksum }} {{ copied.md5sum }}", dest: /tmp/sums}
"#;

struct Line {
    lab: Lab,
    project: Project,
    large: File,
}

impl Line {
    /// Starts the tasks, and returns once a megabyte more has arrived in /srv.
    fn under_way(&self, tasks: &str) -> Running {
        let used = || {
            let disk = nix::sys::statvfs::statvfs(&self.lab.path("h1", "/srv")).unwrap();
            (disk.blocks() - disk.blocks_free()) * disk.fragment_size()
        };
        let (before, mut running) = (used(), play(&self.lab, &self.project, tasks).spawn());
        running.wait_until("the transfer to begin", |_| used() > before + MB);
        running
    }

    /// The bytes that cross the lab's network while the tasks run.
    fn traffic(&self, tasks: &str, recap: &str) -> u64 {
        let count = || self.lab.shell("h1", "awk '/lo:/ { print $2 }' /proc/net/dev").parse::<u64>().unwrap();
        let before = count();
        play(&self.lab, &self.project, tasks).run().succeeds().recaps("h1", recap);
        // The relay makes each byte cross twice.
        (count() - before) / 2
    }

    fn peaks(&self, status: &str) -> Vec<u64> {
        let peaks = self.lab.shell("h1", &format!("awk '/VmHWM/ {{ print $2 }}' {status}"));
        peaks.lines().map(|kilobytes| kilobytes.parse::<u64>().unwrap() << 10).collect()
    }

    fn a_file_streams_across_a_broken_link(&self) {
        let running = self.under_way(THERE_AND_BACK);
        self.lab.freeze();
        std::thread::sleep(HOLD_UP);
        self.lab.cut();
        running.finish().succeeds().says(" MB of 134.2 MB");

        let script = "cmp large back && echo $(sha1sum <large) $(md5sum <large)";
        let sums = self.project.program("sh", &["-c", script]).run().succeeds().stdout.replace(" -", "");
        assert_eq!(self.lab.shell("h1", "cat /tmp/sums"), sums.trim());
        let (worker, controller) = (self.peaks("/tmp/worker"), self.peaks("/tmp/controller"));
        assert!(worker[0] < SIZE / 4 && controller[1] - controller[0] < SIZE / 4, "{worker:?} {controller:?}");
    }

    fn a_file_that_is_there_is_not_sent(&self) {
        let tasks =
            "\n    - copy: {src: large, dest: /srv/large}\n    - fetch: {src: /srv/large, dest: back, flat: true}";
        assert!(self.traffic(tasks, "ok=2 changed=0") < MB);
    }

    fn a_source_that_changes_meanwhile_is_refused(&self) {
        let running = self.under_way("\n    - copy: {src: large, dest: /srv/torn}");
        self.large.write_at(b"changed", 0).unwrap();
        running.finish().exits(2).says("changed while it was being sent");
        assert_eq!(self.lab.shell("h1", "ls -A /srv"), "large");
        let check = "\n    - {copy: {src: large, dest: /srv/large}, check_mode: true}";
        assert!(self.traffic(check, "changed=1") < MB);
    }

    fn an_archive_is_sent_only_while_a_member_may_differ(&self) {
        let pack =
            "mkdir -p packed/in; head -c 3M /dev/urandom >packed/in/noise; echo a >packed/in/a; tar -cf it.tar packed";
        self.project.program("sh", &["-c", pack]).run().succeeds();
        let tasks = "\n    - unarchive: {src: it.tar, dest: /srv, owner: app}";
        self.traffic(&format!("{tasks}\n      environment: {{TAR_OPTIONS: --exclude=a}}"), "changed=1");
        assert!(self.traffic(tasks, "changed=1") > MB);
        self.lab.shell("h1", "touch /srv/packed/in/other");
        assert!(self.traffic(tasks, "changed=0") < MB);
        self.lab.shell("h1", "cd /srv/packed/in; touch -r a other; echo b >a; touch -r other a");
        assert!(self.traffic(tasks, "changed=1") > MB);
        assert_eq!(self.lab.shell("h1", "cat /srv/packed/in/a"), "a");
        assert!(self.traffic(&tasks.replace("app", "deploy"), "changed=1") > MB);
        self.project.program("sh", &["-c", pack]).run().succeeds();
        assert!(self.traffic(&tasks.replace("app", "deploy"), "changed=1") > MB);
    }

    fn of_a_tree_only_what_differs_is_sent(&self) {
        let part = |number: u8, fill| self.project.write(&format!("tree/{}/{number}", number % 7), vec![fill; 200_000]);
        (0..200).for_each(|number| part(number, number));
        let tasks = "\n    - copy: {src: tree, dest: /srv}";
        let running = self.under_way(tasks);
        self.lab.freeze();
        std::thread::sleep(HOLD_UP);
        self.lab.thaw();
        running.finish().succeeds().says(" of 200 files");
        part(150, 0);
        assert!(self.traffic(tasks, "changed=1") < MB);
        let copy = self.lab.path("h1", "/srv/tree");
        self.project.program("diff", &["-r", "tree", copy.to_str().unwrap()]).run().succeeds();
    }
}

#[test]
fn large_files_and_trees_stream_and_only_when_they_differ() {
    let Some(lab) = Lab::start(LabOptions::hosts(1).relay()) else { return };
    lab.shell("h1", "mount -t tmpfs -o size=400m tmpfs /srv");
    let project = Project::new();
    let large = File::create(project.path("large")).unwrap();
    large.set_len(SIZE).unwrap();
    // No two pieces are alike, so none can go astray unseen.
    (0..SIZE).step_by(50_000).for_each(|offset| large.write_all_at(&offset.to_le_bytes(), offset).unwrap());
    let line = Line { lab, project, large };
    line.a_file_streams_across_a_broken_link();
    line.a_file_that_is_there_is_not_sent();
    line.a_source_that_changes_meanwhile_is_refused();
    line.of_a_tree_only_what_differs_is_sent();
    line.an_archive_is_sent_only_while_a_member_may_differ();
}
