"""A YAML scalar as Strimzi gets it: Kubernetes reads YAML 1.1, and hands it on as JSON."""

import re

from kafkalab.yaml_input import Scalar

_BOOLEANS = {"yes": "true", "y": "true", "on": "true", "no": "false", "n": "false", "off": "false"}
_OCTAL = re.compile(r"[-+]?0[0-7]{1,22}")
_WHOLE = re.compile(r"[-+]?(0[xX][0-9a-fA-F]{1,16}|0[oO][0-7]{1,22}|0[bB][01]{1,64}|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_WRITTEN_OUT_BELOW = 1e21  # from there Go's JSON uses an exponent


def as_kubernetes_reads(value: Scalar) -> str:
    """So `1.048576e+07`, as Helm writes a large number, is 10485760. In quotes it stays as it is."""
    text = value.text.strip()
    if value.quoted or (value.tag or "").endswith(":str"):
        return text
    digits = text if text.startswith("_") else text.replace("_", "")
    if _OCTAL.fullmatch(digits):
        return str(int(digits, 8))
    if _WHOLE.fullmatch(digits):
        return str(int(digits, 0))
    if _FLOAT.fullmatch(digits):
        number = float(digits)
        return str(int(number)) if number.is_integer() and abs(number) < _WRITTEN_OUT_BELOW else digits
    return _BOOLEANS.get(text.lower(), text)
