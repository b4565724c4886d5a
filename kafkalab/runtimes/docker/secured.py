"""What a secured compose file needs in order to run with no kafkalab."""

from kafkalab.runtimes.credentials import USER, Credentials
from kafkalab.runtimes.protocol import Blueprint


def client_notes(blueprint: Blueprint, credentials: Credentials) -> list[str]:
    """Comments that hold the clients' files."""
    security = credentials.for_clients(blueprint.spec)
    files = {
        "java": ("client.properties", security.java_properties(blueprint.bootstrap)),
        "ca": ("ca.pem", security.trusted_certificates),
    }
    lines = ["# This file holds its own new secrets. Clients on the host need them, and containers do not."]
    for mark, (name, text) in files.items():
        if text:
            lines += ["#", f"# sed -n 's/^#{mark} //p' compose.yaml > {name}"]
            lines += [f"#{mark} {line}" for line in text.splitlines()]
    return lines


def scram_script(mechanism: str, credentials: Credentials, bootstrap: str) -> str:
    """It stays up afterwards, because `docker compose up --wait` takes a service that has ended for a failure."""
    tool = '"$(command -v kafka-configs || echo /opt/kafka/bin/kafka-configs.sh)"'
    user = f"--entity-type users --entity-name {USER} --add-config '{mechanism}=[password={credentials.password}]'"
    return (
        f"until {tool} --bootstrap-server {bootstrap} --alter {user}; do sleep 1; done; "
        "touch /tmp/done; exec sleep infinity"
    )
