"""The same projects read by kafkalab and by `docker compose config`, which needs no engine."""

import json
import os
import random
import shutil
import subprocess

import pytest

from kafkalab.compose_reader.project import load_project
from kafkalab.errors import UsageError
from tests.audit.building import FINDINGS, SAMPLES, write

ENV = {"SET": "value", "EMPTY": "", "SHELL_WINS": "shell", "IMAGE": "apache/kafka:latest"}

PROJECTS = {
    "scalars": {
        "compose.yaml": """
            name: My_Project.${SET}
            services:
              a:
                image: x
                environment: {A: 010, B: 0x10, C: 3.10, D: 3.0, E: True, F: yes, G: 1_000, H: +3,
                              I: "03", J: 08, K: "", SET: , ABSENT: , L: "${COMPOSE_PROJECT_NAME}",
                              M: 1.2.3, N: 0, O: -1, P: 1e3}
              b: {image: x, environment: [A=1=2, SET, ABSENT, B=, "C= x ", A=last, "${SET}=key"]}
            """
    },
    "dotenv": {
        ".env": (
            "\ufeff# comment\nSHELL_WINS=file\nexport A=1\nB = spaced  \nC=x # comment\n"
            "D=x#y\nE='$A \\' \\n'\n"
            'F="$A \\" \\n \\$A \\\\" # c\nG="two\nlines"\n'
            "H=${A}${SHELL_WINS}${NONE:-d}\nI: colon\nJ=\nA=2\n"
        ),
        "compose.yaml": "services: {a: {image: x, environment: [SHELL_WINS, A, B, C, D, E, F, G, H, I, J]}}",
    },
    "env_file": {
        ".env": "DOT=dot\n",
        "one.env": "A=1\nB=1\nOWN=file\nC=${DOT}-${OWN}-${A}-${SHELL_WINS}\nSET\nABSENT\nGONE=1\n",
        "two.env": "B=2\nD=${A}${B}\n",
        "raw.env": 'R="$A" # kept\n',
        "compose.yaml": """
            services:
              a:
                image: x
                environment: {OWN: own, GONE: , SHELL_WINS: own}
                env_file: [one.env, two.env, {path: no.env, required: false}, {path: raw.env, format: raw}]
            """,
    },
    "anchors": {
        "compose.yaml": """
            x-one: &one {A: 1, B: 1}
            x-two: &two {B: 2, C: 2}
            x-service: &service {image: x, environment: *one, ports: ["1:2"]}
            services:
              a: {<<: *service}
              b: {<<: *service, environment: {C: own, <<: [*one, *two]}}
            ---
            services: {a: {environment: [Z=second]}}
            """
    },
    "override": {
        "compose.yaml": """
            services:
              a:
                image: old
                command: one "two three"
                environment: {A: 1, B: 1, C: 1}
                ports: ["1:2", "10-11:20-21", "5-9:30", 40, "127.0.0.1::50", "[::1]:60:61/udp"]
                volumes: ["./old:/data", "./kept:/kept:ro", /anonymous]
                deploy: {replicas: 2}
                profiles: [one]
              b: {image: x, environment: [A=1], ports: ["1:2"], command: [x]}
              c: {image: x}
              d: {image: x, profiles: [never]}
            """,
        "compose.override.yaml": """
            services:
              a:
                image: new
                entrypoint: [sh, -c]
                environment: {B: 2, C: !reset null}
                ports: ["1:2", {target: 3, published: "4"}]
                volumes: [{type: bind, source: ./new, target: /data}]
                deploy: {replicas: 3}
                profiles: [two]
              b: {environment: !override {B: 2}, ports: !reset [], command: !reset null}
              c: !reset null
            """,
        ".env": "COMPOSE_PROFILES=one,other\nCOMPOSE_PROJECT_NAME=named\n",
    },
    "extends": {
        "lib/base.yaml": """
            services:
              root: {image: r, environment: [A=r, B=r], env_file: base.env, volumes: ["./conf:/conf"]}
              base: {extends: root, environment: {B: base, C: "${SET}"}, ports: ["1:1"]}
            """,
        "lib/base.env": "E=lib\n",
        "compose.yaml": """
            services:
              a: {extends: {file: lib/base.yaml, service: base}, environment: {C: a}, ports: ["2:2"]}
              b: {extends: {service: a}, image: b, ports: !override ["3:3"]}
            """,
    },
    "include": {
        ".env": "OUTER=outer\n",
        "sub/.env": "OUTER=inner\nINNER=inner\n",
        "sub/kafka.yaml": "services: {k: {image: x, environment: [OUTER, INNER], volumes: ['./d:/d']}}",
        "two/a.yaml": "services: {t: {image: x, environment: {A: '${FROM}'}}}",
        "two/b.yaml": "services: {t: {environment: {B: 2}}}",
        "vars.env": "FROM=vars\n",
        "compose.yaml": """
            include: [sub/kafka.yaml, {path: [two/a.yaml, two/b.yaml], env_file: vars.env}]
            services: {a: {image: x, environment: {I: "${INNER:-none}"}}}
            """,
    },
    "preference": {
        "docker-compose.yml": "services: {yml: {image: x}}",
        "docker-compose.yaml": "services: {yaml: {image: x}}",
        "docker-compose.override.yml": "services: {extra: {image: x}}",
    },
    "compose_file": {
        ".env": "COMPOSE_FILE=b.yaml:a.yaml\n",
        "a.yaml": "services: {s: {image: a}}",
        "b.yaml": "services: {s: {image: b, scale: 2}}",
    },
}


@pytest.fixture(scope="module")
def compose():
    for command in (["docker", "compose"], ["docker-compose"]):
        path = shutil.which(command[0])
        if path and subprocess.run([path, *command[1:], "version"], capture_output=True).returncode == 0:
            return [path, *command[1:]]
    reason = "neither `docker compose` nor `docker-compose` is on PATH"
    if os.environ.get("KAFKALAB_REQUIRE_DOCKER") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


def run(compose, folder, files=()):
    env = {key: os.environ[key] for key in ("PATH", "HOME") if key in os.environ} | ENV | {"PWD": str(folder)}
    flags = [word for file in files for word in ("-f", str(file))]
    command = [*compose, *flags, "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def theirs(compose, folder, files):
    done = run(compose, folder, files)
    assert done.returncode == 0, done.stderr
    project = json.loads(done.stdout.replace("$$", "$"))
    return project["name"], {
        name: {
            "image": service["image"],
            "environment": {k: v for k, v in service.get("environment", {}).items() if v is not None},
            "words": (service.get("entrypoint") or []) + (service.get("command") or []),
            "ports": {
                (port["target"], int(host) if (host := port.get("published", "")).isdigit() else None)
                for port in service.get("ports", [])
            },
            "mounts": {
                mount["target"]: mount["source"] if mount["type"] == "bind" else None
                for mount in service.get("volumes", [])
            },
            "replicas": service.get("scale", service.get("deploy", {}).get("replicas", 1)),
        }
        for name, service in project["services"].items()
    }


def ours(files):
    project = load_project(files, ENV)
    return project.name, {
        service.name: {
            "image": service.image.checked(),
            "environment": {name: text.checked() for name, text in service.environment.items()},
            "words": [word.value for word in (*service.entrypoint, *service.command)],
            "ports": {(port.container, port.host) for port in service.ports},
            "mounts": {mount.target: mount.source and str(mount.source) for mount in service.mounts},
            "replicas": service.replicas,
        }
        for service in project.services
    }


@pytest.fixture
def agree(compose, monkeypatch):
    def check(folder, files=()):
        monkeypatch.chdir(folder)
        assert ours(files) == theirs(compose, folder, files)

    return check


@pytest.mark.parametrize("name", PROJECTS)
def test_a_project_is_found_and_merged_alike(agree, tmp_path, name):
    write(tmp_path, PROJECTS[name])
    agree(tmp_path)


def test_named_files_are_merged_in_order_and_the_override_file_is_left_out(agree, tmp_path):
    write(tmp_path, PROJECTS["override"] | {"other/more.yaml": "services: {b: {volumes: ['./x:/x']}}"})
    agree(tmp_path, [tmp_path / "compose.yaml", tmp_path / "other/more.yaml"])


def test_the_small_cases_are_valid_compose(agree):
    for path in FINDINGS.glob("*.yaml"):
        agree(FINDINGS, [path])


def test_the_samples_read_alike(agree):
    for path in SAMPLES.glob("*/compose.yaml"):
        agree(path.parent)


def template(chance, depth=0):
    parts = []
    for _ in range(chance.randint(0, 3)):
        name = chance.choice(["SET", "EMPTY", "UNSET"])
        choices = [
            chance.choice(["a", "-", ":", " ", "?", "+", "$$", "$$SET", "$ ", "$1"]),
            f"${name}",
            f"${{{name}}}",
        ]
        if depth < 2:
            choices += 2 * [
                f"${{{name}{chance.choice([':-', '-', ':+', '+'])}{template(chance, depth + 1)}}}"
            ]
        parts.append(chance.choice(choices))
    return "".join(parts)


def test_random_templates_interpolate_alike(agree, tmp_path):
    chance = random.Random(7)
    written = ["${UNSET:-{a}}", "${SET:-{a}}b}", "a}", "${SET:?no}", "${EMPTY?no}", "${UNSET:-{{a}}}x", "$"]
    environment = dict(enumerate(written + [template(chance) for _ in range(1000)]))
    services = {"a": {"image": "x", "environment": {f"V{n}": text for n, text in environment.items()}}}
    write(tmp_path, {"compose.yaml": json.dumps({"services": services})})
    agree(tmp_path)


@pytest.mark.parametrize(
    "text", ["${", "${}", "${SET", "${1}", "${SET/a/b}", "${SET:1}", "${UNSET?}", "${EMPTY:?x}"]
)
def test_both_refuse_the_same_templates(compose, tmp_path, text):
    write(
        tmp_path,
        {"compose.yaml": json.dumps({"services": {"a": {"image": "x", "environment": {"V": text}}}})},
    )
    assert run(compose, tmp_path).returncode != 0
    with pytest.raises(UsageError):
        ours([tmp_path])
