"""What `cascade forecast` reads and draws."""
