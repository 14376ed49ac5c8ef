"""Ouro's launch files, views, bags and the ouro command."""
