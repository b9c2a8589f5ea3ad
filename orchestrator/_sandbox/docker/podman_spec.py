"""A Docker container's configuration, as Podman's own API takes it.

Podman's Docker API drops a volume's options and `NetworkDisabled`, and gives a read-only container
writable folders of no fixed size. Its own API can be told.
"""

from typing import Any

from orchestrator._errors import EngineError

_RENAMED = {
    "Image": "image",
    "Entrypoint": "entrypoint",
    "Cmd": "command",
    "User": "user",
    "WorkingDir": "work_dir",
    "Hostname": "hostname",
    "Labels": "labels",
    "Healthcheck": "healthconfig",
    "OpenStdin": "stdin",
    "Tty": "terminal",
    "ReadonlyRootfs": "read_only_filesystem",
    "CapAdd": "cap_add",
    "CapDrop": "cap_drop",
    "GroupAdd": "groups",
    "Runtime": "oci_runtime",  # Podman 5.8 ignores it, which the check of limits then reports.
    "Init": "init",
    "ShmSize": "shm_size",
    "OomScoreAdj": "oom_score_adj",
    "ExtraHosts": "hostadd",
    "Dns": "dns_server",
    "DnsSearch": "dns_search",
    "DnsOptions": "dns_option",
}
_LIMITS = {
    "Memory": ("memory", "limit"),
    "MemorySwap": ("memory", "swap"),
    "MemorySwappiness": ("memory", "swappiness"),
    "CpuPeriod": ("cpu", "period"),
    "CpuQuota": ("cpu", "quota"),
    "PidsLimit": ("pids", "limit"),
}
_NAMESPACES = {"IpcMode": "ipcns", "CgroupnsMode": "cgroupns"}
# Podman always does the first four. A container that removed itself would take with it the only
# record of a kill for memory, so we remove it.
_UNSAID = ("AttachStdin", "AttachStdout", "AttachStderr", "StdinOnce", "AutoRemove")
_AS_DOCKER_DOES = {
    "read_write_tmpfs": False,
    "httpproxy": False,
    "env_host": False,
    "privileged": False,
    "systemd": "false",
    "manage_password": False,
    "create_working_dir": True,
    "base_hosts_file": "none",
    "pidns": {"nsmode": "private"},
    "utsns": {"nsmode": "private"},
    "cgroups_mode": "enabled",
}


def podman_spec(config: dict[str, Any], name: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The container, and the volumes to create before it. A setting with no match is an error."""
    given = {**config, **(config.get("HostConfig") or {})}
    left = {key: value for key, value in given.items() if value is not None}
    for key in ("HostConfig", *_UNSAID):
        left.pop(key, None)
    spec: dict[str, Any] = {**_AS_DOCKER_DOES, "name": name}
    spec |= {theirs: left.pop(ours) for ours, theirs in _RENAMED.items() if ours in left}
    for ours, theirs in _NAMESPACES.items():
        spec[theirs] = {"nsmode": left.pop(ours, "private")}
    limits = spec["resource_limits"] = {}
    for ours, (group, theirs) in _LIMITS.items():
        if ours in left:
            limits.setdefault(group, {})[theirs] = left.pop(ours)
    spec["env"] = dict(pair.partition("=")[::2] for pair in left.pop("Env", None) or [])
    spec["r_limits"] = [
        {"type": limit["Name"], "soft": limit["Soft"], "hard": limit["Hard"]}
        for limit in left.pop("Ulimits", [])
    ]
    if left.get("SecurityOpt") == ["no-new-privileges"]:
        spec["no_new_privileges"] = bool(left.pop("SecurityOpt"))
    spec |= _log(left) | _network(left)
    volumes = _storage(left, spec)
    if left:
        raise EngineError(f"Podman cannot be given {', '.join(sorted(left))}. Use a Docker Engine.")
    return spec, volumes


def _log(left: dict[str, Any]) -> dict[str, Any]:
    log = left.pop("LogConfig", {})
    if log.get("Type") == "none":
        return {"log_configuration": {"driver": "none"}}
    size = (log.get("Config") or {}).get("max-size", "0k")
    # Podman keeps one file, and empties it when it is full.
    most = int(size[:-1]) * 1024 ** "bkmg".index(size[-1])
    return {"log_configuration": {"driver": "k8s-file", "size": most}}


def _network(left: dict[str, Any]) -> dict[str, Any]:
    mode = left.pop("NetworkMode", "bridge")
    endpoints = left.pop("NetworkingConfig", {}).get("EndpointsConfig", {})
    # Docker lets any user serve on any port.
    sysctls = {"net.ipv4.ip_unprivileged_port_start": "0", **left.pop("Sysctls", {})}
    spec: dict[str, Any] = {"sysctl": sysctls}
    if left.pop("NetworkDisabled", False) or mode == "none":
        # Podman writes no resolv.conf here. An empty one sends look-ups to the world, on loopback.
        no_names = dict.fromkeys(["dns_server", "dns_search", "dns_option"])
        return {**spec, **no_names, "netns": {"nsmode": "none"}, "mask": ["/etc/resolv.conf"]}
    if mode == "bridge":
        return {**spec, "netns": {"nsmode": mode}}
    networks = {
        name: {
            "aliases": endpoint.get("Aliases"),
            "static_ips": list(endpoint.get("IPAMConfig", {}).values()),
        }
        for name, endpoint in {mode: {}, **endpoints}.items()
    }
    return {**spec, "netns": {"nsmode": "bridge"}, "Networks": networks}


def _storage(left: dict[str, Any], spec: dict[str, Any]) -> list[dict[str, Any]]:
    """Only a named volume keeps its labels, its owner and `nr_inodes`."""
    volumes: list[dict[str, Any]] = []
    spec["volumes"], spec["mounts"] = [], []

    def add_volume(target: str, options: dict[str, str], flags: list[str]) -> None:
        name = f"{spec['name']}-{len(volumes)}"
        volumes.append({"Name": name, "Options": options, "Label": spec.get("labels")})
        spec["volumes"].append({"Name": name, "Dest": target, "Options": flags})

    for mount in left.pop("Mounts", []):
        if mount["Type"] != "volume" or mount.keys() - {"Type", "Target", "VolumeOptions"}:
            left[f"the mount at {mount['Target']}"] = mount
            continue
        given = mount.get("VolumeOptions", {})
        options = given.get("DriverConfig", {}).get("Options", {})
        add_volume(mount["Target"], options, ["nocopy"] if given.get("NoCopy") else [])
    for target, listed in left.pop("Tmpfs", {}).items():
        flags = listed.split(",")
        if "nr_inodes=" in listed:
            # Without an owner, Podman would give it the mode of the image's folder.
            owned = listed if "uid=" in listed else f"{listed},uid=0,gid=0"
            add_volume(target, {"type": "tmpfs", "device": "tmpfs", "o": owned}, ["nocopy"])
        else:
            options = [*flags, "notmpcopyup", *([] if "exec" in flags else ["noexec"])]
            spec["mounts"].append(
                {"destination": target, "type": "tmpfs", "source": "tmpfs", "options": options}
            )
    return volumes
