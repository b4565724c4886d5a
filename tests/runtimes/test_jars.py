import hashlib
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from urllib3.util import Retry

from kafkalab.errors import LabError
from kafkalab.runtimes.local import jars, maven
from kafkalab.spec import versions

CORE, NATIVE = "/org/example/core/1.0/core-1.0.jar", "/org/example/io/2.0/io-2.0-linux.jar"
CONTENTS = {CORE: b"core" * 5000, NATIVE: b"native"}
LOCK = {
    "org.example:core:1.0": hashlib.sha256(CONTENTS[CORE]).hexdigest(),
    "org.example:io:2.0:linux": hashlib.sha256(CONTENTS[NATIVE]).hexdigest(),
}


class Repository(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Answer)
        self.files, self.cut_off, self.asked = dict(CONTENTS), set(), []
        self.refusals = {}  # path: the statuses to answer with first
        self.before_answering = lambda: None


class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        repository = self.server
        if self.path.endswith(".jar"):
            repository.asked.append(self.path)
            repository.before_answering()
        if repository.refusals.get(self.path):
            self.send_error(repository.refusals[self.path].pop(0))
            return
        if self.path not in repository.files:
            self.send_error(404)
            return
        body = repository.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if self.path in repository.cut_off else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def cache(tmp_path, monkeypatch):
    folder = tmp_path / "the 캐시"
    monkeypatch.setenv("KAFKALAB_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def repository(cache, monkeypatch):
    with Repository() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("KAFKALAB_MAVEN_REPO", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(Retry, "sleep", lambda *_: None)
        monkeypatch.setattr(jars, "locked", lambda version: LOCK)
        yield server
        server.shutdown()


def fetch():
    said = []
    jars.fetch("1.0", said.append, {})
    return said


def class_path():
    return [jar.read_bytes() if jar.exists() else None for jar in jars.class_path("1.0")]


def kept(cache):
    return {file.read_bytes() for file in cache.rglob("*") if file.is_file() and file.suffix != ".lock"}


def test_the_jars_arrive_in_the_locks_order_and_nothing_else_stays(repository, cache):
    assert fetch() == ["downloading Kafka 1.0 (2 jars, once)"]
    assert class_path() == list(CONTENTS.values())
    assert kept(cache) == set(CONTENTS.values())


def test_a_warm_cache_needs_no_network(repository):
    fetch()
    repository.asked.clear()
    repository.files.clear()
    assert (fetch(), repository.asked) == ([], [])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        pytest.param(lambda it: it.files.pop(CORE), "could not download org.example:core:1.0", id="missing"),
        pytest.param(lambda it: it.files.update({CORE: b"<html>"}), "core:1.0 is corrupt", id="corrupt"),
        pytest.param(lambda it: it.cut_off.add(CORE), "org.example:core:1.0", id="cut off"),
    ],
)
def test_a_bad_download_is_named_leaves_nothing_and_can_be_tried_again(repository, cache, spoil, cause):
    spoil(repository)
    with pytest.raises(LabError, match=rf"(?s){cause}.*KAFKALAB_MAVEN_REPO"):
        fetch()
    assert kept(cache) <= {CONTENTS[NATIVE]}
    repository.files, repository.cut_off = dict(CONTENTS), set()
    fetch()
    assert class_path() == list(CONTENTS.values())


def test_the_repositorys_own_checksum_does_not_outrank_the_lock(repository):
    repository.files |= {CORE: b"other", f"{CORE}.sha1": hashlib.sha1(b"other").hexdigest().encode()}
    with pytest.raises(LabError, match=f"the lock says {LOCK['org.example:core:1.0']}"):
        fetch()


def test_nothing_is_on_the_class_path_before_it_is_verified(repository, monkeypatch):
    seen, digest = [], jars._digest

    def watched(file):
        if file.parent.name == "downloading":
            seen.append((file.parent.parent / file.name).exists())
        return digest(file)

    monkeypatch.setattr(jars, "_digest", watched)
    fetch()
    assert seen == [False, False]


def test_a_busy_repository_is_asked_again(repository):
    repository.refusals[CORE] = [429, 503, 500, 502]
    fetch()
    assert (repository.asked.count(CORE), class_path()) == (5, list(CONTENTS.values()))


@pytest.mark.parametrize(("status", "tries"), [(401, 1), (403, 1), (404, 1), (429, 5), (503, 5)])
def test_a_refusal_gives_its_status_and_costs_no_other_jar(repository, status, tries):
    repository.refusals[NATIVE] = [status] * tries
    with pytest.raises(LabError, match=rf"io:2.0:linux\n  {status} "):
        fetch()
    assert (repository.asked.count(NATIVE), class_path()) == (tries, [CONTENTS[CORE], None])
    repository.asked.clear()
    fetch()
    assert repository.asked == [NATIVE]


@pytest.mark.parametrize("scheme", ["http://", "ftp://", ""])
def test_an_error_does_not_show_the_repositorys_password(repository, monkeypatch, scheme):
    monkeypatch.setenv("KAFKALAB_MAVEN_REPO", f"{scheme}me:hunter2@127.0.0.1:{repository.server_port}")
    repository.files.clear()
    with pytest.raises(LabError, match="could not download") as caught:
        fetch()
    assert "hunter2" not in str(caught.value)


def test_only_a_damaged_jar_is_fetched_again(repository):
    fetch()
    repository.asked.clear()
    jars.class_path("1.0")[0].write_bytes(CONTENTS[CORE].upper())
    fetch()
    assert (repository.asked, class_path()) == ([CORE], list(CONTENTS.values()))


def test_two_fetchers_at_once_download_each_jar_once(repository, monkeypatch):
    both_found_it_empty, lock = threading.Barrier(2, timeout=30), jars.FileLock

    def after_both(path):
        both_found_it_empty.wait()
        return lock(path)

    monkeypatch.setattr(jars, "FileLock", after_both)
    with ThreadPoolExecutor(2) as pool:
        said = [job.result() for job in [pool.submit(fetch), pool.submit(fetch)]]
    assert sorted(map(len, said)) == [0, 1]
    assert (sorted(repository.asked), class_path()) == ([CORE, NATIVE], list(CONTENTS.values()))


@pytest.mark.parametrize("version", versions.KNOWN)
def test_each_known_version_has_a_lock(version):
    lock = jars.locked(version)
    assert {f"org.apache.kafka:{name}:{version}" for name in ("kafka_2.13", "kafka-clients")} <= lock.keys()
    assert all(re.fullmatch(r"[0-9a-f]{64}", digest) for digest in lock.values())


def test_versions_share_a_cached_file_only_when_it_is_the_same_jar():
    locked = [pair for version in versions.KNOWN for pair in jars.locked(version).items()]
    files = {(maven.file_name(coordinates), digest) for coordinates, digest in locked}
    assert len(files) == len(dict(files))


def test_with_no_mvn_and_no_mirror_jars_come_from_maven_central(tmp_path, monkeypatch):
    asked = []
    monkeypatch.delenv("KAFKALAB_MAVEN_REPO", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(maven, "_with_requests", lambda repository, *_: asked.append(repository))
    maven.download([], tmp_path, {}, print)
    assert asked == ["https://repo.maven.apache.org/maven2"]
