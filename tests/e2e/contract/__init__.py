"""What every writer must do. A writer joins with one entry in targets.py."""
