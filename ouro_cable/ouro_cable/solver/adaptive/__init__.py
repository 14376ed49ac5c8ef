"""An adaptive cable solves only the joints that matter, and locks the rest."""
