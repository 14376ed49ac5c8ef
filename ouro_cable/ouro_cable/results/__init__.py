"""What cables did: their tracks, and the files and colours that show them."""
