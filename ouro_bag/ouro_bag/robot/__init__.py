"""The parts that know Ouro: its recorded runs."""
