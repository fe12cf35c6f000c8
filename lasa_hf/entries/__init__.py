"""What a checkpoint's `auto_map` points to. These modules are copied in beside those of `core`, and run only there.

A saved copy runs against whatever version is installed, so a new class needs an entry module of its own.
"""
