"""What brings a new robot up: the doctor, calibration, and measuring its response."""
