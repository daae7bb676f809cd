"""Making fields of a table: its summary, and the encoder that is built from that."""
