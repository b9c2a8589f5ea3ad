"""The system calls that a container may make: those of Docker's stock profile, less io_uring.

A name that a runtime or an architecture does not know is left out by the runtime.
"""

import errno
import platform
from typing import Any

_FILES = """
    access chdir chmod chown chown32 close close_range copy_file_range creat dup dup2 dup3 faccessat
    faccessat2 fadvise64 fadvise64_64 fallocate fchdir fchmod fchmodat fchmodat2 fchown fchown32
    fchownat fcntl fcntl64 fdatasync flock fstat fstat64 fstatat64 fstatfs fstatfs64 fsync ftruncate
    ftruncate64 futimesat getcwd getdents getdents64 ioctl lchown lchown32 link linkat _llseek lseek
    lstat lstat64 mkdir mkdirat mknod mknodat name_to_handle_at newfstatat open openat openat2 pipe
    pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead readlink readlinkat readv
    rename renameat renameat2 rmdir sendfile sendfile64 splice stat stat64 statfs statfs64 statx
    symlink symlinkat sync sync_file_range syncfs tee truncate truncate64 umask unlink unlinkat utime
    utimensat utimensat_time64 utimes vmsplice write writev cachestat
    getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr llistxattr flistxattr
    removexattr lremovexattr fremovexattr
"""
_WAITING = """
    epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 poll
    ppoll ppoll_time64 select _newselect pselect6 pselect6_time64 inotify_init inotify_init1
    inotify_add_watch inotify_rm_watch fanotify_mark io_setup io_submit io_cancel io_destroy
    io_getevents io_pgetevents io_pgetevents_time64 futex futex_time64 futex_wait futex_waitv
    futex_wake futex_requeue get_robust_list set_robust_list
"""
_MEMORY = """
    brk madvise map_shadow_stack membarrier memfd_create memfd_secret mincore mlock mlock2 mlockall
    mmap mmap2 mprotect mremap mseal msync munlock munlockall munmap pkey_alloc pkey_free
    pkey_mprotect remap_file_pages process_mrelease
"""
_PROCESSES = """
    execve execveat exit exit_group fork vfork wait4 waitid waitpid getpid getppid gettid getpgid
    getpgrp getsid setpgid setsid pidfd_open prctl arch_prctl modify_ldt ptrace process_vm_readv
    process_vm_writev rseq restart_syscall set_tid_address get_thread_area set_thread_area seccomp
    landlock_add_rule landlock_create_ruleset landlock_restrict_self getrlimit ugetrlimit setrlimit
    prlimit64 getrusage getpriority setpriority ioprio_get ioprio_set getcpu sched_yield
    sched_getaffinity sched_setaffinity sched_getattr sched_setattr sched_getparam sched_setparam
    sched_getscheduler sched_setscheduler sched_get_priority_max sched_get_priority_min
    sched_rr_get_interval sched_rr_get_interval_time64 getrandom sysinfo uname
    arm_fadvise64_64 arm_sync_file_range sync_file_range2 breakpoint cacheflush set_tls
"""
_USERS = """
    capget capset getuid getuid32 geteuid geteuid32 getgid getgid32 getegid getegid32 getgroups
    getgroups32 getresuid getresuid32 getresgid getresgid32 setuid setuid32 setgid setgid32 setgroups
    setgroups32 setreuid setreuid32 setregid setregid32 setresuid setresuid32 setresgid setresgid32
    setfsuid setfsuid32 setfsgid setfsgid32
"""
_SIGNALS_AND_TIME = """
    kill tkill tgkill pidfd_send_signal pause rt_sigaction rt_sigpending rt_sigprocmask
    rt_sigqueueinfo rt_tgsigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait
    rt_sigtimedwait_time64 sigaltstack signalfd signalfd4 sigprocmask sigreturn alarm getitimer
    setitimer nanosleep time times gettimeofday adjtimex clock_adjtime clock_adjtime64 clock_getres
    clock_getres_time64 clock_gettime clock_gettime64 clock_nanosleep clock_nanosleep_time64
    timer_create timer_delete timer_getoverrun timer_gettime timer_gettime64 timer_settime
    timer_settime64 timerfd_create timerfd_gettime timerfd_gettime64 timerfd_settime
    timerfd_settime64
"""
_MESSAGES = """
    accept accept4 bind connect listen shutdown socketcall socketpair getpeername getsockname
    getsockopt setsockopt recv recvfrom recvmsg recvmmsg recvmmsg_time64 send sendto sendmsg sendmmsg
    ipc msgctl msgget msgrcv msgsnd semctl semget semop semtimedop semtimedop_time64 shmat shmctl
    shmdt shmget mq_open mq_unlink mq_notify mq_getsetattr mq_timedsend mq_timedsend_time64
    mq_timedreceive mq_timedreceive_time64
"""
_ALLOWED = (
    _FILES + _WAITING + _MEMORY + _PROCESSES + _USERS + _SIGNALS_AND_TIME + _MESSAGES
).split()
# Any other call seems not to exist, so that a library falls back from one that is newer than this list.
_NOT_PERMITTED = """
    mount umount2 pivot_root unshare setns swapon swapoff reboot sethostname setdomainname syslog acct
    settimeofday clock_settime init_module finit_module delete_module bpf perf_event_open keyctl
    add_key request_key userfaultfd open_by_handle_at
""".split()  # noqa: SIM905

_ARCHITECTURES = {"x86_64": ["X86_64", "X86", "X32"], "aarch64": ["AARCH64", "ARM"]}
_NAMESPACE_FLAGS = 0x7E020000
_PERSONALITIES = (0, 0x8, 0x20000, 0x20008, 0xFFFFFFFF)
"""Linux, its 32-bit form, each with an old version number, and the question of which is in use."""
_AF_ALG = 38
"""From here on, the families of sockets include the kernel's ciphers and a way to the hypervisor."""


def is_written_for(machine: str) -> bool:
    return machine in _ARCHITECTURES


def seccomp(may_change_root: bool) -> dict[str, Any]:
    allowed, refused = [*_ALLOWED], [*_NOT_PERMITTED]
    (allowed if may_change_root else refused).append("chroot")
    return {
        "defaultAction": "SCMP_ACT_ERRNO",
        "defaultErrnoRet": errno.ENOSYS,
        "architectures": [f"SCMP_ARCH_{name}" for name in _ARCHITECTURES[platform.machine()]],
        "syscalls": [
            {"names": allowed, "action": "SCMP_ACT_ALLOW"},
            {"names": refused, "action": "SCMP_ACT_ERRNO", "errnoRet": errno.EPERM},
            _allowed_if("clone", "MASKED_EQ", _NAMESPACE_FLAGS),
            *(_allowed_if("personality", "EQ", value) for value in _PERSONALITIES),
            _allowed_if("socket", "LT", _AF_ALG),
        ],
    }


def _allowed_if(name: str, comparison: str, value: int) -> dict[str, Any]:
    """By its first argument. `MASKED_EQ` allows a call that has none of the value's bits."""
    condition = {"index": 0, "op": f"SCMP_CMP_{comparison}", "value": value, "valueTwo": 0}
    return {"names": [name], "action": "SCMP_ACT_ALLOW", "args": [condition]}
