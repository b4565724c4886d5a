"""The Docker runtime: a Compose project of kafkalab's own."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from docker.errors import APIError, ImageNotFound, NotFound

from kafkalab import processes
from kafkalab.errors import LabError
from kafkalab.paths import write_whole
from kafkalab.phrases import counted
from kafkalab.runtimes import credentials
from kafkalab.runtimes.docker import compose_file, engine, published
from kafkalab.runtimes.docker.attached import ContainerRuntime
from kafkalab.runtimes.docker.compose_file import PORTS
from kafkalab.runtimes.forwarded import ForwardedLinks
from kafkalab.runtimes.protocol import LOOPBACK, Blueprint, Container, Progress
from kafkalab.spec.cluster import NodeSpec
from kafkalab.waiting import wait_until


class DockerRuntime(ContainerRuntime):
    def __init__(self, blueprint: Blueprint, folder: Path) -> None:
        super().__init__(blueprint, folder)
        self._file = folder / "compose.yaml"
        # It is given no fault: those are made in the containers, where they meet every client.
        self._forwarded = ForwardedLinks(blueprint, folder)
        self.forwarder = self._forwarded if blueprint.forwarded else None
        # The token keeps this project apart from a rendered file that the user runs under the same name.
        self._project = f"kafkalab-{blueprint.name}-{blueprint.token[:6]}"
        labels = [f"com.docker.compose.project={self._project}", f"{compose_file.LABEL}={blueprint.name}"]
        self._ours: dict[str, Any] = {"label": labels}
        # The output of the containers that a node has had before its present one.
        self._earlier = folder / "logs"
        if blueprint.reshaped:
            self._nodes.start = self._renew

    def launch(self, nodes: Sequence[NodeSpec], progress: Progress) -> None:
        if self._blueprint.bind_host == LOOPBACK and (host := engine.remote_host()):
            raise LabError(
                f"the Docker engine is on {host}, whose loopback ports this machine cannot reach",
                f"give --advertise-host {host}, which opens the lab to that machine's network",
                "or use --runtime local, which needs no Docker",
            )
        request = self._forwarded.request([]) if self.forwarder else None
        for image in {compose_file.image_of(self._blueprint, node) for node in nodes}:
            with engine.doing(f"look for the image {image}"):
                try:
                    self._nodes.client.images.get(image)
                except ImageNotFound:
                    progress(f"pulling {image} (once)")
        services = [node.name for node in nodes] + (["ui"] if self._blueprint.ui_port else [])
        progress(f"starting {counted(len(services), 'container')}")
        self._compose("up", "--detach", "--quiet-pull", "--no-deps", "--no-recreate", *services)
        if request:
            self._forwarded.confirm(request)
        published.require_reachable(
            self._blueprint, lambda: [c["State"] for c in self._nodes.inspect().values()]
        )

    def fetch(self, version: str, progress: Progress) -> None:
        image = compose_file.image_of(
            self._blueprint, replace(self._blueprint.spec.brokers[0], kafka=version)
        )
        with engine.doing(f"get the image {image}"):
            try:
                self._nodes.client.images.get(image)
            except ImageNotFound:
                progress(f"pulling {image} (once)")
                self._nodes.client.images.pull(image)

    def prune(self) -> None:
        api, nodes = self._nodes.client.api, self._blueprint.spec.nodes
        services = {"ui", *(node.name for node in nodes)}
        volumes = {volume for node in nodes for volume in compose_file.volumes_of(node)}
        with engine.doing("remove the nodes that have left"):
            for found in api.containers(all=True, filters=self._ours):
                if found["Labels"]["com.docker.compose.service"] not in services:
                    api.remove_container(found["Id"], force=True, v=True)
            for found in api.volumes(self._ours)["Volumes"] or []:
                if found["Labels"]["com.docker.compose.volume"] not in volumes:
                    api.remove_volume(found["Name"])
        for file in self._earlier.glob("*"):
            if file.name not in services:
                file.unlink()

    def logs(self, node: NodeSpec, since: float | None = None) -> str:
        file = self._earlier / node.name
        return (file.read_text(encoding="utf-8") if file.exists() else "") + super().logs(node, since)

    def remove(self, *, keep_data: bool) -> None:
        super().remove(keep_data=keep_data)
        with engine.doing("remove the lab"):
            wait_until("Docker to remove the lab", lambda: self._sweep(keep_data), 120, interval=0.2)

    def container_network(self) -> tuple[str, str]:
        return f"{self._project}_default", compose_file.container_bootstrap(self._blueprint)

    def _containers(self) -> Mapping[str, Container]:
        with engine.doing("list the lab's containers"):
            listed = self._nodes.client.api.containers(all=True, filters=self._ours)
        ids = {found["Labels"]["com.docker.compose.service"]: found["Id"] for found in listed}
        return {
            node.name: Container(
                ids[node.name], (PORTS["client"], PORTS["internal"]) if node.is_broker else ()
            )
            for node in self._blueprint.spec.nodes
            if node.name in ids
        }

    def _renew(self, node: NodeSpec) -> None:
        """Compose starts the container, or makes another on the same volumes if its service has changed."""
        old = self._containers().get(node.name)
        said = self.logs(node) if old else ""
        self._compose("up", "--detach", "--quiet-pull", "--no-deps", node.name)
        if self._containers().get(node.name) != old:
            self._earlier.mkdir(exist_ok=True)
            write_whole(self._earlier / node.name, said)

    def _compose(self, *arguments: str) -> None:
        own = credentials.load(self._file.parent) if self._blueprint.spec.secured else None
        text = compose_file.render(self._blueprint, own)
        write_whole(self._file, text, private=bool(own))
        # Snap's Compose cannot read a hidden folder in the home, so it gets the file on standard input.
        # It would then take the working folder for the project's, and read the user's .env there.
        source = ["--file", "-", "--project-directory", os.path.abspath(os.sep)]
        done = subprocess.run(
            [*engine.compose_command(), "--project-name", self._project, *source, *arguments],
            env=processes.marked(self._blueprint.token),
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode == 0:
            return
        last = (done.stderr.strip().splitlines() or [f"exit code {done.returncode}"])[-1].strip()
        if "Pulling" in done.stderr and "Creat" not in done.stderr:
            images = sorted(
                {compose_file.image_of(self._blueprint, node) for node in self._blueprint.spec.nodes}
            )
            advice = "check the network, name another with --image, or use --runtime local"
            raise LabError(f"Docker could not pull {', '.join(images)}", last, advice)
        raise LabError("Docker Compose could not start the lab", last)

    def _sweep(self, keep_data: bool) -> str | None:
        """One pass, and what it found. The engine may still finish what a killed Compose had asked for."""
        api = self._nodes.client.api
        containers = [found["Id"] for found in api.containers(all=True, filters=self._ours)]
        networks = [found["Id"] for found in api.networks(filters=self._ours)]
        volumes = [] if keep_data else [found["Name"] for found in api.volumes(self._ours)["Volumes"] or []]
        try:
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda found: api.remove_container(found, force=True, v=True), containers))
            for network in networks:
                # A user's own container may have joined it. It is left running.
                for guest in api.inspect_network(network)["Containers"] or {}:
                    with suppress(NotFound):
                        api.disconnect_container_from_network(guest, network, force=True)
                api.remove_network(network)
            for volume in volumes:
                api.remove_volume(volume)
        except APIError as error:
            return str(error.explanation)
        return "some of it was still there" if containers or networks or volumes else None
