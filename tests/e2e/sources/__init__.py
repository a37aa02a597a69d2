"""Sources that are being written and altered, on servers with settings that we did not choose."""
