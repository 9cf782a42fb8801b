"""What a run leaves behind: its log, scores, tables and report."""
