"""What confines a job where there is no mount namespace."""
