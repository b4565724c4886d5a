"""`kafkalab up`, `down` and `render`."""

from pathlib import Path
from typing import Annotated

import typer

from kafkalab.cli.flags import AsJson, ClusterFlags, KubeContext, Kubernetes, Name, grouped, option
from kafkalab.cli.terminal import print_json, progress, say, write
from kafkalab.errors import KafkalabError, UsageError


@grouped
def up(cluster: ClusterFlags, name: Name = None, as_json: AsJson = False) -> None:
    """Start a lab, and return when an acks=all write would succeed.

    Example: kafkalab up --brokers 3 --replication-factor 3 --min-isr 2
    """
    import time

    from kafkalab.cli import status_view
    from kafkalab.lab import lifecycle

    began = time.monotonic()
    lab = lifecycle.up(name or "default", cluster.options(), cluster.hosting(), progress)
    progress(f"ready in {time.monotonic() - began:.1f} s")
    status_view.show(lab, as_json=as_json)


def down(
    name: Name = None,
    keep_data: Annotated[
        bool, option("--keep-data", help="Stop it, and keep its records for the next `up`.")
    ] = False,
    everything: Annotated[bool, option("--all", help="Every lab.")] = False,
    kubernetes: Kubernetes = None,
    kube_context: KubeContext = None,
    as_json: AsJson = False,
) -> None:
    """Remove a lab and its data. A project that was attached is healed and left running.

    Example: kafkalab down --keep-data
    """
    from kafkalab.lab import lifecycle
    from kafkalab.lab.state import Store, lab_names

    if kubernetes is not None or kube_context:
        if kubernetes is None or name or everything or keep_data:
            raise UsageError("--kubernetes and --context go together, and with no other flag but --json")
        from kafkalab.lab.attach.kubernetes import cluster_named, let_go

        held = let_go(cluster_named(kubernetes, kube_context), progress)
        if as_json:
            print_json({"labs": [{"name": kubernetes, "fate": "released"}] * held})
        else:
            say(
                f"{kubernetes} is let go, and its faults are undone"
                if held
                else f"no kafkalab holds {kubernetes}"
            )
        return
    if everything and name:
        raise UsageError("--name and --all each choose what to remove", "use one of the two")
    done, code = [], 0
    for each in lab_names() if everything else [name or "default"]:
        try:
            fate = lifecycle.down(Store(each), progress, keep_data=keep_data)
        except (KafkalabError, OSError) as error:
            if not everything:
                raise
            progress(f'warning: the lab "{each}" is left: {error}')
            code = KafkalabError.exit_code
        else:
            done += [{"name": each, "fate": fate}] if fate else []
    words = {
        "removed": "removed",
        "kept": "stopped, and its data is kept",
        "released": "let go; its containers run on",
    }
    if as_json:
        print_json({"labs": done})
    elif not done and not code:
        others = f"; there is {', '.join(lab_names())}" if lab_names() else ""
        say("there is no lab" + ("" if everything else f' named "{name or "default"}"{others}'))
    else:
        for lab in done:
            say(f'the lab "{lab["name"]}" is {words[lab["fate"]]}')
    raise typer.Exit(code)


@grouped
def render(
    cluster: ClusterFlags,
    name: Name = None,
    output: Annotated[
        Path | None, option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")
    ] = None,
) -> None:
    """Print the standalone compose file that `up` would run.

    Example: kafkalab render --mode zookeeper -o compose.yaml
    """
    from kafkalab.lab.blueprints import check_name, rendered
    from kafkalab.spec.review import warnings

    spec = cluster.options().spec()
    text = rendered(check_name(name or "default"), spec, cluster.hosting())
    for warning in warnings(spec):
        progress(f"warning: {warning}")
    if output is None:
        write([text])
        return
    try:
        if spec.secured:
            output.touch(0o600)
            if output.is_file():
                output.chmod(0o600)
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {output}: {error.strerror}", "choose another -o") from None
