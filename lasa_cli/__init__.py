"""The `lasa` command: arguments and printing. Imports of `lasa_hf` wait until a command runs, so `--help` is quick."""
