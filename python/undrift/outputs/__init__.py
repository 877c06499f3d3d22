"""The files that a run makes: their names, the record of them, and their way into place."""
