"""Reading the cells that hold labels."""
