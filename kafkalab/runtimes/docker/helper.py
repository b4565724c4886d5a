"""The short-lived container that does what Kafka's images have no tools for."""

import os
from contextlib import suppress
from typing import Any

from docker import DockerClient
from docker.credentials.errors import StoreError
from docker.errors import DockerException, ImageNotFound, NotFound

from kafkalab.errors import LabError
from kafkalab.paths import bundled
from kafkalab.runtimes.protocol import NotApplied

_BUILT = "kafkalab-helper:2"
_LABEL = "kafkalab.helper"


class Helper:
    def __init__(self, client: DockerClient, token: str) -> None:
        self._client, self._token = client, token
        self._image = os.environ.get("KAFKALAB_HELPER_IMAGE") or _BUILT

    def prepare(self) -> None:
        try:
            with suppress(ImageNotFound):
                self._client.images.get(self._image)
                return
            if self._image == _BUILT:
                self._build()
            else:
                self._client.images.pull(self._image)
        except (DockerException, StoreError, OSError) as error:
            raise NotApplied(
                f"cannot get the image {self._image}, which applies network and disk faults",
                str(error)[:300],
                "name any image that has sh, nft and tc in KAFKALAB_HELPER_IMAGE",
            ) from None

    def run(self, script: str, *arguments: str, **placement: Any) -> str:
        """Run a shell script as root. Arguments arrive as $1…, never as part of the script."""
        self.prepare()
        container = self._client.containers.create(
            self._image,
            [script, "helper", *arguments],
            entrypoint=["sh", "-ec"],
            user="0",
            labels={_LABEL: self._token},
            **placement,
        )
        try:
            container.start()
            status = container.wait()["StatusCode"]
            output = container.logs().decode(errors="replace")
        finally:
            container.remove(force=True, v=True)
        if status:
            raise LabError(f"the helper container ({self._image}) failed", *output.splitlines()[-5:])
        return output

    def remove_leftovers(self) -> None:
        """A helper outlives a kafkalab that was killed while it ran."""
        for found in self._client.api.containers(all=True, filters={"label": f"{_LABEL}={self._token}"}):
            with suppress(NotFound):
                self._client.api.remove_container(found["Id"], force=True, v=True)

    def _build(self) -> None:
        """With no login: the base image is public, and the SDK would ask every credential store for all it has."""
        folder = bundled("compose") / "helper"
        # The file has one empty entry, since with none the SDK reads the user's file again.
        self._client.api.reload_config(str(folder / "no-logins.json"))
        self._client.images.build(path=str(folder), tag=_BUILT, forcerm=True)
