"""Camera pointing that minimises expected multi-object miss distance."""
