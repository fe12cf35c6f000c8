"""What every layer above `core` needs: messages, progress, extras, and reading and writing files."""
