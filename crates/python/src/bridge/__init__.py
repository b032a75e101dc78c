"""The Python half of a side process. It is built into the controller, which hands it to `boot.py`."""
