"""What a design document asserts, put to the test."""
