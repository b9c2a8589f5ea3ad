"""The run folder: its manifest, reader, writer and lock."""
