"""Pages and figures from finished metrics, and the callback that writes them."""

from vocallearn.report.callback import RunDirectory

__all__ = ["RunDirectory"]
