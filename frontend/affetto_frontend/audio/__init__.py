"""Reading recordings, and finding their speech and pitch."""
