"""What the end-to-end tests share. conftest.py turns most of it into fixtures; docs/testing.md shows their use."""

from .databases import Database
from .jobs import job, step, stream_reader, stream_writer
from .paths import REPOSITORY, shared_data
from .proxy import Proxy
from .runner import Process, Result, Rowferry
from .waiting import wait_until

__all__ = [
    "REPOSITORY",
    "Database",
    "Process",
    "Proxy",
    "Result",
    "Rowferry",
    "job",
    "shared_data",
    "step",
    "stream_reader",
    "stream_writer",
    "wait_until",
]
