//! Links the agent without what it never uses.

fn main() {
    println!("cargo::rerun-if-changed=agent.ld");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-bins=-T{}/agent.ld", env!("CARGO_MANIFEST_DIR"));
    }
}
