"""Helpers for testing an agent with redloop. Outside the lab, `tool` and `worker` stay out of the way."""

from ._http import NoEffect, ToolError, UnknownEffect
from ._tools import acall_tool, call_tool, observe_tools, tool
from ._worker import Turn, aworker, worker

__all__ = [
    "NoEffect",
    "ToolError",
    "Turn",
    "UnknownEffect",
    "acall_tool",
    "aworker",
    "call_tool",
    "observe_tools",
    "tool",
    "worker",
]
