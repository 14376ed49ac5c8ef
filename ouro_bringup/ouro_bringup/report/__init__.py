"""What `ouro report` works out from a recorded run, and the page that shows it."""
