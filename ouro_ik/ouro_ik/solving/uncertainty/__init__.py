"""How well the markers fix each value: marks, steadying and error bars."""
