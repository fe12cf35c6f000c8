"""Trying changes to the paper's head, each beside a control without segmentation."""
