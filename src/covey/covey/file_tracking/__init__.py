"""What `covey track` does with each kind of file, and the page that shows it."""
