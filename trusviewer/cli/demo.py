from trusviewer.cli.options import Screenshot
from trusviewer.cli.view import open_window


def demo(screenshot: Screenshot = None) -> None:
    """Open a simulated patient, with a volume and 12 cores, and run both bundled models."""
    open_window(lambda window: window.open_demo(), screenshot)
