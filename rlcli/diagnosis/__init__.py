"""Why a run went wrong: notes, each with its evidence."""
