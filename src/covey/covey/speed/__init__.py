"""What `covey bench` times. `cases` is the table, `meters` measures a row, and the rest are workloads."""
