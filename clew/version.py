"""The release number. A client replaces a daemon whose number is lower."""

__version__ = "0.3.0"
