"""These modules hold what cables did, and the files and colours that show it."""
