"""The list of steps at one request."""

from kafkalab.faults.requests.await_request import Await
from kafkalab.faults.requests.base import RequestStep
from kafkalab.faults.requests.drop_answer import DropAnswer
from kafkalab.faults.requests.hold import Hold
from kafkalab.faults.requests.refuse import Refuse
from kafkalab.faults.requests.release import Release

# In the order in which an error lists them.
AT_REQUESTS: tuple[type[RequestStep] | type[Release], ...] = (DropAnswer, Refuse, Hold, Await, Release)
