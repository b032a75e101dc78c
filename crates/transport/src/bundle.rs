//! The agents that the program carries, one for each CPU.

use fleetplay_wire::Agent;

/// `system` is the output of `uname -sm`.
pub fn for_system(agents: &'static [Agent], system: &str) -> Option<&'static Agent> {
    let cpu = match system.strip_prefix("Linux ")? {
        "arm64" => "aarch64",
        "i386" | "i586" | "i686" => "x86",
        "armv7l" | "armv8l" => "arm",
        "ppc64le" => "powerpc64",
        same => same,
    };
    agents.iter().find(|agent| agent.cpu == cpu)
}

#[cfg(target_os = "linux")]
pub fn for_this_machine(agents: &'static [Agent]) -> Option<&'static Agent> {
    agents.iter().find(|agent| agent.cpu == std::env::consts::ARCH)
}
