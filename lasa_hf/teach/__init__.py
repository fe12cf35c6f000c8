"""Teachers, each of which turns texts into labelled rows."""
