"""A delay inside a container. The firewall gives the packets to delay a class, and the kernel's netem holds them."""

from kafkalab.runtimes.docker.helper import Helper
from kafkalab.runtimes.protocol import NotApplied

# The queue's handle tells it from one of the container's owner. By itself, `prio` uses only three bands.
_HANDLE = "6b6c:"
CLASS = f"{_HANDLE}4"
_ADD_QUEUE = f'tc qdisc add dev "$device" root handle {_HANDLE} prio bands 4'
# At its default of 1,000 packets, netem would drop what a fast link has on its way.
_SET_DELAY = f'tc qdisc replace dev "$device" parent {CLASS} handle 6b6d: netem limit 100000 delay'

# $2 is the delay, or empty to end it. Type 1 is Ethernet.
SCRIPT = f"""
for folder in /sys/class/net/*/; do
  [ "$(cat "$folder/type")" = 1 ] || continue
  device=$(basename "$folder")
  ours=$(tc qdisc show dev "$device" | grep "prio {_HANDLE}" || true)
  if [ -n "$2" ]; then
    [ -n "$ours" ] || {_ADD_QUEUE}
    {_SET_DELAY} "$2"
  elif [ -n "$ours" ]; then
    tc qdisc del dev "$device" root
  fi
done
"""
_TRIAL = f"""
device=lo
if ! command -v tc >/dev/null; then echo no tc
elif {_ADD_QUEUE} && {_SET_DELAY} 1ms; then echo it works
fi
"""


def require(helper: Helper) -> None:
    """It is tried in a network of the helper's own, so a refusal leaves every node as it was."""
    said = helper.run(_TRIAL, network_mode="none", cap_add=["NET_ADMIN"]).splitlines()
    if "no tc" in said:
        raise NotApplied(
            "cannot delay a link: the helper image has no tc",
            "name an image that has sh, nft and tc in KAFKALAB_HELPER_IMAGE, or use --runtime local",
        )
    if "it works" not in said:
        raise NotApplied(
            "cannot delay a link: the Docker engine's kernel lacks the sch_netem or the sch_prio module",
            *said[-1:],
            "install them on the engine's machine, or use --runtime local",
        )
