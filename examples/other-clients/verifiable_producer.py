"""Run Kafka's own Java VerifiableProducer, and pass its acknowledgements on to kafkalab.

kafkalab chaos client-safety -- python verifiable_producer.py kafka-verifiable-producer.sh
"""

import json
import os
import signal
import subprocess
import sys

command = [
    *sys.argv[1:],
    *("--bootstrap-server", os.environ["KAFKA_BOOTSTRAP_SERVERS"]),
    *("--topic", os.environ["KAFKALAB_TOPIC"]),
    *("--throughput", "100", "--acks", "-1"),
]
# SIGTERM reaches the whole process group. Java ends on it, and this goes on to pass its last lines.
signal.signal(signal.SIGTERM, lambda *_: None)
with (
    subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as java,
    open(os.environ["KAFKALAB_ACKS"], "a", buffering=1) as acknowledged,
):
    for line in java.stdout:
        event = json.loads(line) if line.startswith("{") else {}
        if event.get("name") == "producer_send_success":
            print(event["value"], file=acknowledged)
sys.exit(java.returncode)
