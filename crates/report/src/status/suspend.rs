//! Ctrl-Z. The shell would write its prompt over the status area, so the area goes first.

use std::sync::atomic::Ordering;

use nix::errno::Errno;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};

use super::{ERASE, IS_DRAWN};

#[allow(unsafe_code)]
pub fn erase_before_stopping() {
    // While the handler runs, the signal has its default effect again.
    let flags = SaFlags::SA_RESETHAND | SaFlags::SA_NODEFER | SaFlags::SA_RESTART;
    let action = SigAction::new(SigHandler::Handler(erase_and_stop), flags, SigSet::empty());
    // SAFETY: the handler uses only an atomic and calls that are safe in a signal handler, and restores `errno`.
    unsafe {
        if let Ok(before) = sigaction(Signal::SIGTSTP, &action)
            && matches!(before.handler(), SigHandler::SigIgn)
        {
            let _ = sigaction(Signal::SIGTSTP, &before);
        }
    }
}

#[allow(unsafe_code)]
extern "C" fn erase_and_stop(_signal: libc::c_int) {
    let errno = Errno::last_raw();
    if IS_DRAWN.swap(false, Ordering::SeqCst) {
        // SAFETY: the pointer and the length are those of a constant.
        unsafe { libc::write(libc::STDOUT_FILENO, ERASE.as_ptr().cast(), ERASE.len()) };
    }
    let _ = raise(Signal::SIGTSTP);
    erase_before_stopping();
    Errno::set_raw(errno);
}
