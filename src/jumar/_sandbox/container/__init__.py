"""Running a job under podman or Docker."""
