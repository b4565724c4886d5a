"""Whether a lab that exists is the one that was asked for."""

from dataclasses import replace

from kafkalab.errors import UsageError
from kafkalab.lab.blueprints import Hosting
from kafkalab.lab.state import LabState
from kafkalab.spec import review, versions
from kafkalab.spec.cluster import ClusterSpec
from kafkalab.spec.options import ClusterOptions


def inherited(hosting: Hosting, state: LabState) -> Hosting:
    old = state.blueprint
    return Hosting(
        old.runtime,
        hosting.port or old.named_port,
        hosting.advertise_host or (old.host if old.bind_host != old.host else None),
        hosting.image or old.image,
        hosting.zookeeper_image or old.zookeeper_image,
        hosting.ui or old.ui_port is not None,
    )


def beside(hosting: Hosting, state: LabState) -> Hosting:
    """For a temporary lab next to this one: its images, and Docker for them, unless others are asked for."""
    old = state.blueprint
    needs_docker = hosting.image or hosting.zookeeper_image or hosting.ui
    if hosting.asked_runtime not in ("auto", old.runtime) or (needs_docker and not old.traits.containers):
        return hosting
    return replace(
        inherited(hosting, state),
        runtime=old.runtime if old.image or old.zookeeper_image else hosting.runtime,
        port=hosting.port,
        advertise_host=hosting.advertise_host,
        ui=hosting.ui,
    )


def differences(state: LabState, spec: ClusterSpec, hosting: Hosting) -> list[str]:
    old = state.blueprint
    if not old.traits.ours:
        return review.differences(old.spec, spec)
    asked: dict[str, tuple[object, object]] = {
        "the runtime": (old.runtime, None if hosting.asked_runtime == "auto" else hosting.asked_runtime)
    }
    if state.status == "running":
        asked |= {
            "the first port": (old.ports[old.spec.brokers[0].name]["client"], hosting.port),
            "the advertised host": (old.host, hosting.advertise_host),
            "the image": (old.image or "the default", hosting.image),
            "the ZooKeeper image": (old.zookeeper_image or "the default", hosting.zookeeper_image),
            "the UI": ("on" if old.ui_port else "off", "on" if hosting.ui else None),
        }
    hosted = [
        f"{what} is {has}, not {wants}" for what, (has, wants) in asked.items() if wants not in (None, has)
    ]
    return review.differences(old.spec, spec) + hosted


def require_same(state: LabState, options: ClusterOptions, hosting: Hosting) -> None:
    name, spec = state.blueprint.name, state.blueprint.spec
    version = versions.resolve(options.kafka) if options.kafka else spec.kafka
    if version in spec.versions:  # an upgrade may be under way
        options = replace(options, kafka=None)
    elif versions.numbers(version) > versions.numbers(spec.kafka):
        flag = "" if name == "default" else f" --name {name}"
        commands = ["up", *(["migrate"] if spec.zookeepers else []), f"upgrade --kafka {options.kafka}"]
        raise UsageError(
            f'the lab "{name}" has the data of Kafka {spec.kafka}, and {version} was asked for',
            "to upgrade it, run " + ", then ".join(f"`kafkalab {command}{flag}`" for command in commands),
            f"or remove it with `kafkalab down --name {name}`, or start another with --name",
        )
    if spec.zookeepers and options.mode == "zookeeper":  # so may a migration
        options = replace(options, mode=None)
    if found := differences(state, options.inheriting(state.options).spec(), hosting):
        has = "is running" if state.status == "running" else "has kept data"
        raise UsageError(
            f'the lab "{name}" {has}, and differs from what was asked for',
            *found[:12],
            f"remove it with `kafkalab down --name {name}`, or start another with --name",
        )
