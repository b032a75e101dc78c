//! A built agent, as the controller carries it.

pub struct Agent {
    /// As Rust names it.
    pub cpu: &'static str,
    /// Holds a hash of the program, so that builds never mistake each other's.
    pub file_name: &'static str,
    pub program: &'static [u8],
    /// Empty if the build had no gzip.
    pub gzipped: &'static [u8],
}

impl Agent {
    /// The number of the system call memfd_create, or 0.
    pub fn memfd_call(&self) -> u32 {
        match self.cpu {
            "x86_64" => 319,
            "aarch64" | "riscv64" | "loongarch64" => 279,
            "x86" => 356,
            "arm" => 385,
            "powerpc64" => 360,
            "s390x" => 350,
            _ => 0,
        }
    }
}
