"""The runtime of a blueprint. Each is imported only when it is used: the Docker SDK is slow to load."""

from pathlib import Path

from kafkalab.runtimes.protocol import Blueprint, Runtime


def runtime_for(blueprint: Blueprint, folder: Path) -> Runtime:
    if blueprint.runtime == "local":
        from kafkalab.runtimes.local.runtime import LocalRuntime

        return LocalRuntime(blueprint, folder)
    if blueprint.runtime == "docker":
        from kafkalab.runtimes.docker.runtime import DockerRuntime

        return DockerRuntime(blueprint, folder)
    if blueprint.runtime == "kubernetes":
        from kafkalab.runtimes.kubernetes.runtime import KubernetesRuntime

        return KubernetesRuntime(blueprint, folder)
    from kafkalab.runtimes.docker.attached import ContainerRuntime

    return ContainerRuntime(blueprint, folder)
