"""Methods: each wraps a model and is a model again, so they compose and run on any benchmark."""

from diy.methods.configuration import BASE, Configuration, configurations
from diy.methods.method import METHODS, Method, Setup

__all__ = ["BASE", "METHODS", "Configuration", "Method", "Setup", "configurations"]
