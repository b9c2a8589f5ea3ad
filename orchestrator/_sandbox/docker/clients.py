"""The Docker client, made to give the same container on each kind of engine."""

import contextlib
import functools
import re
import secrets
from typing import Any

import docker

from orchestrate_scorers.workspace import Files
from orchestrator._errors import EngineError

from ..archives import unpack_files
from . import podman_files
from .podman_spec import podman_spec

_OWNER = re.compile(r"\b([ug]id)=(\d+)")
_REMOVAL_TRIES = 3
_MTU = "com.docker.network.driver.mtu"
_NO_GATEWAY = "com.docker.network.bridge.inhibit_ipv4"


class DockerClient(docker.APIClient):  # type: ignore[misc]
    """For a Docker Engine, whose containers' users may be remapped."""

    @functools.cached_property
    def description(self) -> dict[str, Any]:
        return dict(self.info())

    def create_container_from_config(
        self, config: dict[str, Any], name: str | None = None, platform: str | None = None
    ) -> Any:
        host = config.get("HostConfig") or {}
        if host.get("Mounts") and (first_ids := self._first_ids()):
            mounts = [_remapped(mount, first_ids) for mount in host["Mounts"]]
            config = {**config, "HostConfig": {**host, "Mounts": mounts}}
        return super().create_container_from_config(config, name, platform)

    def files_at(self, container: str, path: str, most_bytes: int) -> Files:
        """It follows no links. Raises `ArchiveTooLarge` past the cap."""
        try:
            chunks, _ = self.get_archive(container, path, chunk_size=2**18)
        except docker.errors.NotFound:
            return {}
        # The client has no way to close a stream that is left unread, but to drop it.
        with contextlib.closing(chunks):
            return unpack_files(chunks, most_bytes)

    def _first_ids(self) -> dict[str, int] | None:
        """Under `userns-remap`, the host's ids for a container's root."""
        if "name=userns" not in (self.description.get("SecurityOptions") or []):
            return None
        folder = self.description["DockerRootDir"]
        if not (found := re.search(r"/(\d+)\.(\d+)$", folder)):
            raise EngineError(f"The engine remaps users, but its folder {folder} does not say how.")
        return {"uid": int(found[1]), "gid": int(found[2])}


class PodmanClient(DockerClient):
    """Uses Podman's own API where its Docker API would drop or add something."""

    def create_container_from_config(
        self, config: dict[str, Any], name: str | None = None, platform: str | None = None
    ) -> Any:
        spec, volumes = podman_spec(config, name or f"orchestrate-{secrets.token_hex(8)}")
        if platform:
            spec |= zip(
                ("image_os", "image_arch", "image_variant"), platform.split("/"), strict=False
            )
        try:
            for volume in volumes:
                self._post_own("volumes/create", volume)
            return self._post_own("containers/create", spec)
        except docker.errors.APIError:
            self._remove_volumes([volume["Name"] for volume in volumes])
            raise

    def remove_container(self, container: str, v: bool = False, force: bool = False) -> None:
        found = self._get_own(f"containers/{container}/json")
        # Its Docker API would wait for the container to stop, and leave the volumes that we named.
        params = {"v": v, "force": force, "timeout": 0}
        for _ in range(_REMOVAL_TRIES):
            # It gives up on a paused container that ends by itself, or slowly, once it is resumed.
            reply = self._delete(self._own(f"containers/{container}"), params=params)
            if reply.ok or reply.status_code == 404:
                break
        else:
            self._raise_for_status(reply)
        if v:
            names = [mount.get("Name") or "" for mount in found["Mounts"] or []]
            self._remove_volumes([name for name in names if name.startswith(f"{found['Name']}-")])

    def create_network(
        self,
        name: str,
        *,
        driver: str,
        options: dict[str, str],
        ipam: dict[str, Any],
        internal: bool,
        enable_ipv6: bool,
        labels: dict[str, str],
    ) -> Any:
        """An internal network with no name server gives the engine's host no address."""
        if unknown := options.keys() - {_MTU, _NO_GATEWAY}:
            raise EngineError(f"Podman's networks cannot be given {', '.join(sorted(unknown))}.")
        network = {
            "name": name,
            "driver": driver,
            "subnets": [{"subnet": one["Subnet"]} for one in ipam["Config"]],
            "options": {"mtu": options[_MTU]} if _MTU in options else {},
            "internal": internal,
            "dns_enabled": False,
            "ipv6_enabled": enable_ipv6,
            "labels": labels,
        }
        return self._post_own("networks/create", network)

    def attach_socket(self, container: str, params: dict[str, Any]) -> Any:
        # Podman looks for the keys that detach a terminal even where there is none.
        return super().attach_socket(container, params={**params, "detachKeys": ""})

    def files_at(self, container: str, path: str, most_bytes: int) -> Files:
        found = self._get_own(f"containers/{container}/json")
        with contextlib.ExitStack() as stack:
            # From a paused container's volume, Podman leaves out `dev`, `proc` and `sys`. Only a
            # strict container has volumes, and the seal has ended the agent's processes there.
            if found["State"]["Paused"] and found["Mounts"]:
                self.unpause(container)
                stack.callback(self._pause_if_possible, container)
            return podman_files.captured(self, container, path, most_bytes)

    def unpause(self, container: str) -> None:
        if self.state(container)["Status"] != "running":
            super().unpause(container)

    def inspect_container(self, container: str) -> Any:
        found = super().inspect_container(container)
        # Its Docker API calls every runtime `oci`.
        found["HostConfig"]["Runtime"] = self._get_own(f"containers/{container}/json")["OCIRuntime"]
        return found

    def state(self, container: str) -> dict[str, Any]:
        """Unlike its Docker API, this says whether the container was stopped on request."""
        return dict(self._get_own(f"containers/{container}/json")["State"])

    def _pause_if_possible(self, container: str) -> None:
        with contextlib.suppress(docker.errors.APIError):
            self.pause(container)

    def _remove_volumes(self, names: list[str]) -> None:
        for name in names:
            with contextlib.suppress(docker.errors.APIError):  # The sweep finds it by its label.
                self.remove_volume(name)

    def _own(self, path: str) -> str:
        return f"{self.base_url}/v4.0.0/libpod/{path}"

    def _get_own(self, path: str) -> Any:
        return self._result(self._get(self._own(path)), json=True)

    def _post_own(self, path: str, body: dict[str, Any]) -> Any:
        return self._result(self._post_json(self._own(path), data=body), json=True)


def _remapped(mount: dict[str, Any], first_ids: dict[str, int]) -> dict[str, Any]:
    """The engine mounts a volume outside the container, so its owner is one of the host's ids."""
    volume = mount.get("VolumeOptions", {})
    driver = volume.get("DriverConfig", {})
    options = driver.get("Options", {})
    if "o" not in options:
        return mount
    moved = _OWNER.sub(lambda id_: f"{id_[1]}={first_ids[id_[1]] + int(id_[2])}", options["o"])
    driver = {**driver, "Options": {**options, "o": moved}}
    return {**mount, "VolumeOptions": {**volume, "DriverConfig": driver}}
