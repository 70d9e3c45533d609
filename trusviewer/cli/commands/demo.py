from trusviewer.cli.commands.view import open_window
from trusviewer.cli.options import Screenshot


def demo(screenshot: Screenshot = None) -> None:
    """Open a simulated patient, with a volume and 12 cores, and run both bundled models."""
    open_window(lambda window: window.commands.by_name["demo"].trigger(), screenshot)
