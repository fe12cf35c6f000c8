"""Reading users' term files."""
