"""Terminal text and HTML, from public records only."""
