"""One namespace of a Kubernetes API server, through the official client. Objects are plain JSON."""

import json
import os
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from urllib3.exceptions import HTTPError
from yaml import YAMLError

from kafkalab.errors import LabError, UsageError
from kafkalab.phrases import one_line

try:
    from kubernetes import client, config
    from kubernetes.stream import ws_client
except ImportError:
    raise UsageError(
        "--kubernetes needs the Kubernetes client",
        "install kafkalab with its extra: pip install '.[kubernetes]'",
    ) from None

Object = dict[str, Any]
_MERGE, STRATEGIC = "application/merge-patch+json", "application/strategic-merge-patch+json"
_TIMEOUT = 15.0


class Refused(LabError):
    """The API server said no, with this HTTP `status`."""

    def __init__(self, status: int, message: str, *advice: str) -> None:
        super().__init__(message, *advice)
        self.status = status


def current_context(kubeconfig: str) -> str:
    with _reading_kubeconfig():
        return str(config.list_kube_config_contexts(kubeconfig)[1]["name"])


@contextmanager
def _reading_kubeconfig() -> Iterator[None]:
    """A YAML error would quote a line of it, which may hold a token."""
    try:
        yield
    except config.ConfigException as error:
        advice = "name a context that works with --context; `kubectl config get-contexts` lists them"
        raise UsageError(f"cannot use your kubeconfig: {one_line(str(error))}", advice) from None
    except (YAMLError, OSError, ValueError, TypeError, AttributeError):
        raise UsageError("your kubeconfig cannot be read", "see that kubectl works here") from None


def _in_time(connect: Callable[[], Any]) -> Any:
    """The client gives the handshake of a websocket no timeout."""
    outcome: Future[Any] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(connect())
        except client.ApiException as error:
            outcome.set_exception(OSError(error.reason))

    threading.Thread(target=attempt, daemon=True).start()
    return outcome.result(_TIMEOUT)


class Api:
    def __init__(self, kubeconfig: str, context: str, namespace: str) -> None:
        self.namespace, self._settings = namespace, client.Configuration()
        with _reading_kubeconfig():
            config.load_kube_config(kubeconfig, context, self._settings, persist_config=False)
        self._settings.retries = False
        self._client = client.ApiClient(self._settings)

    @property
    def server(self) -> str:
        return str(self._settings.host)

    def path(self, resource: str, name: str = "", group: str = "") -> str:
        """`group` is such as apps/v1."""
        root = f"/apis/{group}" if group else "/api/v1"
        return f"{root}/namespaces/{self.namespace}/{resource}/{name}".rstrip("/")

    def get(self, path: str, timeout: float = _TIMEOUT, **query: object) -> Object:
        return dict(json.loads(self.call("GET", path, None, "", timeout, **query)))

    def find(self, path: str) -> Object | None:
        try:
            return self.get(path)
        except Refused as refusal:
            if refusal.status != 404:
                raise
        return None

    def items(self, path: str, labels: str = "") -> list[Object]:
        return list(self.get(path, labelSelector=labels)["items"])

    def patch(self, path: str, changes: Object, kind: str = _MERGE, **query: object) -> None:
        self.call("PATCH", path, changes, kind, **query)

    def annotate(self, path: str, notes: dict[str, str | None], version: str | None = None) -> None:
        """None removes a note. With a `version`, it is refused if the object has changed since."""
        self.patch(
            path, {"metadata": {"annotations": notes} | ({"resourceVersion": version} if version else {})}
        )

    def call(
        self,
        method: str,
        path: str,
        body: Object | None = None,
        kind: str = "application/json",
        timeout: Any = _TIMEOUT,
        **query: object,
    ) -> str:
        url, headers = self._request(path, list(query.items()))
        try:
            answer = self._client.call_api(
                method, url, headers | {"Content-Type": kind}, body, _request_timeout=timeout
            )
            text: str = answer.read().decode(errors="replace")
        except (HTTPError, OSError, client.ApiException) as error:
            raise LabError(
                f"Kubernetes does not answer at {self.server}", one_line(str(error))[:300]
            ) from None
        if answer.status >= 300:
            said = json.loads(text).get("message", "") if text.startswith("{") else text[:200]
            advice = {
                401: "log in again, as for kubectl",
                403: "docs/kubernetes.md has the Role that kafkalab needs",
            }
            raise Refused(
                answer.status, f"Kubernetes refused: {one_line(said)}", advice.get(answer.status, "")
            )
        return text

    def may(self, verb: str, resource: str, group: str = "") -> bool:
        kind, _, part = resource.partition("/")
        about = {
            "namespace": self.namespace,
            "verb": verb,
            "group": group,
            "resource": kind,
            "subresource": part,
        }
        reviews = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        return bool(
            json.loads(self.call("POST", reviews, {"spec": {"resourceAttributes": about}}))["status"][
                "allowed"
            ]
        )

    def run(self, pod: str, container: str, script: str, *arguments: str) -> tuple[bool, str]:
        """A shell script, with its arguments as $1…. Returns whether it succeeded, and what it printed."""
        words = [("command", word) for word in ("sh", "-ec", script, "kafkalab", *arguments)]
        query = [*words, ("container", container), ("stdout", "true"), ("stderr", "true")]
        url, headers = self._request(f"{self.path('pods', pod)}/exec", query)
        try:
            opening = partial(ws_client.websocket_call, self._settings, "GET", url, headers=headers)
            session = _in_time(partial(opening, _preload_content=False))
            session.run_forever(_TIMEOUT)
            status = json.loads(session.read_channel(ws_client.ERROR_CHANNEL) or "{}")
            said = session.read_stdout(0) + session.read_stderr(0)
            session.close()
        except (OSError, ws_client.WebSocketConnectionClosedException) as error:
            return False, one_line(str(error))[:300] or "no answer"
        return status.get("status") == "Success", said.strip() or str(status.get("message", ""))

    def dial(self, pod: str, port: int) -> socket.socket:
        """It arrives on the pod's loopback, where no rule against other nodes or clients meets it."""
        url, headers = self._request(f"{self.path('pods', pod)}/portforward", [("ports", port)])
        try:
            forward = _in_time(
                partial(ws_client.portforward_call, self._settings, "GET", url, headers=headers)
            )
        except OSError as error:
            raise LabError(f"cannot forward a port of {pod}", one_line(str(error))[:300]) from None
        wrapped = forward.socket(port)
        plain = socket.socket(fileno=os.dup(wrapped.fileno()))
        wrapped.close()
        return plain

    def _request(self, path: str, query: Sequence[tuple[str, object]]) -> tuple[str, dict[str, str]]:
        """The client renews a login that has run out."""
        _, url, headers, *_ = self._client.param_serialize(
            "GET", path, query_params=list(query), auth_settings=["BearerToken"]
        )
        return url, headers


def notes(found: Object) -> dict[str, str]:
    return dict(found["metadata"].get("annotations") or {})
