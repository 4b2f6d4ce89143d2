from rlcli.cli import options


def report(
    run: options.SavedRun = None, out: options.Out = None, as_json: options.AsJson = False
) -> None:
    """Summarise a run again, and write figures and an HTML page."""
