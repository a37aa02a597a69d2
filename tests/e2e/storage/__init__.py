"""One suite for every store, and the tests of what is peculiar to each."""
