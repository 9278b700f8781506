"""A loopback that is a job's own. Where there is no network namespace, see `broker/tcp.py`."""
